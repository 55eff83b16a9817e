"""`levbench assign`: raw reads and a design in, each read's reference and the coverage out."""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from levbench.cli.progress import Progress
from levbench.io.locate import locate
from levbench.io.outputs import check_outputs, writing
from levbench.io.tables import as_text, cells_of, write_table
from levbench.reads.assignment import Assignment, design_in, large_batches


def assign_files(
    paths: list[Path], references: Path, out: Path, *, coverage: Path | None, threads: int
) -> None:
    """Write a row for each read, a batch at a time, and print a summary."""
    located = locate(paths, references)
    assert located.references
    check_outputs({"--out": out} | ({"--coverage": coverage} if coverage else {}), located.paths)
    names, sequences = design_in(located.references)
    names = list(map(as_text, names))
    assignment = Assignment(names, sequences, threads)

    with Progress() as progress, progress.noting_compilation(), writing(out) as file:
        batches = progress.counting("assigning", large_batches(located.reads))
        for number, reads in enumerate(batches):
            columns: dict[str, Iterable[object]] = {"read": map(as_text, reads.names)}
            columns |= {
                name: cells_of(each) for name, each in assignment.add(reads.sequences).items()
            }
            progress.clear()
            write_table(file, columns, header=number == 0)
    if coverage:
        with writing(coverage) as file:
            write_table(file, _coverage_table(names, assignment))
    print(assignment.summary(), file=sys.stderr)


def _coverage_table(names: list[str], assignment: Assignment) -> dict[str, Iterable[object]]:
    table: dict[str, Iterable[object]] = {
        "reference": names,
        "reads": cells_of(assignment.coverage),
    }
    if assignment.is_repeat.any():
        first_names = np.array(names, object)[assignment.first_copy]
        table["same_as"] = np.where(assignment.is_repeat, first_names, "")
    return table
