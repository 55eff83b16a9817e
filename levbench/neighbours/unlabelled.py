"""Clustering reads of which nothing is known: the reads choose the hashes and the threshold."""

from math import log

import numpy as np

from levbench.method import Method
from levbench.neighbours.clustering import Clustering, Threshold
from levbench.neighbours.threshold import threshold_for
from levbench.registry import Registry
from levbench.sequences import Sequences

# The distance to a near neighbour, as a share of the length.
_NOISY, _UNRELATED = 0.07, 0.3


def cluster_reads(
    reads: Sequences, method: Method | None, edits: int | None, threads: int
) -> tuple[np.ndarray, Threshold]:
    """Each read's cluster, on either strand, and the threshold that was used."""
    clustering = Clustering(
        reads,
        method or _hashes(reads),
        both_strands=True,
        threads=threads,
        lists=None if method else True,
    )
    near = clustering.nearest_distances()
    noise = np.quantile(near, 0.1) / clustering.length if len(near) else 0
    if not method and _NOISY < noise < _UNRELATED:
        clustering.method = _hashes(reads, noisy=True)
    threshold = threshold_for(clustering, near) if edits is None else Threshold(edits, edits)
    return clustering.labels(threshold), threshold


def _hashes(reads: Sequences, noisy: bool = False) -> Method:
    """Of k-mers long enough that a pool of this size seldom shares one by chance."""
    k = int(np.clip(round(log(len(reads), 4)) + 2, 8, 16))
    return Registry().find("binned-minhash").load()(k=k - noisy, bins=64 if noisy else 32)
