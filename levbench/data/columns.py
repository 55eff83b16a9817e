"""What a table says beside its sequences: labels, splits and distances, checked line by line."""

from collections.abc import Iterable
from math import nan
from unicodedata import normalize

from levbench.data.labels import NO_LABEL
from levbench.data.pairs import exact_distances
from levbench.data.shares import split_named
from levbench.io.reads import packed_lines
from levbench.io.tables import Table
from levbench.sequences import Sequences


class Columns:
    """A table's sequences, in order. A row of a table of pairs gives two, one after the other."""

    def __init__(self, table: Table) -> None:
        lines, _ = table.sequences(beside="split")
        self.table = table
        self.line_numbers = [number for number, _ in lines]
        self.sequences = packed_lines(table.file, lines).tolist()

    def cells(self, column: str) -> list[str]:
        """The cell beside each sequence, which is "" if there is no such column."""
        return self.table.sequences(beside=column)[1]

    def labelled_by(self, column: str) -> list[tuple[int, str]]:
        """The index and label of each sequence that has one. Labels are text, so 007 is not 7."""
        cells = enumerate(self.cells(column))
        return [(i, normalize("NFKC", cell)) for i, cell in cells if cell.lower() not in NO_LABEL]

    def splits(self, rows: Iterable[int]) -> dict[int, str] | None:
        """The split of the sequence at each of these indices, or None with no `split` column."""
        if "split" not in self.table.columns:
            return None
        cells, file = self.cells("split"), self.table.file
        return {i: split_named(cells[i], f"{file}, line {self.line_numbers[i]}") for i in rows}

    def refuse_two_splits(
        self, splits: dict[int, str], keys: Iterable[tuple[int, str]], what: str
    ) -> None:
        """Raise a `UserError` if rows with one key, such as a cluster's name, differ in split."""
        first_row: dict[str, int] = {}
        for row, key in keys:
            first = first_row.setdefault(key, row)
            if key and splits[first] != splits[row]:
                raise self.table.file.error(
                    self.line_numbers[row],
                    f"a {what} is in two splits, {splits[row]} here and {splits[first]} on line "
                    f"{self.line_numbers[first]}: keep each {what} in one",
                )

    def checked_pairs(self) -> list[tuple[str, str]]:
        """The pairs of a table of pairs, once every distance that it states is seen to be exact."""
        left, right = self.sequences[::2], self.sequences[1::2]
        if "distance" in self.table.columns:
            exact = exact_distances(Sequences.of(left), Sequences.of(right)).tolist()
            rows = zip(self.line_numbers[::2], self.cells("distance")[::2], exact, strict=True)
            for number, stated, distance in rows:
                if stated and _as_number(stated) != distance:
                    raise self.table.file.error(
                        number,
                        f"the distance is given as {stated}, but the Levenshtein distance is "
                        f"{distance} edits: correct it, or remove the column if it is normalised "
                        "or another measure",
                    )
        return list(zip(left, right, strict=True))


def _as_number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return nan  # which equals no distance
