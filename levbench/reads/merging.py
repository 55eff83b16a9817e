"""Merging a cluster into a larger one whose centre agrees with its own.

This gathers the tight groups of an oligo, and places its fragments and its noisiest reads.
"""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, new_waves, traced_edits
from levbench.reads.centres import FRAGMENT_SHARE, MOST_VOTERS, is_fragment, revote, waves_for
from levbench.reads.distances import TOO_FAR, edits_in_overlap, telling_parts
from levbench.reads.evidence import Side, are_two_oligos
from levbench.reads.kmers import NO_CANDIDATE
from levbench.reads.noise import (
    NO_THRESHOLD,
    Noise,
    foreign_edits,
    radius,
    radius_of_oligo,
    related_edits,
)
from levbench.reads.partition import Members, Partition
from levbench.reads.proposing import Proposer, renumbered
from levbench.reads.spans import Spans, fetch

_CANDIDATES = 6
_SHORTEST_FRAGMENT = 30
_LEAST_COVERED = 0.65  # of a long read, by the oligo that it joins: the rest may be another
_SURE_CENTRE = 4  # reads: the centre of fewer may keep a burst of errors
_SURVEYED_READS = 10_000

# Beyond the radius, a centre must be much nearer than any other oligo's. These are shares of the
# way from the usual noise to that other oligo. A chimera lies halfway.
_WITH_FOREIGN_STRETCH, _WITH_EVEN_EDITS = 0.4, 0.7
_GAP_DISCOUNT = 0.75  # of a difference in length, which one long deletion explains
_LEAD = 2  # the fewest edits by which a doubtful read must prefer one oligo to any other


class _Standing(NamedTuple):
    """What decides whom a cluster may join, with an entry for each cluster.

    Attributes:
        ranks: A cluster joins only one of a higher rank, which leads in no circle. It is higher for
            one that stays put, then for more reads, and then for a more usual length.
        sizes: Its reads.
        usual_length: That of a read, as one number.
    """

    ranks: np.ndarray
    sizes: np.ndarray
    usual_length: int

    @classmethod
    def of(cls, partition: Partition, joining: np.ndarray) -> _Standing:
        sizes, lengths = partition.sizes, partition.centres.lengths
        usual = int(np.median(partition.reads.lengths[:_SURVEYED_READS]))
        oddness = np.abs(lengths[joining] - usual)
        ranks = np.full(len(sizes), len(joining))
        ranks[joining[np.lexsort((oddness, -sizes[joining]))]] = np.arange(len(joining))[::-1]
        return cls(ranks, sizes, usual)


