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
_STEADY_SPREAD = 8  # the most bases between the quartiles of a landmark's distance from that end
_RAGGED_SPREAD = 3  # the fewest between the quartiles of its distance from a ragged read's end
_SHARING_PAIRS = 0.2  # of the mates, that have the same k-mer of an adapter
_SHORTEST_TAG = 4
# The two ends of an adapter may pair with each other, and then opposite strands agree a little way
# into it. The oligo ends where all but this share of the reads still reach.
_SHORT_SHARE, _LONGEST_PAIRING = 0.07, 12

_AGREEING_LANDMARKS, _AGREEMENT = 3, 6  # so many must put the cut within so many bases
_SHORTEST_OLIGO = 20
_NO_LANDMARK = np.iinfo(np.int8).min


class _Landmarks(NamedTuple):
    """Common k-mers near one end of the reads, where that end is read first.

    Attributes:
        kmers: Their numbers.
        offsets: How far into the oligo each starts. It is negative in an adapter.
        spreads: The bases between the quartiles of each one's position in a read.
        reaches: The position that each has in the reads that are cut shortest.
    """

    kmers: np.ndarray
    offsets: np.ndarray
    spreads: np.ndarray
    reaches: np.ndarray

    @property
    def near(self) -> np.ndarray:
        return (self.offsets >= 0) & (self.offsets <= _NEAR_LANDMARK)

    @property
    def is_ragged(self) -> bool:
        return bool(self.near.any() and np.median(self.spreads[self.near]) >= _RAGGED_SPREAD)


class Trimmer:
    """Learns where to cut from some of a pool's reads.

    Args:
        reads: Distinct reads in random order, each on the strand on which it was read.
        mates: What `find_mates` gives for them.
    """

    def __init__(self, reads: Spans, mates: Mates) -> None:
        has_two_strands = mates.opposite.sum() > _TWO_STRANDED_SHARE * len(mates.opposite)
        mated, overhangs = _overhangs(reads, mates, opposite=has_two_strands)
        surveyed = reads.take(slice(_SURVEYED_READS))

        chosen: dict[int, _Landmarks] = {}
        for end in 0, 1:
            kmers = _leading_kmers(mated.turn(bool(end)))
            found = _landmarks(_leading_kmers(surveyed.turn(bool(end))), kmers, overhangs[end])
            # Anything else that mates disagree on may be an index, or another file's primer.
            if found.is_ragged or (
                has_two_strands
                and (_has_adapter(found, kmers) or _has_tag(reads, mates, overhangs, end))
            ):
                chosen[end] = found
        pairing = max(map(_paired_bases, chosen.values()), default=0) if has_two_strands else 0
        self._tables = {}
        for end, found in chosen.items():
            self._tables[end] = table = np.full(4**_K, _NO_LANDMARK, np.int8)
            table[found.kmers] = found.offsets - pairing

    def cuts(self, reads: Spans) -> np.ndarray:
        """Two rows: the bases to cut from the start of each read, and those from its end."""
        cuts = np.zeros((2, reads.size), np.int32)
        for end, table in self._tables.items():
            cuts[end] = _cuts(reads.turn(bool(end)), table)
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


def _landmarks(surveyed: np.ndarray, mated: np.ndarray, overhangs: np.ndarray) -> _Landmarks:
    """From the leading k-mers of any reads, and from those of reads whose overhangs are known."""
    kmers, counts = np.unique(surveyed[surveyed >= 0], return_counts=True)
    common = kmers[counts >= max(_COMMON_SHARE * len(surveyed), _FEWEST_SIGHTINGS)]
    positions = np.arange(_WINDOW)
    sightings, (low, offsets, high) = _quantiles(common, mated, positions - overhangs[:, None])
    _, (early, _, late, reaches) = _quantiles(common, surveyed, positions, _SHORT_SHARE)
    is_steady = (sightings >= _FEWEST_SIGHTINGS) & (high - low <= _STEADY_SPREAD)
    kept = is_steady & (np.abs(offsets) <= _FURTHEST_LANDMARK)
    return _Landmarks(common[kept], offsets[kept], (late - early)[kept], reaches[kept])


def _quantiles(
    wanted: np.ndarray, kmers: np.ndarray, values: np.ndarray, *further: float
) -> tuple[np.ndarray, np.ndarray]:
    """How often each wanted k-mer is seen, and the quartiles and any further quantiles there."""
    is_wanted = np.isin(kmers, wanted)
    kmers, values = kmers[is_wanted], np.broadcast_to(values, is_wanted.shape)[is_wanted]
    order = np.lexsort((values, kmers))
    first = np.searchsorted(kmers[order], wanted)
    seen = np.searchsorted(kmers[order], wanted, "right") - first
    places = first + np.outer([0.25, 0.5, 0.75, *further], seen).astype(int)
    return seen, np.append(values[order], 0)[places]


def _has_adapter(found: _Landmarks, mated: np.ndarray) -> bool:
    """Reads of opposite strands meet the same adapter at this end, but different primers."""
    outside = found.kmers[found.offsets <= -_K]
    firsts, seconds = np.split(np.where(np.isin(mated, outside), mated, -1), 2)
    sharing = sum(bool(set(a[a >= 0]) & set(b[b >= 0])) for a, b in zip(firsts, seconds, strict=True))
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
    too_far = np.median((found.offsets - found.reaches)[found.near]) if found.near.any() else 0
    return int(too_far) if 0 < too_far <= _LONGEST_PAIRING else 0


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
def _cuts(reads: Spans, table: np.ndarray) -> np.ndarray:
    """Where each read's landmarks say that its oligo starts, or 0 if too few of them agree."""
    cuts = np.zeros(len(reads.starts), np.int32)
    kmers = np.empty(_WINDOW, np.int32)
    starts, distances = np.empty(_WINDOW, np.int32), np.empty(_WINDOW, np.int32)
    for number in range(len(cuts)):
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
                    nearest, cuts[number] = distances[one], max(starts[one], 0)
    return cuts
