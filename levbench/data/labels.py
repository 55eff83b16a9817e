"""Whether labels group reads that are alike, and which reads they do not."""

from hashlib import sha256
from math import sqrt

import numpy as np
from rapidfuzz.distance.Levenshtein import distance

from levbench.data.dataset import Cluster
from levbench.errors import UserError
from levbench.reads.strands import strand_distance

# What clustering programs, R, pandas and spreadsheets write for a read that has no cluster.
NO_LABEL = {"", "-1", "-1.0", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", ".", "*"}
NO_LABEL |= {"unassigned", "unclustered", "unclassified", "noise"}

_SAMPLED_PAIRS = 2000
_CENTRE_CANDIDATES = 5
_STANDARD_DEVIATIONS = 3
_MAD_TO_SD = 1.4826  # for a normal distribution
# Mates must be the nearer pair in more than half of all comparisons, by a margin between these.
_LEAST_MARGIN, _MOST_MARGIN = 0.05, 0.4
_JUST_BELOW, _FEW = (
    0.75,
    0.05,
)  # there is a gap if few mates lie in the last quarter below the limit
_LEAST_CHANCE = 0.2  # of the length: unrelated reads that lie nearer are near-identical oligos


def without_strays(clusters: list[Cluster], name: str) -> tuple[list[Cluster], int]:
    """The clusters less each read that lies no nearer to its own than by chance, and their count.

    The clusters are as `clean` leaves them. Those with references lose nothing.

    Raises:
        UserError: The clusters as a whole, or most of the reads, are no closer than chance.
    """
    mates, chance = _sampled_distances(clusters)
    if not len(mates):
        return clusters, 0
    if not _are_closer(mates, chance):
        raise UserError(
            f"{name}: its clusters are no closer than chance: reads of one cluster are typically "
            f"{np.median(mates):.0f} edits apart, and reads of two {np.median(chance):.0f}; check "
            "that each label stands beside its own read, and names an oligo and not a sample"
        )
    spread = _MAD_TO_SD * np.median(np.abs(chance - np.median(chance)))
    limit = np.median(chance) - _STANDARD_DEVIATIONS * max(spread, 1)
    reference, reads = clusters[0]
    # Where true mates may come near the limit, setting reads aside would remove the hard ones.
    below_limit = mates[mates < limit]
    has_gap = np.sum(below_limit > _JUST_BELOW * limit) < _FEW * len(below_limit)
    is_clear_cut = has_gap and limit >= _LEAST_CHANCE * len(reads[0])
    if reference or not is_clear_cut:
        return clusters, 0
    kept = [("", members) for _, reads in clusters if (members := _near_centre(reads, limit))]
    before, after = (sum(len(reads) for _, reads in each) for each in (clusters, kept))
    if after < before / 2:
        raise UserError(
            f"{name}: {before - after:,} of {before:,} reads are no closer than chance to their "
            "clusters: check that each label stands beside its own read"
        )
    return kept, before - after


def _sampled_distances(clusters: list[Cluster]) -> tuple[np.ndarray, np.ndarray]:
    """From sampled reads to another member of their cluster, and to a read of another cluster."""
    rng = np.random.default_rng(0)
    ordered = sorted(clusters, key=lambda cluster: sha256(cluster[1][0].encode()).digest())
    groups = [
        [reference, *reads] if reference else reads
        for reference, reads in ordered[: 10 * _SAMPLED_PAIRS]
    ]
    usable = [i for i, members in enumerate(groups) if len(members) > 1]
    mates, chance = [], []
    pairs_each = _SAMPLED_PAIRS // max(len(usable), 1) + 1
    for i in usable[:_SAMPLED_PAIRS] if len(groups) > 1 else []:
        members = [groups[i][place] for place in rng.permutation(len(groups[i]))[: 2 * pairs_each]]
        for read, mate in zip(members[::2], members[1::2], strict=False):
            other = groups[(i + rng.integers(1, len(groups))) % len(groups)]
            mates.append(strand_distance(read, mate))
            chance.append(strand_distance(read, other[rng.integers(len(other))]))
    return np.array(mates), np.array(chance)


def _are_closer(mates: np.ndarray, chance: np.ndarray) -> bool:
    """The Mann-Whitney test: how often a pair of mates is nearer than a pair by chance."""
    share_nearer = np.mean(np.sign(chance[:, None] - mates) + 1) / 2
    standard_error = sqrt(1 / (6 * len(mates)))
    margin = np.clip(_STANDARD_DEVIATIONS * standard_error, _LEAST_MARGIN, _MOST_MARGIN)
    return bool(share_nearer > 0.5 + margin)


def _near_centre(reads: list[str], limit: float) -> list[str]:
    """The reads within the limit of the most central one. None, if no two belong together."""
    if len(reads) == 1:
        return reads
    candidates = reads[:: len(reads) // _CENTRE_CANDIDATES + 1]
    centre = min(candidates, key=lambda a: sum(distance(a, b) for b in candidates))
    near = [read for read in reads if distance(centre, read, score_cutoff=int(limit)) < limit]
    return near if len(near) > 1 else []
