"""Whether two sets of reads come from two oligos. Splitting and merging both ask just this."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import INSERTION, KINDS, edits_between, traced_edits
from levbench.reads.distances import edits_in_overlap, telling_parts
from levbench.reads.noise import Noise, log_likelihood
from levbench.reads.partition import Members
from levbench.reads.spans import fetch
from levbench.sequences import N

# One difference is seldom evidence: an early error in PCR is copied into many reads, and so is an
# error that the sequencer makes in one context.
FEWEST_DIFFERENCES = 2
_FEWEST_WITH_ONE, _SHARE_OF_COVERAGE = 5, 0.4
_CLEAR_DIFFERENCES = 3  # with fewer, the smaller side must also be a good share of the two
_GOOD_SHARE = 0.12
_BASES_PER_DIFFERENCE, _LONGEST_GAP = 8, 2.0  # a gap of any length may be one accident

# In noisy reads, one mistake of the sequencer often makes a burst of edits.
_NOISY_RATE, _BURST_BASES, _WEIGHT_IN_BURST = 0.03, 5, 1 / 3

_LEAST_CONTRAST = 0.6  # between the shares of the differences that either side's reads carry
_LEAST_REPEATS = 3.0
_CHANCE_DEVIATIONS = 4
_LINKAGE_PER_RATE = 60  # nanopore errors repeat by context, which looks a little like linkage
_MANY_EDITS, _NEARLY_ALL, _AMPLY = 5, 0.88, 3
_MOST_WITNESSES = 40

# Fragments end anywhere, whereas the reads of a shorter oligo all end in one place.
_SHORTEST_MISSING_END, _FEWEST_OF_ONE_LENGTH, _SHARE_OF_ONE_LENGTH = 10, 3, 0.7
_LENGTH_SPREAD = 2  # standard deviations


class Side(NamedTuple):
    """Some reads that may be an oligo.

    Attributes:
        centre: Their centre.
        reads: Their numbers among the `Members`.
        turn: Whether they must be turned to lie on the strand of `centre`.
    """

    centre: np.ndarray
    reads: np.ndarray
    turn: np.bool_


@compiled()
def repeats_needed(noise: Noise, length: int) -> float:
    """How many times differences must be seen again in other reads, to be more than noise."""
    shared_by_chance = (noise.rate / 2) ** 2 * length
    return _LEAST_REPEATS + _CHANCE_DEVIATIONS * np.sqrt(shared_by_chance)


@compiled()
def are_two_oligos(
    small: Side, large: Side, members: Members, noise: Noise, waves: np.ndarray
) -> bool:
    """Whether each side's reads agree on differences from the other that noise does not explain."""
    size, large_size = size_of(small.reads, members), size_of(large.reads, members)
    share = size / (size + large_size)
    if size < 2:
        return False
    if share >= _GOOD_SHARE and _has_own_length(small, large, members, noise):
        return True

    own, other = telling_parts(small.centre, large.centre, noise.ragged, waves)
    apart = edits_between(own, other, max(len(own), len(other)), waves)
    if apart > max(len(own), len(other)):
        return True
    edits = called_edits(own, traced_edits(own, other, apart, waves))
    differences = _differences(edits, len(own) - len(other), noise)
    is_point_variant = 0 < differences < _CLEAR_DIFFERENCES and len(own) == len(other)
    if is_point_variant and is_as_common_as_an_oligo(size, size + large_size, noise):
        return True
    if differences < (FEWEST_DIFFERENCES if share >= _GOOD_SHARE else _CLEAR_DIFFERENCES):
        return False

    carried = _share_carried(small, members, own, other, waves)
    carried_by_large = _share_carried(large, members, own, other, waves)
    repeats = differences * ((2 * carried - 1) * size - 1)  # the first read only defines them
    # A few reads out of very many are the more likely to agree by chance.
    needed = repeats_needed(noise, len(own)) - np.log(2 * share) / 2
    if carried - carried_by_large < _LEAST_CONTRAST or repeats < needed:
        return False
    # The larger side may still be a mixture of oligos, which would hide the linkage.
    if apart >= _MANY_EDITS and carried >= _NEARLY_ALL and repeats >= _AMPLY * needed:
        return True
    linkage = _linkage(differences, carried, size, carried_by_large, large_size)
    return linkage >= needed + _LINKAGE_PER_RATE * noise.rate


