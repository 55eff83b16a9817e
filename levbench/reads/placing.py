"""Finding one reference in one read, when either may run on past the other.

Each base of the read gets a cost: the edits at that place, or a fixed price if it faces nothing.
The costs of two references can then be compared, over the whole read or over any part of it.
"""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import KINDS, edits_between, shared_stretch, traced_edits
from levbench.reads.noise import RELATED_SHARE
from levbench.reads.spans import complement

# Costs, in edits.
UNALIGNED = RELATED_SHARE  # for a base: a stretch with more edits than this is better left out
_GAP = 5  # for a long insertion or deletion
_LOOSE_END = 6  # where a trimmed read does not end with its reference. Fewer bases count as edits.
_SHORT_END = 1  # where a raw read stops before its reference does

# So few bases at an end are aligned however badly they match, and more unless they are a flank.
_ALWAYS_ALIGNED, _NEVER_FOREIGN = 10, 24
_END_SHIFTS = (0, -1, 1, -2, 2, -3, 3)  # that insertions and deletions there may add up to

# A trimmed read is taken whole if its edits are within so many times the usual, or this share.
_LIKELY_RATES, _LIKELY_SHARE = 3, 0.25

FLANK_K = 8
_FLANK_BASES, _FLANK_HITS = 24, 3  # a flank has so many known k-mers within so many bases


class Library(NamedTuple):
    """What a pool's reads have besides their oligos. A flank is an adapter or an unlisted primer.

    Attributes:
        rate: The usual edits for each base, between a read and its reference.
        is_raw: Whether reads often start or end elsewhere than their references do.
        lead: The usual number of bases in a read before its reference.
        tail: The usual number after it.
        flanks: Whether each k-mer is common just outside the references, when read outwards.
    """

    rate: float
    is_raw: bool
    lead: int
    tail: int
    flanks: np.ndarray


class Placement(NamedTuple):
    """`read[start:end]` faces `reference[reference_start:reference_end]`.

    Attributes:
        foreign: How many of those bases have nothing to do with the ones that they face.
        cost: That of the read's bases, and of the ends at which the two do not stop together.
    """

    start: int
    end: int
    reference_start: int
    reference_end: int
    foreign: int
    cost: float


@compiled()
def place(
    read: np.ndarray, reference: np.ndarray, library: Library, waves: np.ndarray, costs: np.ndarray
) -> Placement:
    """Where the two face each other. It fills `costs`, which is as long as the read."""
    size = len(reference)
    costs[:] = UNALIGNED
    if not library.is_raw and abs(len(read) - size) <= _LOOSE_END:
        likely = int(min(_LIKELY_RATES * library.rate, _LIKELY_SHARE) * size) + _LIKELY_RATES
        edits = _align(read, reference, likely, waves, costs)
        if edits <= likely:
            return Placement(0, len(read), 0, size, 0, float(edits))

    found = _around_seed(read, reference, library, waves, costs)
    # Many errors may leave no seed, and a repeat may give a false one. The usual place needs none.
    start, end = library.lead, len(read) - library.tail
    outside = UNALIGNED * (library.lead + library.tail)
    limit = int(min(np.ceil(found.cost - outside) - 1, UNALIGNED * size))
    if start < end and limit >= 0:
        edits = _align(read[start:end], reference, limit, waves, costs[start:end])
        if edits <= limit:
            costs[:start] = costs[end:] = UNALIGNED
            return Placement(start, end, 0, size, 0, outside + edits)
    return found


@compiled()
def _around_seed(
    read: np.ndarray, reference: np.ndarray, library: Library, waves: np.ndarray, costs: np.ndarray
) -> Placement:
    """Align the main stretch that the two share, and go on from it in both directions."""
    start, end, own_start, own_end = shared_stretch(read, reference, waves)
    if start == end:
        return Placement(start, end, own_start, own_end, end - start, UNALIGNED * len(read))
    _align(read[start:end], reference[own_start:own_end], end - start, waves, costs[start:end])
    after, own_after, foreign_after, cost_after = _follow(
        read[end:], reference[own_end:], library, waves, costs[end:]
    )
    outwards = np.full(start, UNALIGNED)
    before, own_before, foreign_before, cost_before = _follow(
        _other_strand(read[:start]), _other_strand(reference[:own_start]), library, waves, outwards
    )
    for i in range(start):
        costs[start - 1 - i] = outwards[i]
    return Placement(
        start - before,
        end + after,
        own_start - own_before,
        own_end + own_after,
        foreign_before + foreign_after,
        costs.sum() + cost_before + cost_after,
    )


