"""`levbench cluster`: unlabelled reads in, a table of clusters out."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from levbench.cli.reads import check_files, model_for, naming_long_reads
from levbench.contracts.plugin import create
from levbench.io.layouts import read_reads
from levbench.io.outputs import writing
from levbench.io.tables import as_text, write_table
from levbench.reads.unlabelled import cluster_reads
from levbench.registry import Registry
from levbench.selector import Selector


def cluster_files(
    paths: list[Path],
    out: Path,
    *,
    model: Path | None,
    index: str | None,
    plugins: list[Path],
    threshold: int | None,
    threads: int,
    sequences: bool,
) -> None:
    """Write each read's name and cluster, in the order of the input."""
    check_files(out, paths, [model, *plugins])
    method = model_for(out, model, plugins).method if model else None
    selector = Selector.parse(index or ("auto" if model else "inverted-lists"))
    index_class = Registry(plugins).find("index", selector.name).load()
    new_index = partial(create, index_class, selector.params)
    reads = replace(read_reads(paths), qualities=None)  # which would only take up memory
    with naming_long_reads(reads):
        labels, limit = cluster_reads(reads.sequences, method, new_index, threshold, threads)

    columns: dict[str, Iterable[object]] = {
        "read": map(as_text, reads.names),
        "cluster": labels.tolist(),
    }
    if sequences:
        columns["sequence"] = reads.sequences
    with writing(out) as file:
        write_table(file, columns)
    print(
        f"{len(reads):,} reads in {labels.max() + 1:,} clusters, "
        f"{(np.bincount(labels) == 1).sum():,} of one read, at a threshold of {int(limit.link)} "
        f"edits: {out}",
        file=sys.stderr,
    )
