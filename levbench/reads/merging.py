"""Merging a cluster into a larger one whose centre agrees with its own.

This gathers the tight groups of an oligo, and places its fragments and its noisiest reads.
"""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, facing_part, traced_edits
from levbench.reads.centres import revote, waves_for
from levbench.reads.evidence import is_own_oligo
from levbench.reads.kmers import NO_CANDIDATE
from levbench.reads.noise import (
    NO_THRESHOLD,
    RELATED_SHARE,
    UNRELATED_SHARE,
    Noise,
    has_foreign_stretch,
    radius,
)
from levbench.reads.partition import Members, Partition
from levbench.reads.proposing import Proposer, renumbered
from levbench.reads.spans import Spans, fetch

_CANDIDATES = 6
_JOINABLE = 3  # of those, the best few may be joined. The rest show how near other oligos lie.
_FRAGMENT_SHARE = 0.9  # of another sequence's length, below which one is sought inside the other
_SHORTEST_FRAGMENT = 30
_LONGEST_LONE_READ = 1.3  # times the usual length: a longer one may be two oligos end to end
_TOO_FAR = 2**30

# Beyond the radius, a centre must be much nearer than any other oligo's. These are shares of the way
# from the usual noise to that other oligo. A chimera lies halfway.
_WITH_FOREIGN_STRETCH, _WITH_EVEN_EDITS = 0.4, 0.7
_GAP_DISCOUNT = 0.75  # of a difference in length, which one long deletion explains
_FRAGMENT_LEAD = 2  # edits, by which a fragment must prefer one oligo to any other


def merge(
    partition: Partition, joining: np.ndarray, targets: np.ndarray, noise: Noise, propose: Proposer
) -> int:
    """Let each of the clusters `joining` join one of the `targets`, and give how many did."""
    if not (len(joining) and len(targets)):
        return 0
    centres, sizes = partition.centres, partition.sizes
    candidates = renumbered(propose(centres.take(joining), centres.take(targets), _CANDIDATES), targets)
    longest = _LONGEST_LONE_READ * np.median(partition.reads.lengths)
    holds_fragments = (sizes > 1) | (centres.lengths <= longest)
    joined = _choose(
        centres, sizes, holds_fragments, joining, partition.members(joining), candidates, noise
    )
    moving, joined = joining[joined != NO_CANDIDATE], joined[joined != NO_CANDIDATE]
    into, turn = np.arange(centres.size), np.zeros(centres.size, bool)
    into[moving], turn[moving] = joined // 2, joined % 2
    revote(partition, partition.merge(into, turn))
    return len(moving)


@compiled()
def _choose(
    centres: Spans,
    sizes: np.ndarray,
    holds_fragments: np.ndarray,
    joining: np.ndarray,
    members: Members,
    candidates: np.ndarray,
    noise: Noise,
) -> np.ndarray:
    """The candidate that each of the clusters joins, or -1."""
    joined, waves = np.full(len(joining), NO_CANDIDATE), waves_for(centres, members)
    for row, cluster in enumerate(joining):
        own, nearest, edits, tried = fetch(centres, cluster), NO_CANDIDATE, _TOO_FAR, 0
        for candidate in candidates[row]:
            if candidate == NO_CANDIDATE or candidate // 2 == cluster or tried == _JOINABLE:
                continue
            target, tried = candidate // 2, tried + 1
            # Joining only what is larger, or else earlier, leads in no circle.
            if (sizes[target], -target) > (sizes[cluster], -cluster):
                other = fetch(centres, target, candidate & 1 == 1)
                if holds_fragments[target] or not _is_fragment(own, other):
                    found = _distance(own, other, edits - 1, noise, waves)
                    nearest, edits = (candidate, found) if found < edits else (nearest, edits)
        if nearest == NO_CANDIDATE:
            continue
        if noise.threshold == NO_THRESHOLD:
            other, size = fetch(centres, nearest // 2, nearest & 1 == 1), sizes[nearest // 2]
            witnesses = np.arange(members.offsets[row], members.offsets[row + 1])
            if is_own_oligo(own, members, witnesses, other, size, noise, waves):
                continue
            if not _stands_out(own, other, edits, centres, cluster, candidates[row], noise, waves):
                continue
        joined[row] = nearest
    return joined


@compiled()
def _is_fragment(a: np.ndarray, b: np.ndarray) -> bool:
    return _SHORTEST_FRAGMENT <= len(a) < _FRAGMENT_SHARE * len(b)


@compiled()
def _distance(a: np.ndarray, b: np.ndarray, limit: int, noise: Noise, waves: np.ndarray) -> int:
    """Their edits, less any ends that a fragment lacks. It is `_TOO_FAR` beyond the limit or noise."""
    if noise.threshold != NO_THRESHOLD:
        limit = min(limit, noise.threshold)
        edits = edits_between(a, b, limit, waves)
        return edits if edits <= limit else _TOO_FAR
    return _overlap_edits(a, b, min(limit, int(RELATED_SHARE * min(len(a), len(b)))), waves)


@compiled()
def _overlap_edits(a: np.ndarray, b: np.ndarray, limit: int, waves: np.ndarray) -> int:
    shorter, longer = (a, b) if len(a) <= len(b) else (b, a)
    edits = edits_between(longer, shorter, limit, waves)
    if _is_fragment(shorter, longer):
        start, end = facing_part(longer, shorter, waves)
        edits = min(edits, edits_between(longer[start:end], shorter, limit, waves))
    return edits if edits <= limit else _TOO_FAR


@compiled()
def _stands_out(
    own: np.ndarray,
    nearest: np.ndarray,
    edits: int,
    centres: Spans,
    cluster: int,
    candidates: np.ndarray,
    noise: Noise,
    waves: np.ndarray,
) -> bool:
    """Whether a centre is explained by the nearest, so many edits away, and by no other oligo."""
    length = min(len(own), len(nearest))
    reach, gap = radius(noise, length), abs(len(own) - len(nearest))
    if edits <= reach:
        if not _is_fragment(own, nearest):
            return True
        needed = float(edits + _FRAGMENT_LEAD)
    else:
        is_even = edits_between(nearest, own, edits, waves) == edits and not has_foreign_stretch(
            traced_edits(nearest, own, edits, waves), length
        )
        usual = noise.rate * length
        excess = edits - usual - (_GAP_DISCOUNT * gap if gap <= edits else 0)
        needed = usual + excess / (_WITH_EVEN_EDITS if is_even else _WITH_FOREIGN_STRETCH)
        needed = max(needed, edits + _FRAGMENT_LEAD)
        if needed > UNRELATED_SHARE * length:
            return False
    for candidate in candidates:
        if candidate != NO_CANDIDATE and candidate // 2 != cluster:
            other = fetch(centres, candidate // 2, candidate & 1 == 1)
            if len(other) >= _FRAGMENT_SHARE * len(own):
                apart = _overlap_edits(own, other, int(np.ceil(needed)) - 1, waves)
                # It counts only if it is not one more read of either oligo.
                is_rival = edits - _FRAGMENT_LEAD < apart < _TOO_FAR
                if is_rival and _overlap_edits(nearest, other, max(edits, reach), waves) == _TOO_FAR:
                    return False
    return True
