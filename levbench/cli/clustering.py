"""`levbench cluster`: raw reads in, a table of clusters and their oligos out."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from levbench.cli.progress import Progress
from levbench.cli.reads import model_for, naming_long_reads
from levbench.io.layouts import stream_reads
from levbench.io.locate import locate
from levbench.io.outputs import check_outputs, writing
from levbench.io.reads import Reads
from levbench.io.tables import as_text, cells_of, write_table
from levbench.reads.api import Clustering
from levbench.reads.clustering import cluster_reads
from levbench.reads.strands import STRAND_SIGNS
from levbench.sequences import Sequences


def cluster_files(
    paths: list[Path],
    out: Path,
    *,
    consensus: Path | None,
    details: bool,
    sequences: bool,
    threshold: int | None,
    model: Path | None,
    index: str | None,
    plugins: list[Path],
    threads: int,
) -> None:
    """Write each read's name and cluster, in the order of the input, and print a summary."""
    outputs = {"--out": out} | ({"--consensus": consensus} if consensus else {})
    check_outputs(outputs, [*locate(paths).paths, *filter(None, [model]), *plugins])
    method = model_for(outputs, model, plugins).method if model else None
    new_index = _index_maker(index, plugins) if index else None

    with Progress() as progress, progress.noting_compilation():
        batches = progress.counting("reading", stream_reads(paths, qualities=False))
        reads = Reads.concatenate(batches)
        with naming_long_reads(reads):
            clustered = cluster_reads(
                reads.sequences,
                threshold=threshold,
                method=method,
                new_index=new_index,
                threads=threads,
                progress=progress,
            )
        result = Clustering(reads.names, clustered, threads, progress)
        columns: dict[str, Iterable[object]] = {
            "read": map(as_text, reads.names),
            "cluster": cells_of(result.labels),
        }
        if details:
            columns["strand"] = (STRAND_SIGNS[each] for each in cells_of(result.turned))
            columns["distance"] = cells_of(result.distances)
        if sequences:
            columns["sequence"] = reads.sequences
        records = _fasta_records(result.packed_consensus, result.sizes) if consensus else ()

    with writing(out) as file:
        write_table(file, columns)
    if consensus:
        with writing(consensus) as file:
            file.writelines(records)
    print(result.summary, file=sys.stderr)


def _fasta_records(oligos: Sequences, sizes: np.ndarray) -> Iterator[bytes]:
    for label, (oligo, size) in enumerate(zip(oligos, cells_of(sizes), strict=True)):
        yield f">{label} size={size}\n{oligo}\n".encode()


def _index_maker(index: str, plugins: list[Path]) -> Callable[[], Any]:
    from levbench.contracts.plugin import create
    from levbench.registry import Registry
    from levbench.selector import Selector

    selector = Selector.parse(index)
    maker = partial(create, Registry(plugins).find("index", selector.name).load(), selector.params)
    maker()  # so that a bad parameter is refused before any work
    return maker