@compiled()
def _follow(
    read: np.ndarray, reference: np.ndarray, library: Library, waves: np.ndarray, costs: np.ndarray
) -> tuple[int, int, int, float]:
    """Go on through what is left of the two at one side of a shared stretch.

    Returns:
        How many bases of each face the other, how many of those are foreign, and the end's cost.
    """
    i = j = foreign = 0
    while min(len(read) - i, len(reference) - j) > _ALWAYS_ALIGNED:
        start, end, own_start, own_end = shared_stretch(read[i:], reference[j:], waves)
        start, end, own_start, own_end = start + i, end + i, own_start + j, own_end + j
        limit = int(np.floor(UNALIGNED * (end - start))) - _GAP
        stretch, own = read[start:end], reference[own_start:own_end]
        if limit < 0 or _align(stretch, own, limit, waves, costs[start:end]) > limit:
            break
        costs[start] += _GAP
        i, j, foreign = end, own_end, foreign + min(start - i, own_start - j)

    facing = min(len(read) - i, len(reference) - j)
    if facing <= _ALWAYS_ALIGNED or not _is_flank(read[i : i + facing], library.flanks):
        if facing <= _NEVER_FOREIGN:
            bases, own_bases = _align_end(read[i:], reference[j:], waves, costs[i:])
            i, j = i + bases, j + own_bases
        else:
            i, j, foreign = i + facing, j + facing, foreign + facing

    if library.is_raw:
        return i, j, foreign, float(_SHORT_END * (j < len(reference)))
    left_over = len(read) - i + len(reference) - j
    if left_over > _LOOSE_END:
        return i, j, foreign, float(_LOOSE_END)
    costs[i:] = 0
    return len(read), len(reference), foreign, float(left_over)


@compiled()
def _align_end(
    read: np.ndarray, reference: np.ndarray, waves: np.ndarray, costs: np.ndarray
) -> tuple[int, int]:
    """Align the whole of the shorter with the start of the longer. Gives the bases of each."""
    facing = fewest = min(len(read), len(reference))
    best = facing, facing
    for shift in _END_SHIFTS:
        i, j = (facing + shift, facing) if len(read) > facing else (facing, facing + shift)
        if 0 < i <= len(read) and 0 < j <= len(reference) and fewest:
            edits = edits_between(read[:i], reference[:j], fewest - 1, waves)
            if edits < fewest:
                best, fewest = (i, j), edits
    if facing:
        _align(read[: best[0]], reference[: best[1]], fewest, waves, costs[: best[0]])
    return best


@compiled()
def _align(
    read: np.ndarray, reference: np.ndarray, limit: int, waves: np.ndarray, costs: np.ndarray
) -> int:
    """The edits between the two. Unless they are over the limit, they replace the costs."""
    edits = edits_between(read, reference, limit, waves)
    if edits <= limit:
        costs[:] = 0
        for edit in traced_edits(read, reference, edits, waves):
            costs[min(edit // KINDS, len(costs) - 1)] += 1
    return edits


@compiled()
def flank_kmers(outwards: np.ndarray) -> np.ndarray:
    """The numbers of the first k-mers of what follows an oligo."""
    bases = min(len(outwards), _FLANK_BASES)
    kmers, kmer = np.empty(bases, np.int64), 0
    for i in range(bases):
        kmers[i] = kmer = (kmer << 2 | outwards[i] & 3) & 4**FLANK_K - 1
    return kmers[FLANK_K - 1 :]


@compiled(inline="always")
def _is_flank(outwards: np.ndarray, flanks: np.ndarray) -> bool:
    hits = 0
    for kmer in flank_kmers(outwards):
        hits += flanks[kmer]
    return hits >= _FLANK_HITS


@compiled()
def _other_strand(codes: np.ndarray) -> np.ndarray:
    turned = np.empty(len(codes), np.uint8)
    for i in range(len(codes)):
        turned[i] = complement(codes[len(codes) - 1 - i])
    return turned
