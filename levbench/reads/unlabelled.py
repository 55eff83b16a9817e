"""Clustering reads of which nothing is known: the reads choose the hashes and the threshold."""

from collections.abc import Callable
from importlib.metadata import entry_points

import numpy as np

from levbench.contracts.index import Index
from levbench.contracts.method import Method
from levbench.reads.clustering import Clustering, Threshold
from levbench.reads.threshold import threshold_for
from levbench.sequences import Sequences

# The distance to a near neighbour, as a share of the length.
_NOISY, _UNRELATED = 0.07, 0.3


def cluster_reads(
    reads: Sequences,
    method: Method | None,
    new_index: Callable[[], Index],
    edits: int | None,
    threads: int,
) -> tuple[np.ndarray, Threshold]:
    """Each read's cluster, on either strand, and the threshold that was used."""
    clustering = Clustering(
        reads, method or _default_method(reads), new_index, both_strands=True, threads=threads
    )
    near = clustering.nearest_distances()
    noise = np.quantile(near, 0.1) / clustering.length if len(near) else 0
    if not method and _NOISY < noise < _UNRELATED:
        clustering.method = _default_method(reads, noisy=True)
    threshold = threshold_for(clustering, near) if edits is None else Threshold(edits, edits)
    return clustering.labels(threshold), threshold


def _default_method(reads: Sequences, noisy: bool = False) -> Method:
    """The harness has no method of its own, so an installed package offers one."""
    [offer] = entry_points(group="levbench.defaults", name="clustering-method")
    return offer.load()(len(reads), noisy)
