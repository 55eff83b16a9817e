"""`levbench cluster`: unlabelled reads in, a table of clusters out."""

import io
import sys
from math import log
from pathlib import Path

import numpy as np

from levbench.data.read import read_reads
from levbench.files import replacing
from levbench.method import Method
from levbench.model import load_model
from levbench.neighbours.clustering import Clustering, Threshold
from levbench.neighbours.threshold import threshold_for
from levbench.registry import Registry
from levbench.sequences import Sequences

# The distance to a near neighbour, as a share of the length.
_NOISY, _UNRELATED = 0.07, 0.3


def cluster_file(
    path: Path,
    out: Path,
    *,
    model: Path | None,
    plugins: list[Path],
    threshold: int | None,
    threads: int,
) -> None:
    method = load_model(model, plugins=plugins).method if model else None
    names, reads = read_reads(path)
    clustering = Clustering(
        reads,
        method or untrained(reads),
        both_strands=True,
        threads=threads,
        lists=None if model else True,
    )
    near = clustering.nearest_distances()
    if not model and len(near) and _NOISY < np.quantile(near, 0.1) / clustering.length < _UNRELATED:
        clustering.method = untrained(reads, noisy=True)
    limit = (
        threshold_for(clustering, near) if threshold is None else Threshold(threshold, threshold)
    )
    labels = clustering.labels(limit)
    with replacing(out) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        text.write("read\tcluster\n")
        text.writelines(map("{}\t{}\n".format, names, labels.tolist()))
        text.detach()
    print(
        f"{len(reads):,} reads in {labels.max() + 1:,} clusters, "
        f"{(np.bincount(labels) == 1).sum():,} of one read, at a threshold of {int(limit.link)} "
        f"edits: {out}",
        file=sys.stderr,
    )


def untrained(reads: Sequences, noisy: bool = False) -> Method:
    """Hashes of k-mers long enough that a pool of this size seldom shares one by chance."""
    k = int(np.clip(round(log(len(reads), 4)) + 2, 8, 16))
    return Registry().find("binned-minhash").load()(k=k - noisy, bins=64 if noisy else 32)
