"""Clustering reads of which nothing is known: the reads choose the method and the threshold."""

from collections.abc import Callable
from importlib.metadata import entry_points

import numpy as np

from levbench.contracts.index import Index
from levbench.contracts.method import Method
from levbench.reads.clustering import Clustering, Threshold
from levbench.reads.threshold import close_neighbour_distance, threshold_for
from levbench.sequences import Sequences

# Reads are noisy if the distance to a close neighbour lies between these shares of their length.
# Beyond the upper one the neighbours are unrelated, and say nothing about noise.
_NOISY_FROM, _UNRELATED_FROM = 0.07, 0.3


def cluster_reads(
    reads: Sequences,
    method: Method | None,
    new_index: Callable[[], Index],
    edits: int | None,
    threads: int,
) -> tuple[np.ndarray, Threshold]:
    """Cluster reads that may lie on either strand.

    Args:
        reads: The reads to cluster.
        method: The fitted method that proposes neighbours, or None for one that suits the reads.
        new_index: Makes an empty index for the method's vectors.
        edits: The threshold, or None to estimate it from the reads.
        threads: How many threads to use.

    Returns:
        Each read's cluster, numbered in order of first appearance, and the threshold used.
    """
    clustering = Clustering(
        reads, method or _default_method(reads), new_index, both_strands=True, threads=threads
    )
    neighbour_distances = clustering.nearest_distances()
    if not method and _are_noisy(neighbour_distances, clustering.distinct.usual_length):
        clustering.method = _default_method(reads, noisy=True)
    if edits is None:
        threshold = threshold_for(clustering.distinct, neighbour_distances)
    else:
        threshold = Threshold(link=edits, adopt=edits)
    return clustering.labels(threshold), threshold


def _are_noisy(neighbour_distances: np.ndarray, length: int) -> bool:
    if not len(neighbour_distances):
        return False
    return _NOISY_FROM < close_neighbour_distance(neighbour_distances) / length < _UNRELATED_FROM


def _default_method(reads: Sequences, noisy: bool = False) -> Method:
    """The harness has no method of its own, so an installed package offers one."""
    [offer] = entry_points(group="levbench.defaults", name="clustering-method")
    return offer.load()(len(reads), noisy)
