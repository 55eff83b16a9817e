"""`levbench.cluster` and `levbench.assign`: the two commands, for Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from levbench.errors import UserError
from levbench.io.layouts import read_reads
from levbench.io.locate import locate, paths_in
from levbench.io.reads import Reads
from levbench.reads.assignment import Assignment, design_in, large_batches
from levbench.reads.clustering import Clustered, Progress, cluster_reads
from levbench.reads.spans import Spans
from levbench.reads.summary import Summary, clustering_summary, edits_to_centres
from levbench.sequences import Sequences

if TYPE_CHECKING:
    from pandas import DataFrame

    from levbench.model import Model

Given = str | Path | Iterable[str] | Iterable[Path] | Mapping[Any, str]

_ONLY_IN_A_PATH = set("./*")


class Clustering:
    """What `levbench.cluster` found. Clusters are numbered from 0, in order of first appearance.

    Attributes:
        names: Each read's name in its file, its key in a dict, or its position in a list.
        labels: Each read's cluster, as an array.
    """

    def __init__(
        self,
        names: Sequence[Any],
        clustered: Clustered,
        threads: int = 1,
        progress: Progress = lambda step, share: None,
    ) -> None:
        self.names, self.labels = names, clustered.labels
        self._clustered, self._threads, self._progress = clustered, threads, progress

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of reads in each cluster."""
        return np.bincount(self.labels)

    @cached_property
    def consensus(self) -> list[str]:
        """Each cluster's most likely oligo, without adapters. It is worked out on first use."""
        return list(self.packed_consensus)

    @property
    def turned(self) -> np.ndarray:
        """Whether each read is on the opposite strand to its cluster's consensus."""
        return self._clustered.reads.turned

    @cached_property
    def distances(self) -> np.ndarray:
        """The edits from each read, trimmed and turned, to its cluster's consensus."""
        return edits_to_centres(self._clustered.reads, self.labels, Spans.of(self.packed_consensus))

    @cached_property
    def summary(self) -> Summary:
        """What was trimmed, the error rate, the clusters' sizes and any warnings. Print it."""
        return clustering_summary(self._clustered, self.sizes)

    @cached_property
    def packed_consensus(self) -> Sequences:
        """The consensus as `Sequences`, which take less memory than strings."""
        from levbench.reads.consensus import polish

        reads, centres = self._clustered.reads, self._clustered.centres
        progress = partial(self._progress, "finding the consensus")
        return polish(reads, self.labels, centres, threads=self._threads, progress=progress)

    def __repr__(self) -> str:
        return f"<{len(self.labels):,} reads in {len(self.sizes):,} clusters>"


def cluster(
    reads: Given, *, threshold: int | None = None, model: Model | None = None, jobs: int = 1
) -> Clustering:
    """Group raw reads by the oligo that they came from, as `levbench cluster` does.

        result = levbench.cluster("run/fastq_pass")
        result.consensus[result.labels[0]]      # the first read's oligo
        print(result.summary)

    Args:
        reads: A list of sequences, a dict of them by name, or the paths of files or folders. They
            may have adapters, and lie on either strand.
        threshold: Reads join a cluster within this many edits. By default the evidence decides.
        model: From `load_model`, to find neighbours with in place of shared k-mers.
        jobs: How many threads to use. It does not change the result.

    Raises:
        UserError: There are no reads, one is not DNA, a file cannot be read or a number is amiss.
    """
    _check_whole("jobs", jobs, least=1)
    if threshold is not None:
        _check_whole("threshold", threshold, least=0)
    found = _paths_or_reads(reads, "reads")
    if not isinstance(found, Reads):
        found = read_reads(found, qualities=False)
    method = model.method if model else None
    threshold = None if threshold is None else int(threshold)
    clustered = cluster_reads(found.sequences, threshold=threshold, method=method, threads=jobs)
    return Clustering(found.names, clustered, jobs)


def assign(reads: Given, references: Given, *, jobs: int = 1) -> DataFrame:
    """Find the designed oligo that each raw read came from, as `levbench assign` does.

        table = levbench.assign("reads.fastq.gz", "oligos.fasta")
        table.reference.value_counts()          # the coverage
        print(table.attrs["summary"])

    Args:
        reads: A list of sequences, a dict of them by name, or the paths of files or folders. They
            may have adapters, and lie on either strand.
        references: The designed oligos: a list, a dict by name, or the path of one file.
        jobs: How many threads to use. It does not change the result.

    Returns:
        A row for each read, in order. `read` and `reference` are names in a file, keys in a dict,
        or positions in a list, from 0. `strand` is "+" or "-", and `distance` is the edits in the
        part where the two overlap. The last three are missing for a read with no reference.

    Raises:
        UserError: Either is empty or holds something that is not DNA, or a file cannot be read.
    """
    import pandas as pd

    _check_whole("jobs", jobs, least=1)
    given, design = _paths_or_reads(reads, "reads"), _paths_or_reads(references, "references")
    if isinstance(design, Reads):
        if not design.sequences.lengths.all():
            raise UserError("one of the references is empty: remove it")
        assignment, design_path = Assignment(design.names, design.sequences, jobs), None
    elif len(design) == 1 and design[0].exists() and not design[0].is_dir():
        assignment, design_path = Assignment(*design_in(design[0]), jobs), design[0]
    else:
        raise UserError(f"{design[0]}: give the references as one file that exists")

    if isinstance(given, Reads):
        batches: Iterable[Reads] = [given]
    else:
        batches = large_batches(locate(given, design_path).reads)
    parts = (
        pd.DataFrame({"read": list(batch.names)} | assignment.add(batch.sequences), dtype=object)
        for batch in batches
    )
    table = pd.concat(parts, ignore_index=True).astype({"distance": "Int64"})
    table.attrs["summary"] = str(assignment.summary())
    return table


def _paths_or_reads(given: Given, what: str) -> list[Path] | Reads:
    """One string is a path. So are those of a list, if the first could not be a sequence."""
    if isinstance(given, str | os.PathLike):
        return paths_in(os.fspath(given))
    names = list(given) if isinstance(given, Mapping) else None
    items: Any = given.values() if isinstance(given, Mapping) else given
    items = items if isinstance(items, Sequences) else list(items)
    if not len(items):
        raise UserError(f"there are no {what}: give at least one")
    if isinstance(items, list):
        if not all(isinstance(item, str | os.PathLike) for item in items):
            raise UserError(f"the {what} must all be strings of bases, or all be paths")
        has_path = any(isinstance(item, os.PathLike) for item in items)
        if has_path or (not names and (_ONLY_IN_A_PATH & set(items[0]) or _is_named(items[0]))):
            return paths_in(items)
    return Reads(names or range(len(items)), Sequences.of(items))  # type: ignore[arg-type]


def _is_named(text: str) -> bool:
    """Whether a file or folder has this name, which is not made of bases."""
    return bool(text.upper().strip("ACGTUN")) and os.path.exists(text)  # noqa: PTH110


def _check_whole(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UserError(f"{name} must be a whole number of {least} or more, not {value!r}")
