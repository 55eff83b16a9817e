"""`levbench cluster`: unlabelled reads in, a table of clusters out."""

import io
import sys
from pathlib import Path

import numpy as np

from levbench.cli.reads import naming_long_reads
from levbench.indexes.auto import Auto
from levbench.indexes.inverted_lists import InvertedLists
from levbench.io.files import replacing
from levbench.io.reads import read_reads
from levbench.model import load_model
from levbench.reads.unlabelled import cluster_reads


def cluster_file(
    path: Path,
    out: Path,
    *,
    model: Path | None,
    plugins: list[Path],
    threshold: int | None,
    threads: int,
    sequences: bool,
) -> None:
    method = load_model(model, plugins=plugins).method if model else None
    names, reads = read_reads(path)
    with naming_long_reads(path, names, reads):
        labels, limit = cluster_reads(
            reads, method, Auto if model else InvertedLists, threshold, threads
        )
    columns = {"read": names, "cluster": labels.tolist()} | (
        {"sequence": reads} if sequences else {}
    )
    with replacing(out) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        line = "\t".join(["{}"] * len(columns)) + "\n"
        text.write(line.format(*columns))
        text.writelines(map(line.format, *columns.values()))
        text.detach()
    print(
        f"{len(reads):,} reads in {labels.max() + 1:,} clusters, "
        f"{(np.bincount(labels) == 1).sum():,} of one read, at a threshold of {int(limit.link)} "
        f"edits: {out}",
        file=sys.stderr,
    )
