"""Cutting adapters and ragged ends off raw reads, with no list of adapters.

Two reads of one oligo agree up to its ends, and on opposite strands no further. Common k-mers that
lie at a steady distance from those ends are landmarks, which show where to cut any read. Primers
are part of what such reads agree on, so they stay.
"""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.mates import Mates, shared_stretches
from levbench.reads.spans import Spans, fetch

_K = 11
_WINDOW = 300  # bases at each end of a read, among which landmarks are sought
_SURVEYED_READS = 3000
_COMMON_SHARE = 0.015  # of those, that a landmark is in
_FEWEST_SIGHTINGS = 5
_MOST_PAIRS = 600
_TWO_STRANDED_SHARE = 0.15  # of the mates, that are on opposite strands

_FURTHEST_LANDMARK = 45  # bases from the oligo's end
_NEAR_LANDMARK = 20
# The most bases between the quartiles of a landmark's distance from that end, at first and at last.
_ROUGH_SPREAD, _STEADY_SPREAD = 20, 6
_RAGGED_SPREAD = 3  # the fewest between the quartiles of the distance from a ragged read's end
_SHARING_PAIRS = 0.2  # of the mates, that have the same k-mer of an adapter
_FOLLOWING_SHARE = 0.75  # of the reads with one k-mer of an adapter, that go on to its next
_SHORTEST_TAG, _SHORTEST_PAIRING = 4, 3

_AGREEING_LANDMARKS, _AGREEMENT = 3, 6  # so many must put the cut within so many bases
_SHORTEST_OLIGO = 20
_NO_LANDMARK = _NO_START = np.iinfo(np.int8).min


class _Landmarks(NamedTuple):
    """Common k-mers near one end of the reads, where that end is read first.

    Attributes:
        kmers: Their numbers.
        offsets: How far into the oligo each starts. It is negative in an adapter.
        spreads: The bases between the quartiles of each one's position in a read.
        counts: How often each is seen.
    """

    kmers: np.ndarray
    offsets: np.ndarray
    spreads: np.ndarray
    counts: np.ndarray

    @property
    def is_ragged(self) -> bool:
        near = (self.offsets >= 0) & (self.offsets <= _NEAR_LANDMARK)
        return bool(near.any() and np.median(self.spreads[near]) >= _RAGGED_SPREAD)

    def table(self, shift: int = 0) -> np.ndarray:
        """Every k-mer's offset or `_NO_LANDMARK`, for an oligo that starts `shift` bases later."""
        table = np.full(4**_K, _NO_LANDMARK, np.int8)
        table[self.kmers] = self.offsets - shift
        return table


class Trimmer:
    """Learns where to cut from some of a pool's reads.

    Args:
        reads: Distinct reads in random order, each on the strand on which it was read.
        mates: What `find_mates` gives for them.
    """

    def __init__(self, reads: Spans, mates: Mates) -> None:
        has_two_strands = mates.opposite.sum() > _TWO_STRANDED_SHARE * len(mates.opposite)
        mated, overhangs = _overhangs(reads, mates, opposite=has_two_strands)
        self._tables: dict[int, np.ndarray] = {}
        for end in 0, 1:
            of_mates = _leading_kmers(mated.turn(bool(end)))
            surveyed = reads.take(slice(_SURVEYED_READS)).turn(bool(end))
            found = _find_landmarks(surveyed, of_mates, overhangs[end])
            has_adapter = has_two_strands and _has_adapter(found, of_mates)
            has_tag = has_two_strands and _has_tag(reads, mates, overhangs, end)
            if has_adapter and (paired := _paired_bases(found)) >= _SHORTEST_PAIRING:
                # Then the other end, read inwards, has the same sequence.
                self._tables = dict.fromkeys((0, 1), found.table(paired))
                break
            # Anything else that mates disagree on may be an index, or another file's primer.
            if has_adapter or has_tag or found.is_ragged:
                self._tables[end] = found.table()

    def cuts(self, reads: Spans) -> np.ndarray:
        """Two rows: the bases to cut from the start of each read, and those from its end."""
        cuts = np.zeros((2, reads.size), np.int32)
        for end, table in self._tables.items():
            cuts[end] = _oligo_starts(reads.turn(bool(end)), table).clip(0)
        cuts *= reads.lengths - cuts[0] - cuts[1] >= _SHORTEST_OLIGO
        return cuts


def _overhangs(reads: Spans, mates: Mates, *, opposite: bool) -> tuple[Spans, np.ndarray]:
    """The reads of some mates, and two rows: the bases before and after what they share.

    The first read of each pair is in the first half, and its mate is in the second.
    """
    mates = mates.take(np.flatnonzero(mates.opposite == opposite)[:_MOST_PAIRS])
    firsts, seconds = mates.among(reads)
    start, end, mate_start, mate_end = shared_stretches(firsts, seconds).T
    of_first = np.array([start, firsts.lengths - end])
    of_second = np.array([mate_start, seconds.lengths - mate_end])
    both = reads.take(np.append(mates.first, mates.second))
    return both, np.hstack([of_first, of_second[::-1] if opposite else of_second])


