"""`levbench cluster`: unlabelled reads in, a table of clusters out."""

import io
import sys
from functools import partial
from pathlib import Path

import numpy as np

from levbench.cli.reads import naming_long_reads
from levbench.contracts.plugin import create
from levbench.io.files import replacing
from levbench.io.reads import read_reads
from levbench.model import load_model
from levbench.reads.unlabelled import cluster_reads
from levbench.registry import Registry
from levbench.selector import Selector


def cluster_file(
    path: Path,
    out: Path,
    *,
    model: Path | None,
    index: str | None,
    plugins: list[Path],
    threshold: int | None,
    threads: int,
    sequences: bool,
) -> None:
    method = load_model(model, plugins=plugins).method if model else None
    selector = Selector.parse(index or ("auto" if model else "inverted-lists"))
    new_index = partial(
        create, Registry(plugins).find("index", selector.name).load(), selector.params
    )
    names, reads = read_reads(path)
    with naming_long_reads(path, names, reads):
        labels, limit = cluster_reads(reads, method, new_index, threshold, threads)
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
