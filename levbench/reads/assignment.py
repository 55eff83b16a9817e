"""One run of `assign`, over any number of reads: its columns, and the counts that it keeps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from levbench.io.inputs import rereadable
from levbench.io.layouts import read_design, stream_reads
from levbench.io.reads import Reads
from levbench.reads.assign import Assigner
from levbench.reads.strands import STRAND_SIGNS
from levbench.reads.summary import AssignmentTotals, Summary, assignment_summary
from levbench.sequences import Sequences

_BASES_AT_ONCE = 16_000_000


def design_in(path: Path) -> tuple[list[str], Sequences]:
    """A file's references, each with a name of its own.

    One that has no name gets its number, from 1. One that shares its name gets `NAME#NUMBER`.
    """
    with rereadable(path) as file:
        design = read_design(file)
    names = [name or str(number) for number, name in enumerate(design.names, 1)]
    uses = Counter(names)
    names = [f"{name}#{i}" if uses[name] > 1 else name for i, name in enumerate(names, 1)]
    return names, design.sequences


class Assignment:
    """Assigns reads as they come, so that memory does not grow with their number.

    Args:
        names: What each reference is called.
        references: Their sequences.
        threads: How many threads to use.

    Attributes:
        coverage: How many reads each reference has got so far.
        first_copy: For each reference, the first with its sequence, which gets their reads.
    """

    def __init__(self, names: Sequence[Any], references: Sequences, threads: int = 1) -> None:
        self._references, self._threads = references, threads
        self._names = np.fromiter(names, object, len(names))
        self._assigner: Assigner | None = None
        self._totals = AssignmentTotals()
        self.coverage = np.zeros(len(references), np.int64)
        self.first_copy = np.arange(len(references))

    @property
    def is_repeat(self) -> np.ndarray:
        """Whether each reference has the sequence of an earlier one."""
        return self.first_copy != np.arange(len(self.first_copy))

    def add(self, reads: Sequences) -> dict[str, np.ndarray]:
        """The columns `reference`, `strand` and `distance`, with None for a read that has none.

        The first reads that are added show what the pool is like.
        """
        if not self._assigner:
            self._assigner = Assigner(self._references, reads, self._threads)
            self.first_copy = self._assigner.first_copy
        matches = self._assigner.matches(reads)
        is_assigned = matches["reference"] >= 0
        np.add.at(self.coverage, matches["reference"][is_assigned], 1)
        self._totals.add(matches, reads.lengths)
        columns = {
            "reference": self._names[matches["reference"].clip(0)],
            "strand": np.take(STRAND_SIGNS, matches["turned"]),
            "distance": matches["distance"],
        }
        missing = np.array(None)
        return {name: np.where(is_assigned, cells, missing) for name, cells in columns.items()}

    def summary(self) -> Summary:
        """What has been found so far."""
        return assignment_summary(self._totals, self.coverage, self.is_repeat)


def large_batches(paths: list[Path]) -> Iterator[Reads]:
    """The reads of some files, in batches that are large enough to show what the pool is like."""
    rest = stream_reads(paths, qualities=False)

    def up_to_the_limit(first: Reads) -> Iterator[Reads]:
        bases = 0
        for batch in chain([first], rest):
            yield batch
            if (bases := bases + len(batch.sequences.codes) + len(batch)) >= _BASES_AT_ONCE:
                return

    return (Reads.concatenate(up_to_the_limit(first)) for first in rest)
