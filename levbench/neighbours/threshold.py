"""How many edits may lie between two reads of one oligo."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from levbench.neighbours.clustering import Clustering
from levbench.sequences import Sequences

_SAMPLE = 100
_NEIGHBOURS = 1000


def threshold_between(near: np.ndarray, far: np.ndarray) -> float:
    """From distances between related reads and between unrelated ones.

    Below half the unrelated distance, no read can be near two oligos, so a chimera joins nothing.
    Reads too noisy for that get more, but never so much that unrelated reads come within reach.
    """
    typical, spread = np.median(far), 1.4826 * np.median(np.abs(far - np.median(far)))
    halfway, safe = (typical - 3 * spread) / 2, typical - 6 * max(spread, 1.5)
    near = near[near < safe]
    return float(max(min(max(halfway, 1.6 * np.median(near) if len(near) else 0), safe), 1))


def threshold_for(reads: Sequences, clustering: Clustering) -> float:
    """The same without labels: random pairs are mostly unrelated, and neighbours mostly related."""
    length = np.sort(reads.lengths)[len(reads) // 2]
    usual = np.flatnonzero(np.abs(reads.lengths - length) <= length / 10)
    sample = reads[np.random.default_rng(0).permutation(usual)[:_SAMPLE]]
    either = [
        cdist(sample.tolist(), others.tolist(), scorer=Levenshtein.distance)
        for others in (sample, sample.reverse_complement())
    ]
    far = np.minimum(*either).ravel().astype(float)
    # With few oligos many random pairs are related, so only the top mode counts. Where there is one
    # oligo, the distances are small and trail off, with no such mode.
    high, top = np.quantile(far, [0.9, 0.98])
    one_oligo = top < length / 4 and (top > 1.1 * high or top < length / 20)
    far = np.array([length / 2]) if one_oligo else far[far >= 0.75 * top]
    return threshold_between(clustering.nearest_distances(_NEIGHBOURS), far)
