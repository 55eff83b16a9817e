"""Cutting adapters and ragged ends off raw reads, with no list of adapters.

Two reads of one oligo agree up to its ends, and on opposite strands no further. Common k-mers that
lie at a steady distance from those ends are landmarks, which show where to cut any read. Primers
are part of what such reads agree on, so they stay.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.mates import Mates, random_pairs, shared_stretches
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
_SHORTEST_TAG = _SHORTEST_PAIRING = 3
_FEWEST_TAGGED = 60  # reads
_NO_ARM = -1

_AGREEING_LANDMARKS, _AGREEMENT = 3, 6  # so many must put the cut within so many bases
_SHORTEST_OLIGO = 20
_NO_LANDMARK = _NO_START = np.iinfo(np.int8).min


class _Landmarks(NamedTuple):
    """Common k-mers near one end of the reads, where that end is read first.

    Attributes:
        kmers: Their numbers.
        offsets: How far into the oligo each starts. It is negative in an adapter.
        spreads: The bases between the quartiles of each one's position in a read.
    """

    kmers: np.ndarray
    offsets: np.ndarray
    spreads: np.ndarray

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
        on_one_strand = overhangs
        if has_two_strands:
            _, on_one_strand = _overhangs(reads, mates, opposite=False)
        self._tables: dict[int, np.ndarray] = {}
        self._arm = _NO_ARM
        for end in 0, 1:
            of_mates = _leading_kmers(mated.turn(bool(end)))
            surveyed = reads.take(slice(_SURVEYED_READS)).turn(bool(end))
            tag = _tag_length(reads, on_one_strand[end])
            found = _find_landmarks(surveyed, of_mates, overhangs[end])
            if tag and not _is_ragged(found, overhangs[end]):
                # Mates match a few of a tag's bases by chance, so their overhangs fall short.
                found = _find_landmarks(surveyed, of_mates, np.full_like(overhangs[end], tag))
            has_adapter = has_two_strands and _has_adapter(found, of_mates)
            if has_adapter and end == 0:
                arm, paired = _paired_arm(found, of_mates)
                if paired >= _SHORTEST_PAIRING:  # then the other end, read inwards, is the same
                    self._tables, self._arm = dict.fromkeys((0, 1), found.table(paired)), arm
                    break
            # Anything else that mates disagree on may be an index, or another file's primer.
            if has_adapter or _is_ragged(found, overhangs[end]) or tag:
                self._tables[end] = found.table()

    def cuts(self, reads: Spans) -> np.ndarray:
        """Two rows: the bases to cut from the start of each read, and those from its end."""
        cuts = np.zeros((2, reads.size), np.int32)
        for end, table in self._tables.items():
            cuts[end] = _oligo_starts(reads.turn(bool(end)), table, self._arm).clip(0)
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
    _, (early, _, late) = _quartiles(common, kmers, np.arange(_WINDOW))

    def steady(rows: np.ndarray, starts: np.ndarray, spread: int) -> _Landmarks:
        seen, (low, offsets, high) = _quartiles(common, rows, np.arange(_WINDOW) - starts[:, None])
        is_steady = (seen >= _FEWEST_SIGHTINGS) & (high - low <= spread)
        kept = is_steady & (np.abs(offsets) <= _FURTHEST_LANDMARK)
        return _Landmarks(common[kept], offsets[kept], (late - early)[kept])

    starts = _oligo_starts(surveyed, steady(of_mates, overhangs, _ROUGH_SPREAD).table(), _NO_ARM)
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
    return sharing > max(_SHARING_PAIRS * len(firsts), _FEWEST_SIGHTINGS)


def _is_ragged(found: _Landmarks, overhangs: np.ndarray) -> bool:
    """Whether mates often disagree at this end, and the landmarks move about with the oligo's end.

    A common word in the payloads moves about much more, and the oligo's end does not follow it.
    """
    near = (found.offsets >= 0) & (found.offsets <= _NEAR_LANDMARK)
    if not near.any() or np.quantile(overhangs, 0.75) < _RAGGED_SPREAD:
        return False
    return bool(_RAGGED_SPREAD <= np.median(found.spreads[near]) <= _ROUGH_SPREAD)


def _tag_length(reads: Spans, overhangs: np.ndarray) -> int:
    """The random bases at this end, such as a UMI, on which hardly any two mates agree.

    It is 0 if they have no one length. `overhangs` are those of mates on one strand.
    """
    if len(overhangs) < _FEWEST_TAGGED:
        return 0
    least, usual, most = np.quantile(overhangs, [0.1, 0.5, 0.75]).astype(int)
    if least < _SHORTEST_TAG or most - usual >= _RAGGED_SPREAD:
        return 0
    # If any two reads are alike, those bases are all that tells the oligos apart.
    start, stop, _, _ = shared_stretches(*random_pairs(reads, opposite=False).among(reads)).T
    are_all_alike = np.quantile(stop - start, 0.9) >= np.median(reads.lengths) / 2
    return 0 if are_all_alike else int(most)


def _paired_arm(found: _Landmarks, mated: np.ndarray) -> tuple[int, int]:
    """The last k-mer of the leading adapter, and how far it reaches into what mates agree on.

    A ligation adapter's two arms pair with each other, so they look like part of the oligo. But
    every read has the adapter, and after it opposite strands part ways, each to its own primer.
    """
    offset_of = dict(zip(found.kmers.tolist(), found.offsets.tolist(), strict=True))
    counts = Counter(mated[np.isin(mated, found.kmers)].tolist())
    last = max((kmer for kmer in offset_of if offset_of[kmer] <= -_K), key=counts.__getitem__)
    for _ in range(2 * _FURTHEST_LANDMARK):
        followers = [(4 * last + base) % 4**_K for base in range(4)]
        following = max(followers, key=counts.__getitem__)
        if counts[following] < _FOLLOWING_SHARE * counts[last]:
            break
        last = following
    return last, offset_of[last] + _K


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
def _oligo_starts(reads: Spans, table: np.ndarray, arm: int) -> np.ndarray:
    """Where each read's landmarks say that its oligo starts, unless too few of them agree."""
    found = np.full(len(reads.starts), _NO_START, np.int32)
    kmers = np.empty(_WINDOW, np.int32)
    starts, distances = np.empty(_WINDOW, np.int32), np.empty(_WINDOW, np.int32)
    for number in range(len(found)):
        seen = 0
        count = _roll(fetch(reads, number), kmers)
        for position in range(count):
            if seen >= _AGREEING_LANDMARKS and position > starts[seen - 1] + _FURTHEST_LANDMARK:
                break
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
        if found[number] == _NO_START and count and arm != _NO_ARM:
            found[number] = _stub_length(kmers[0], arm)
    return found


@compiled()
def _stub_length(first_kmer: int, arm: int) -> int:
    """How many of the last bases of an adapter a read starts with: too few to be a landmark."""
    for length in range(_K, _SHORTEST_PAIRING - 1, -1):
        if first_kmer >> 2 * (_K - length) == arm % 4**length:
            return length
    return 0