def _find_landmarks(surveyed: Spans, of_mates: np.ndarray, overhangs: np.ndarray) -> _Landmarks:
    """Mates are few and their ends are rough, so they only give a start for all surveyed reads."""
    kmers = _leading_kmers(surveyed)
    distinct, counts = np.unique(kmers[kmers >= 0], return_counts=True)
    common = distinct[counts >= max(_COMMON_SHARE * len(kmers), _FEWEST_SIGHTINGS)]
    counts, (early, _, late) = _quartiles(common, kmers, np.arange(_WINDOW))

    def steady(rows: np.ndarray, starts: np.ndarray, spread: int) -> _Landmarks:
        seen, (low, offsets, high) = _quartiles(common, rows, np.arange(_WINDOW) - starts[:, None])
        is_steady = (seen >= _FEWEST_SIGHTINGS) & (high - low <= spread)
        kept = is_steady & (np.abs(offsets) <= _FURTHEST_LANDMARK)
        return _Landmarks(common[kept], offsets[kept], (late - early)[kept], counts[kept])

    starts = _oligo_starts(surveyed, steady(of_mates, overhangs, _ROUGH_SPREAD).table())
    return steady(kmers[starts != _NO_START], starts[starts != _NO_START], _STEADY_SPREAD)


def _quartiles(
    wanted: np.ndarray, kmers: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How often each wanted k-mer is seen, and the quartiles of the values there."""
    is_wanted = np.isin(kmers, wanted)
    kmers, values = kmers[is_wanted], np.broadcast_to(values, is_wanted.shape)[is_wanted]
    order = np.lexsort((values, kmers))
    first = np.searchsorted(kmers[order], wanted)
    seen = np.searchsorted(kmers[order], wanted, "right") - first
    places = first + np.outer([0.25, 0.5, 0.75], seen).astype(int)
    return seen, np.append(values[order], 0)[places]


def _has_adapter(found: _Landmarks, mated: np.ndarray) -> bool:
    """Reads of opposite strands meet the same adapter at this end, but different primers."""
    outside = found.kmers[found.offsets <= -_K]
    firsts, seconds = np.split(np.where(np.isin(mated, outside), mated, -1), 2)
    sharing = sum(
        bool(set(a[a >= 0]) & set(b[b >= 0])) for a, b in zip(firsts, seconds, strict=True)
    )
    return sharing > _SHARING_PAIRS * len(firsts)


def _has_tag(reads: Spans, mates: Mates, overhangs: np.ndarray, end: int) -> bool:
    """Whether this end has random bases, such as a UMI, that the other strand lacks altogether.

    Reads that stop short of the oligo's end overhang too, but on one strand they agree.
    """
    _, on_one_strand = _overhangs(reads, mates, opposite=False)
    if not (overhangs.size and on_one_strand.size):
        return False
    here, there = np.median(overhangs[[end, 1 - end]], axis=1)
    return bool(here >= there + _SHORTEST_TAG and np.median(on_one_strand[end]) >= here / 2)


def _paired_bases(found: _Landmarks) -> int:
    """How far the adapter goes on into what opposite strands agree on.

    A ligation adapter's two arms pair with each other, so they look like part of the oligo. But
    every read has the adapter, and after it the reads part ways, to one primer or the other.
    """
    place_of = {kmer: place for place, kmer in enumerate(found.kmers.tolist())}
    last = int(np.argmax(found.counts * (found.offsets <= -_K)))
    end = int(found.offsets[last]) + _K
    while end < _FURTHEST_LANDMARK:
        followers = [(4 * int(found.kmers[last]) + base) % 4**_K for base in range(4)]
        places = [place_of[kmer] for kmer in followers if kmer in place_of]
        following = max(places, key=lambda place: found.counts[place], default=last)
        if following == last or found.counts[following] < _FOLLOWING_SHARE * found.counts[last]:
            break
        last, end = following, end + 1
    return max(min(end, int(found.offsets[last]) + _K), 0)


@compiled()
def _roll(read: np.ndarray, kmers: np.ndarray) -> int:
    """Write the k-mer that starts at each position of the window, and give their number."""
    kmer, count = 0, max(min(len(read) - _K + 1, _WINDOW), 0)
    for i in range(count + _K - 1 if count else 0):
        kmer = (kmer << 2 | read[i] & 3) & 4**_K - 1
        kmers[max(i - _K + 1, 0)] = kmer
    return count


@compiled()
def _leading_kmers(reads: Spans) -> np.ndarray:
    """A row for each read, filled out with -1."""
    kmers = np.full((len(reads.starts), _WINDOW), -1, np.int32)
    for number in range(len(kmers)):
        _roll(fetch(reads, number), kmers[number])
    return kmers


@compiled()
def _oligo_starts(reads: Spans, table: np.ndarray) -> np.ndarray:
    """Where each read's landmarks say that its oligo starts, unless too few of them agree."""
    found = np.full(len(reads.starts), _NO_START, np.int32)
    kmers = np.empty(_WINDOW, np.int32)
    starts, distances = np.empty(_WINDOW, np.int32), np.empty(_WINDOW, np.int32)
    for number in range(len(found)):
        seen = 0
        for position in range(_roll(fetch(reads, number), kmers)):
            offset = table[kmers[position]]
            if offset != _NO_LANDMARK:
                starts[seen], distances[seen] = position - offset, abs(offset + _K // 2)
                seen += 1
        # Insertions and deletions add up along the read, so the nearest landmark is the surest.
        nearest = 2 * _FURTHEST_LANDMARK
        for one in range(seen):
            if distances[one] < nearest:
                agreeing = 0
                for other in range(seen):
                    agreeing += abs(starts[other] - starts[one]) <= _AGREEMENT
                if agreeing >= max(_AGREEING_LANDMARKS, seen // 3):
                    nearest, found[number] = distances[one], starts[one]
    return found