def merge(
    partition: Partition, joining: np.ndarray, targets: np.ndarray, noise: Noise, propose: Proposer
) -> int:
    """Let each of the clusters `joining` join one of the `targets`, and give how many did."""
    if not (len(joining) and len(targets)):
        return 0
    centres = partition.centres
    candidates = propose(centres.take(joining), centres.take(targets), _CANDIDATES)
    standing = _Standing.of(partition, joining)
    joined = _choose(centres, standing, joining, renumbered(candidates, targets), noise)
    joining, joined = joining[joined != NO_CANDIDATE], joined[joined != NO_CANDIDATE]
    if noise.threshold == NO_THRESHOLD:
        agrees = ~_are_apart(partition, joining, joined, noise)
        joining, joined = joining[agrees], joined[agrees]

    into, turn = np.arange(centres.size), np.zeros(centres.size, bool)
    into[joining], turn[joining] = joined // 2, joined % 2
    # A few more reads would not change the vote of a large cluster.
    sizes = standing.sizes
    is_swayed = (sizes[joined // 2] < MOST_VOTERS) | (2 * sizes[joining] > sizes[joined // 2])
    revote(partition, np.unique(partition.merge(into, turn)[joined[is_swayed] // 2]))
    return len(joining)


def _are_apart(
    partition: Partition, joining: np.ndarray, joined: np.ndarray, noise: Noise
) -> np.ndarray:
    """Marks the clusters whose reads show them to be another oligo than the one they would join."""
    has_witnesses = partition.sizes[joining] > 1
    pairs = np.column_stack([joining, joined // 2])[has_witnesses]
    involved, places = np.unique(pairs, return_inverse=True)
    are_apart = np.zeros(len(joining), bool)
    are_apart[has_witnesses] = _weigh_pairs(
        partition.centres.take(involved),
        partition.members(involved),
        places.reshape(pairs.shape),
        joined[has_witnesses] % 2 == 1,
        noise,
    )
    return are_apart


@compiled()
def _weigh_pairs(
    centres: Spans, members: Members, pairs: np.ndarray, opposite: np.ndarray, noise: Noise
) -> np.ndarray:
    are_apart, waves = np.empty(len(pairs), np.bool_), waves_for(centres, members)
    for row in range(len(pairs)):
        small = _side(centres, members, pairs[row, 0], opposite[row])
        large = _side(centres, members, pairs[row, 1], np.bool_(False))
        are_apart[row] = are_two_oligos(small, large, members, noise, waves)
    return are_apart


@compiled()
def _side(centres: Spans, members: Members, cluster: int, turn: np.bool_) -> Side:
    reads = np.arange(members.offsets[cluster], members.offsets[cluster + 1])
    return Side(fetch(centres, cluster, turn), reads, turn)


@compiled()
def _choose(
    centres: Spans,
    standing: _Standing,
    joining: np.ndarray,
    candidates: np.ndarray,
    noise: Noise,
) -> np.ndarray:
    """The nearest candidate of each of the clusters, or -1 unless it stands out."""
    joined, waves = np.full(len(joining), NO_CANDIDATE), new_waves(centres.lengths.max())
    ranks, sizes, usual_length = standing
    for row, cluster in enumerate(joining):
        own, nearest, edits, gap = fetch(centres, cluster), NO_CANDIDATE, np.int64(TOO_FAR), 0
        for candidate in candidates[row]:
            target = candidate // 2
            if candidate == NO_CANDIDATE or ranks[target] <= ranks[cluster]:
                continue
            other = fetch(centres, target, candidate & 1 == 1)
            if not _may_hold(other, sizes[target], own, usual_length):
                continue
            found = _distance(own, other, sizes[cluster] == 1, edits, noise, waves)
            if found < edits or (found == edits < TOO_FAR and abs(len(own) - len(other)) < gap):
                nearest, edits, gap = candidate, found, abs(len(own) - len(other))
        if nearest != NO_CANDIDATE:
            other = fetch(centres, nearest // 2, nearest & 1 == 1)
            lead = _lead_needed(own, other, edits, noise, waves)
            rivals = candidates[row]
            if not (
                lead
                and _has_rival(cluster, nearest, edits + lead, rivals, centres, sizes, noise, waves)
            ):
                joined[row] = nearest
    return joined


@compiled()
def _may_hold(holder: np.ndarray, size: int, centre: np.ndarray, usual_length: int) -> bool:
    """Whether their lengths let a centre join another, which has so many reads."""
    if is_fragment(holder, centre):  # a short one may be a primer, which every oligo holds
        return len(holder) >= max(FRAGMENT_SHARE * usual_length, _LEAST_COVERED * len(centre))
    if is_fragment(centre, holder):  # one long read may be two oligos end to end
        is_odd = size == 1 and FRAGMENT_SHARE * len(holder) > usual_length
        return len(centre) >= _SHORTEST_FRAGMENT and not is_odd
    return True


@compiled()
def _distance(
    own: np.ndarray, other: np.ndarray, is_lone: bool, limit: int, noise: Noise, waves: np.ndarray
) -> int:
    """Their edits, or `TOO_FAR` beyond the limit or beyond what noise could make."""
    if noise.threshold != NO_THRESHOLD:
        limit = min(limit, noise.threshold)
        edits = edits_between(own, other, limit, waves)
        return edits if edits <= limit else TOO_FAR
    length = min(len(own), len(other))
    if not is_lone:  # one read may be very noisy, but the centre of several is not
        limit = min(limit, radius(noise, length) + noise.ragged + abs(len(own) - len(other)))
    return edits_in_overlap(own, other, min(limit, related_edits(noise, length)), waves)


@compiled()
def _foreign_in_overlap(a: np.ndarray, b: np.ndarray, noise: Noise, waves: np.ndarray) -> int:
    a, b = telling_parts(a, b, noise.ragged, waves)
    count = edits_between(a, b, len(a), waves)
    return foreign_edits(traced_edits(a, b, count, waves), len(a)) if count <= len(a) else count


@compiled()
def _lead_needed(
    own: np.ndarray, nearest: np.ndarray, edits: int, noise: Noise, waves: np.ndarray
) -> int:
    """How many edits further away any other oligo must be. It is 0 for what is plainly noise."""
    if noise.threshold != NO_THRESHOLD:
        return 0
    length = min(len(own), len(nearest))
    usual = noise.rate * length
    foreign = _foreign_in_overlap(own, nearest, noise, waves) if edits > usual / 2 + _LEAD else 0
    if edits <= radius_of_oligo(noise, length):
        is_partial = is_fragment(own, nearest) or is_fragment(nearest, own)
        return max(foreign // 2, _LEAD) if foreign or is_partial else 0
    gap = abs(len(own) - len(nearest))
    end_to_end = edits_between(own, nearest, edits + int(_GAP_DISCOUNT * gap), waves)
    excess = min(edits, end_to_end - _GAP_DISCOUNT * gap) - usual
    needed = usual + excess / (_WITH_FOREIGN_STRETCH if foreign else _WITH_EVEN_EDITS)
    if needed > noise.unrelated * length and edits > radius(noise, length):
        return TOO_FAR
    return max(int(needed) + 1 - edits, foreign // 2, _LEAD)


@compiled()
def _has_rival(
    cluster: int,
    nearest: int,
    within: int,
    candidates: np.ndarray,
    centres: Spans,
    sizes: np.ndarray,
    noise: Noise,
    waves: np.ndarray,
) -> bool:
    """Whether a candidate from another oligo than the nearest's is under so many edits away."""
    if within >= TOO_FAR:
        return True
    own, best = fetch(centres, cluster), fetch(centres, nearest // 2, nearest & 1 == 1)
    for candidate in candidates:
        if candidate < 0 or candidate // 2 == cluster or candidate == nearest:
            continue
        other = fetch(centres, candidate // 2, candidate & 1 == 1)
        if is_fragment(other, own) or edits_in_overlap(own, other, within - 1, waves) == TOO_FAR:
            continue
        reach = radius(noise, min(len(best), len(other)))
        if edits_in_overlap(best, other, reach, waves) == TOO_FAR:
            return True
        if sizes[candidate // 2] >= _SURE_CENTRE and _foreign_in_overlap(best, other, noise, waves):
            return True
    return False