@compiled()
def is_as_common_as_an_oligo(size: int, cluster_size: int, noise: Noise) -> bool:
    """Whether so many of a cluster's reads would not share even one substitution by accident."""
    least = max(_FEWEST_WITH_ONE, _SHARE_OF_COVERAGE * noise.coverage, _GOOD_SHARE * cluster_size)
    return noise.coverage > 0 and noise.rate <= _NOISY_RATE and size >= least


@compiled()
def called_edits(centre: np.ndarray, edits: np.ndarray) -> np.ndarray:
    """The edits that neither make nor remove an N. A failed cycle gives many reads the same N."""
    kept = 0
    for edit in edits:
        position, kind = divmod(edit, KINDS)
        edits[kept] = edit
        kept += kind != N and (kind >= INSERTION or centre[position] != N)
    return edits[:kept]


@compiled()
def size_of(reads: np.ndarray, members: Members) -> int:
    """How many reads these members are, counting copies."""
    size = 0
    for read in reads:
        size += members.copies[read]
    return size


@compiled()
def _has_own_length(small: Side, large: Side, members: Members, noise: Noise) -> bool:
    """Whether the centres differ in length, and each side's reads keep to that of their own."""
    spread = _LENGTH_SPREAD * np.sqrt(noise.rate / 2 * len(small.centre))
    if abs(len(small.centre) - len(large.centre)) < _SHORTEST_MISSING_END + 2 * spread:
        return False
    for side in small, large:
        agreeing = 0
        for read in side.reads:
            if abs(members.reads.lengths[read] - len(side.centre)) <= spread:
                agreeing += members.copies[read]
        least = _FEWEST_OF_ONE_LENGTH + spread  # a wide spread takes in fragments by chance
        if agreeing < max(least, _SHARE_OF_ONE_LENGTH * size_of(side.reads, members)):
            return False
    return True


@compiled()
def _differences(edits: np.ndarray, gap: int, noise: Noise) -> float:
    """How many separate accidents it would take to make these edits, which include such a gap."""
    accidents, burst_end = 0.0, 0
    for edit in edits:
        if edit // KINDS < burst_end and noise.rate > _NOISY_RATE:
            accidents += _WEIGHT_IN_BURST
        else:
            accidents, burst_end = accidents + 1, edit // KINDS + _BURST_BASES
    gap = abs(gap)
    for_gap = min(gap, 1 + (gap - 1) / _BASES_PER_DIFFERENCE, _LONGEST_GAP)
    return min(accidents, len(edits) - gap + for_gap)


@compiled()
def _share_carried(
    side: Side, members: Members, own: np.ndarray, other: np.ndarray, waves: np.ndarray
) -> float:
    """The share of the differences between two centres in which a side's reads follow `own`."""
    apart, nearer_by, heard = max(edits_in_overlap(own, other, len(own), waves), 1), 0, 0
    for witness in side.reads[:_MOST_WITNESSES]:
        read = fetch(members.reads, witness, side.turn)
        to_own = edits_in_overlap(own, read, len(own), waves)
        to_other = edits_in_overlap(other, read, len(own), waves)
        nearer_by += members.copies[witness] * min(max(to_other - to_own, -apart), apart)
        heard += members.copies[witness]
    return (1 + nearer_by / (heard * apart)) / 2


@compiled()
def _linkage(
    differences: float, carried: float, size: int, carried_by_large: float, large_size: int
) -> float:
    """The log of the odds for two oligos, against one whose reads err often in certain places.

    Such errors strike independently, whereas the differences of an oligo always go together.
    """
    carriers, large_carriers, reads = (
        carried * size,
        carried_by_large * large_size,
        size + large_size,
    )
    as_two = log_likelihood(carriers, size) + log_likelihood(large_carriers, large_size)
    as_one = log_likelihood(carriers + large_carriers, reads)
    return differences * (as_two - as_one) + log_likelihood(size, reads)  # of sorting the reads
