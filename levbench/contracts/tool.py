"""The contract of a tool: an outside program that the methods are set beside."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from levbench.contracts.plugin import Plugin
from levbench.errors import Skip

if TYPE_CHECKING:
    from levbench.data.dataset import Clusters, Pairs

_QUOTED_OUTPUT = 2000  # characters from the end of what a failed program printed


@dataclass(frozen=True)
class Tuning:
    """All that a tool may choose its settings on. It holds no test data.

    Attributes:
        validation: The validation clusters.
        validation_pairs: Pairs of `validation.sequences`, with their exact distances.
        score: Runs the tool, as it is set at that moment, on validation reads. It returns the
            task's main figure, for which higher is better.
    """

    validation: Clusters
    validation_pairs: Pairs
    score: Callable[[], float]


class Tool(Plugin):
    """A program or library that does a task's job with no embedding, as a rival to the methods.

    Subclass this, give it a `name`, and write `version` and at least one job: `cluster`,
    `cluster_raw`, `consensus`, `search`, `compare_pairs`, `compare_all` or `all_distances`. The
    tool is then a row of every task that takes that job. Typed fields with defaults are its
    parameters. A tool uses one thread.

    Attributes:
        name: What selectors call it.
        program_seconds: How long the programs started by `execute` have run. If a job starts any,
            only they are timed, and not the writing and parsing of their files.
        peak_megabytes: Set this in a job if the program reports its own peak memory.
        query_seconds: Set this in `search` if the program reports how long the queries alone took.
            Starting it and loading its index then count once, as build time.
        consensus_of_label: Set this in `cluster` and `cluster_raw` if the program also writes each
            cluster's oligo. Otherwise the harness takes the consensus of the tool's clusters.
    """

    program_seconds: float = 0.0
    peak_megabytes: float | None = None
    query_seconds: float | None = None
    consensus_of_label: Mapping[Any, str] | None = None

    def version(self) -> str:
        """The version of the program, which goes into the record and its key.

        Raise `levbench.Skip` if it is not installed. `execute` does that by itself.
        """
        raise NotImplementedError(f"{self.name} must define version(self)")

    def tune(self, tuning: Tuning) -> None:
        """Choose the parameters that the user left open, by setting them on self.

        This is optional. The record and the report show every parameter that it changes.
        Each job, and each simulated pool, is tuned for on a copy of the tool as the user set it.
        """

    def cluster(self, reads: list[str]) -> np.ndarray:
        """A label for each read, equal for the reads of one cluster. All are on one strand."""
        raise NotImplementedError

    def cluster_raw(self, reads: list[str]) -> np.ndarray:
        """As `cluster`, for reads on either strand that may have adapters, be cut short or be junk.

        A tool that defines this is also scored on the simulated hard pools.
        """
        raise NotImplementedError

    def consensus(self, clusters: list[list[str]], length: int | None) -> list[str]:
        """The oligo behind each list of reads. All are on one strand.

        `length` is that of every oligo, or None where the tool is not told it.
        """
        raise NotImplementedError

    def search_settings(self) -> list[dict[str, Any]]:
        """Values of its parameters that trade speed for recall, fastest first. This is optional.

        The search task prepares a copy of the tool for each, tries it on validation reads, and
        draws the best as a curve. It calls `tune` first, anew for each pool and error rate.
        """
        return [{}]

    def prepare(self, references: list[str]) -> None:
        """Index the references for the `search` that follows. This is optional."""

    def search(
        self, queries: list[str], references: list[str], k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's k best references, as two arrays of len(queries) by k.

        The first has their numbers, filled out with -1. The second has their distances, or any
        other score for which lower is better, by which they are put in order.
        """
        raise NotImplementedError

    def compare_pairs(self, a: list[str], b: list[str]) -> np.ndarray:
        """The edit distance between each `a[i]` and `b[i]`."""
        raise NotImplementedError

    def compare_all(self, a: list[str], b: list[str]) -> np.ndarray:
        """The edit distance between every two, as an array of len(a) by len(b)."""
        raise NotImplementedError

    def all_distances(self, a: list[str], b: list[str]) -> np.ndarray:
        """The exact edit distance between every two, as an array of len(a) by len(b).

        Unlike `compare_all`, it may not give up on far pairs, and `tune` is not called for it.
        """
        raise NotImplementedError

    def notes(self) -> str:
        """A sentence that a reader of the results should know about this row, if there is one."""
        return ""

    def execute(
        self, *command: object, folder: str | Path | None = None, check: bool = True
    ) -> str:
        """Run a program, with no shell, and return all that it printed.

        Args:
            command: The program's name, then each of its arguments.
            folder: Where to run it.
            check: Whether a status other than 0 is an error.

        Raises:
            Skip: If the program is not installed.
        """
        program, *arguments = map(str, command)
        if not (path := which(program)):
            raise Skip(f"{program} is not installed")
        start = perf_counter()
        ended = subprocess.run(
            [Path(path).absolute(), *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self.program_seconds += perf_counter() - start
        if check and ended.returncode:
            said = ended.stdout[-_QUOTED_OUTPUT:]
            raise RuntimeError(f"{program} ended with status {ended.returncode}: {said}")
        return ended.stdout

    @classmethod
    def does(cls, job: str) -> bool:
        """Whether this tool defines the job of that name, such as "cluster"."""
        return getattr(cls, job, None) is not getattr(Tool, job, None)
