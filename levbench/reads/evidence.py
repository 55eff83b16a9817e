"""Whether some reads are an oligo of their own. Splitting and merging both ask just this."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between
from levbench.reads.noise import RELATED_SHARE, Noise
from levbench.reads.partition import Members
from levbench.reads.spans import fetch

# One difference is no evidence: an early error in PCR is copied into many reads, and so is an error
# that the sequencer makes in one context.
FEWEST_DIFFERENCES = 2
_CLEAR_DIFFERENCES = 3  # with fewer, the reads must also be a good share of the two clusters
_GOOD_SHARE = 0.12
_BASES_PER_DIFFERENCE, _LONGEST_GAP = 8, 2.0  # a gap of any length may be one accident

# The reads of an oligo have all its differences. Those that merely share errors have about half.
_LEAST_SUPPORT = 0.6
_LEAST_REPEATS = 3.0
_CHANCE_DEVIATIONS = 4
_MOST_WITNESSES = 40


@compiled()
def repeats_needed(noise: Noise, length: int) -> float:
    """How many times differences must be seen again in other reads, to be more than noise."""
    shared_by_chance = (noise.rate / 2) ** 2 * length
    return _LEAST_REPEATS + _CHANCE_DEVIATIONS * np.sqrt(shared_by_chance)


@compiled()
def is_own_oligo(
    centre: np.ndarray,
    members: Members,
    witnesses: np.ndarray,
    other: np.ndarray,
    other_size: int,
    noise: Noise,
    waves: np.ndarray,
) -> bool:
    """Whether these members share differences from another centre that noise does not explain.

    Args:
        centre: Their own centre.
        members: Reads on that centre's strand.
        witnesses: Which of those are meant.
        other: The centre of a cluster that is at least as large.
        other_size: The reads in that cluster.
        noise: That of the pool.
        waves: Room to align.
    """
    size, limit = members.copies[witnesses].sum(), max(len(centre), len(other))
    apart = edits_between(other, centre, limit, waves) if size > 1 else 0
    gap = abs(len(centre) - len(other))
    differences = apart - gap + min(gap, 1 + (gap - 1) / _BASES_PER_DIFFERENCE, _LONGEST_GAP)
    share = size / (size + other_size)
    if size < 2 or differences < (FEWEST_DIFFERENCES if share >= _GOOD_SHARE else _CLEAR_DIFFERENCES):
        return False

    nearer_by = heard = 0
    for witness in witnesses[:_MOST_WITNESSES]:
        read = fetch(members.reads, witness)
        to_own = edits_between(centre, read, int(RELATED_SHARE * limit), waves)
        to_other = edits_between(other, read, to_own + apart, waves)
        nearer_by += members.copies[witness] * (min(to_other, to_own + apart) - to_own)
        heard += members.copies[witness]
    support = nearer_by / (heard * apart)
    repeats = differences * (support * size - 1)  # the first read only defines them
    # A few reads out of very many are the more likely to agree by chance.
    needed = repeats_needed(noise, len(centre)) - np.log(2 * share) / 2
    return support >= _LEAST_SUPPORT and repeats >= needed
