"""How many edits may lie between two reads of one oligo.

Two reads are related if they come from the same oligo, and unrelated otherwise.
"""

from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from levbench.reads.clustering import Threshold
from levbench.reads.distinct import DistinctReads
from levbench.sequences import reverse_complement

# From the distances to a threshold. A sigma is a standard deviation of the unrelated distances.
_SIGMA_PER_MAD = 1.4826  # of a normal distribution, per median absolute deviation
_LOW_SIGMAS = 3  # few unrelated pairs are further than this below their median
_SAFE_SIGMAS = 6  # next to none are further than this below it, even among millions
_LEAST_SIGMA = 1.5  # edits: distances are whole numbers, so a small spread can measure as 0
_SAFE_DIVISOR = 5  # a fifth of the unrelated distance is allowed, however wide the spread
_NOISE_MARGIN = 1.6  # times the median related distance, which covers most related pairs
_LINK_MARGIN = 0.75  # of halfway: one chance link between overlapping oligos merges two clusters
_ADOPT_MARGIN = 1.5  # an adoption merges no clusters, so it may reach further than a link

# Sampling random pairs.
_SAMPLED_READS = 160  # which make up to 12,720 pairs
_SHORTEST, _LONGEST = 0.5, 4  # times the usual length: fragments and concatemers are left out
_LIKE_LENGTH = 0.8  # shorter over longer: below this, a distance mostly measures the lengths

# Finding the unrelated pairs among them, as a narrow mode. Widths are shares of a mode's centre.
_LOWEST_MODE = 6.0  # edits: a mode below this is one of related reads
_CORE_WIDTH, _MODE_WIDTH, _SURROUNDINGS_WIDTH = 0.2, 0.3, 0.5
_NARROW_SHARE = 0.75  # of the pairs in its surroundings, that a narrow mode has in its core
_LEAST_SHARE, _LEAST_PAIRS = 0.02, 20  # a core with less than either may be chance
_MODE_SPACING = 1.5  # times a mode's centre, where the search for the next one starts
_CLOSE_QUANTILE = 0.1  # low, since many reads may have no relative in the sample
_CLEARLY_NEARER = 0.4  # of a mode's centre: neighbours that are nearer do not belong to the mode


def threshold_between(near: np.ndarray, far: np.ndarray) -> Threshold:
    """A threshold that joins related reads and keeps unrelated ones apart.

    No read can be less than halfway to each of two unrelated oligos, so links that stay below
    halfway cannot join two clusters through a chimera. Reads that are too noisy for this are
    allowed more edits, but never so many that unrelated reads come within reach.

    Args:
        near: Distances between related reads. Any unrelated ones among them are ignored.
        far: Distances between unrelated reads.
    """
    unrelated = np.median(far)
    sigma = _SIGMA_PER_MAD * np.median(np.abs(far - unrelated))
    halfway = (unrelated - _LOW_SIGMAS * sigma) / 2
    below_all_unrelated = unrelated - _SAFE_SIGMAS * max(sigma, _LEAST_SIGMA)
    safe_limit = max(below_all_unrelated, unrelated / _SAFE_DIVISOR)

    related = near[near < safe_limit]
    needed_for_noise = _NOISE_MARGIN * np.median(related) if len(related) else 0

    wanted_link = max(_LINK_MARGIN * halfway, needed_for_noise)
    wanted_adopt = _ADOPT_MARGIN * max(halfway, needed_for_noise)
    safe_link, safe_adopt = min(wanted_link, safe_limit), min(wanted_adopt, safe_limit)
    link = float(max(safe_link, 1))  # at 0, only identical reads would ever be joined
    return Threshold(link, adopt=max(link, safe_adopt))


def threshold_for(reads: DistinctReads, neighbour_distances: np.ndarray) -> Threshold:
    """A threshold for unlabelled reads: many neighbours are related, and few random pairs are.

    Args:
        reads: The reads to be clustered.
        neighbour_distances: What `Clustering.nearest_distances` gives for them.
    """
    return threshold_between(neighbour_distances, _unrelated_distances(reads, neighbour_distances))


def close_neighbour_distance(neighbour_distances: np.ndarray) -> float:
    """The distance to a neighbour, for a read that has a relative in the sample."""
    return float(np.quantile(neighbour_distances, _CLOSE_QUANTILE))


def _unrelated_distances(reads: DistinctReads, neighbour_distances: np.ndarray) -> np.ndarray:
    """The distances of the nearest kind of unrelated pair, such as oligos that share primers."""
    modes = list(_narrow_modes(_random_distances(reads)))
    if not modes:
        return np.array([reads.usual_length / 2])  # about how far apart random sequences are
    # With few oligos, the lowest mode may be that of related reads. It shows in the neighbours
    # being hardly nearer than the mode, and such a mode is passed over.
    if len(neighbour_distances):
        close = close_neighbour_distance(neighbour_distances)
        for mode in modes:
            if close < _CLEARLY_NEARER * np.median(mode):
                return mode
    return modes[-1]


def _random_distances(reads: DistinctReads) -> np.ndarray:
    """Edits between sampled reads of like length, on the nearer strand, per usual length."""
    is_usable = (reads.relative_length > _SHORTEST) & (reads.relative_length < _LONGEST)
    sample = np.random.default_rng(0).permutation(np.flatnonzero(is_usable))[:_SAMPLED_READS]
    texts, lengths = reads.texts[sample].tolist(), reads.relative_length[sample]
    same_strand = cdist(texts, texts, scorer=Levenshtein.distance)
    other_strand = cdist(texts, list(map(reverse_complement, texts)), scorer=Levenshtein.distance)
    longer, shorter = np.maximum.outer(lengths, lengths), np.minimum.outer(lengths, lengths)
    edits = np.minimum(same_strand, other_strand) / longer
    each_like_pair_once = np.triu(shorter > _LIKE_LENGTH * longer, 1)
    return edits[each_like_pair_once]


def _narrow_modes(distances: np.ndarray) -> Iterator[np.ndarray]:
    """The distances in each narrow peak of their histogram, from the lowest peak up.

    Unrelated reads are all about as far apart, whereas related ones vary with their errors.
    """

    def around(centre: float, width: float) -> np.ndarray:
        return distances[np.abs(distances - centre) <= width * centre]

    lowest_centre = _LOWEST_MODE
    for centre in np.unique(distances.round()):
        core = around(centre, _CORE_WIDTH)
        is_large = len(core) >= max(_LEAST_SHARE * len(distances), _LEAST_PAIRS)
        is_narrow = len(core) >= _NARROW_SHARE * len(around(centre, _SURROUNDINGS_WIDTH))
        if centre >= lowest_centre and is_large and is_narrow:
            yield around(np.median(core), _MODE_WIDTH)
            lowest_centre = _MODE_SPACING * np.median(core)
