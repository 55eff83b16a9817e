"""Tables of sequences: CSV, TSV and xlsx, with any title lines and the columns in any order."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np

from levbench.errors import UserError
from levbench.io.inputs import Input, Line, encoding_of
from levbench.io.reads import bare

TITLE_LINES = 30  # the most that may stand above the first row of sequences
_CELLS_AT_ONCE = 2**16
_DELIMITERS = "\t,;|"

# The names of each kind of column in order of preference, in lower case and letters alone.
_SEQUENCE_NAMES = ("sequence", "seq", "readsequence", "sequences", "dna")
_DOUBTFUL_SEQUENCE_NAMES = ("read", "reads", "oligosequence")  # which may hold something else
_ANY_SEQUENCE_NAMES = (*_SEQUENCE_NAMES, *_DOUBTFUL_SEQUENCE_NAMES)
_COLUMN_NAMES = {
    "cluster": ("cluster", "clusterid", "clustername", "clusterlabel", "label", "group"),
    "name": ("read", "readid", "readname", "name", "oligoname", "sequencename", "id", "oligo"),
    "family": ("family", "familyid", "familyname"),
    "split": ("split",),
    "distance": ("distance", "editdistance", "levenshteindistance", "levenshtein", "dist"),
}
# The names of the two columns of a table of pairs.
_PAIR_NAMES = (
    *((f"{stem}1", f"{stem}2") for stem in ("sequence", "seq", "read", "s")),
    *((f"{stem}a", f"{stem}b") for stem in ("sequence", "seq", "read", "")),
    ("left", "right"),
    ("first", "second"),
    ("query", "target"),
)
_ONLY_BASES = re.compile(r"[ACGTUN]+", re.IGNORECASE)
_RUN_OF_BASES = re.compile(r"(?:[ACGTUN] ?){12}", re.IGNORECASE)  # which no word has
_SWALLOWED_ROW = re.compile(r"\n.*([ACGT]{4}|[acgt]{12})", re.DOTALL)

# A spreadsheet runs a cell that opens like a formula, unless a quote stands before it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Row = tuple[int, list[str]]  # its line number and its cells


@dataclass(frozen=True)
class Table:
    """The rows under a table's header, and where its known columns are."""

    file: Input
    header: list[str]
    columns: dict[str, int]  # "sequence", and any of "second" and the keys of `_COLUMN_NAMES`
    rows: list[Row]

    @property
    def has_pairs(self) -> bool:
        """Whether each row holds two sequences, in the columns "sequence" and "second"."""
        return "second" in self.columns

    def sequences(self, beside: str) -> tuple[list[Line], list[str]]:
        """Each sequence with its line number, and its cell in another column, or "".

        A row with no sequence counts, as a read trimmed to nothing, only if it has a cluster.
        A row of a table of pairs gives both its sequences, one after the other.
        """
        if self.has_pairs:
            return self._both_sequences(beside)
        sequence, cluster, other = map(self.columns.get, ("sequence", "cluster", beside))
        rows = [row for row in self.rows if _cell(row[1], sequence) or _cell(row[1], cluster)]
        self._refuse_gaps(last_line=rows[-1][0] if rows else 0)
        lines = [(number, bare(_cell(cells, sequence))) for number, cells in rows]
        if self.header == ["read", "cluster"] and not any(
            _RUN_OF_BASES.search(t) for _, t in lines
        ):
            raise UserError(
                f"{self.file} has no sequences: if `levbench cluster` made it, add --sequences"
            )
        return lines, [_cell(cells, other) for _, cells in rows]

    def _both_sequences(self, beside: str) -> tuple[list[Line], list[str]]:
        lines, others = [], []
        for number, cells in self.rows:
            pair = [bare(_cell(cells, self.columns[side])) for side in ("sequence", "second")]
            if not any(pair) or (cells[0].startswith("#") and not all(pair)):
                continue
            if not all(pair):
                raise self.file.error(number, "this pair has only one sequence: mend it")
            lines += [(number, sequence) for sequence in pair]
            others += [_cell(cells, self.columns.get(beside))] * 2
        return lines, others

    def _refuse_gaps(self, last_line: int) -> None:
        """A named row with no sequence is a lost oligo, unless it is a footer or a comment."""
        sequence, cluster, name = map(self.columns.get, ("sequence", "cluster", "name"))
        for number, cells in self.rows:
            if _cell(cells, sequence) or _cell(cells, cluster) or cells[0].startswith("#"):
                continue
            if _columns_with_bases(cells) or (_cell(cells, name) and number < last_line):
                raise self.file.error(number, "this row has no sequence in its column: mend it")


def read_table(file: Input, *, is_workbook: bool) -> Table:
    """Find the header and the column of sequences."""
    with file.open() as stream:
        content = stream.read()
    if is_workbook:
        return _sheet_of_sequences(file, content)
    text = content.decode(encoding_of(content), "backslashreplace").removeprefix("\ufeff")
    head = list(islice(filter(str.strip, _lines_of(text)), TITLE_LINES))
    delimiter = delimiter_of(head) or ","
    if table := _find_table(file, _rows(file, text, delimiter)):
        return table
    raise file.error(1, "no header names a 'sequence' column: add or rename one")


def delimiter_of(lines: list[str]) -> str | None:
    """What parts the cells, judged by a file's first lines. None if they are no table."""
    by_each = ((_named_header([line.split(d) for line in lines]), d) for d in _DELIMITERS)
    if named := [(i, lines[i].count(d), d) for i, d in by_each if i is not None]:
        return max(named)[2]
    first = _first_with_bases([[line] for line in lines])
    row = lines[min(first, len(lines) - 1)].strip()  # with no header, the first row must tell
    delimiter = max(_DELIMITERS, key=row.count)
    return delimiter if delimiter in row or row.startswith('"') else None


def write_table(file: BinaryIO, columns: dict[str, Iterable[object]], header: bool = True) -> None:
    """Write columns as TSV, with quotes where a reader needs them."""
    text = io.TextIOWrapper(file, "utf-8", newline="")
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    text.detach()


def cells_of(values: np.ndarray) -> Iterator[Any]:
    """An array's values as Python's own, which are quicker to write, but not all at once."""
    starts = range(0, len(values), _CELLS_AT_ONCE)
    return chain.from_iterable(values[start : start + _CELLS_AT_ONCE].tolist() for start in starts)


def as_text(cell: str) -> str:
    """The cell with a `'` before it if a spreadsheet would run it. Reading a table undoes this."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _cell(cells: list[str], place: int | None) -> str:
    cell = cells[place].strip() if place is not None and place < len(cells) else ""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _lines_of(text: str) -> Iterator[str]:
    return (match[1] + "\n" for match in re.finditer(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)", text))


def _rows(file: Input, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(_lines_of(text), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and any(map(_SWALLOWED_ROW.search, cells)):
                raise file.error(number, "a quote is still open where the line ends: close it")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        problem = "a cell here is far too long: close its quote, or remove the row"
        raise file.error(number, problem) from None


def _sheet_of_sequences(file: Input, content: bytes) -> Table:
    from openpyxl import load_workbook  # slow to import

    try:
        workbook = load_workbook(io.BytesIO(content), data_only=True)
    except Exception as error:  # openpyxl passes on the errors of zip and XML as they come
        raise UserError(
            f"{file}: this workbook cannot be opened ({error}): save it again"
        ) from None
    tables = {}
    for sheet in workbook.worksheets:
        rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
        if table := _find_table(file, enumerate(rows, 1), needs_bases=True):
            tables[sheet.title] = table
    if len(tables) != 1:
        found = f"the sheets {', '.join(tables)} all hold" if tables else "no sheet holds"
        raise UserError(f"{file}: {found} sequences: put them on one sheet, under 'Sequence'")
    return tables.popitem()[1]


def _find_table(file: Input, rows: Iterator[Row], needs_bases: bool = False) -> Table | None:
    """The header is the row that names the sequences, or else the one just above the first."""
    head = list(islice((row for row in rows if any(map(str.strip, row[1]))), TITLE_LINES))
    head_cells = [cells for _, cells in head]
    named = _named_header(head_cells)
    start = _first_with_bases(head_cells) if named is None else named + 1
    header = head_cells[start - 1] if start else []
    first = start + _first_with_bases(head_cells[start:])
    with_bases = _columns_with_bases(head_cells[first]) if first < len(head) else []
    if needs_bases and not with_bases:
        return None

    doubtful = _places(header, _DOUBTFUL_SEQUENCE_NAMES)
    confirmed = [place for place in doubtful if place in with_bases]
    named_column = (_places(header, _SEQUENCE_NAMES) + confirmed)[:1]
    # Beside a column named for the sequences, "left" and "right" may be primers.
    first_row = next(iter(head_cells[first if with_bases else start :]), [])
    pair = _pair_places(header)
    is_pair = bool(pair) and not named_column and all(_holds_bases(first_row, i) for i in pair)
    candidates = pair if is_pair else named_column or with_bases or doubtful[:1]
    if len(candidates) > 1 and not is_pair:
        problem = (
            "several columns hold sequences: name the one to use 'sequence' in a header, or name "
            "the two of a pair 'sequence1' and 'sequence2'"
        )
        raise file.error(head[first][0], problem)
    if not candidates:
        return None
    columns = dict(zip(("sequence", "second"), candidates, strict=False))
    for column, names in _COLUMN_NAMES.items():
        for place in [each for each in _places(header, names) if each not in columns.values()][:1]:
            columns[column] = place
    body = [
        row for row in chain(head[start:], rows) if row[1] and row[1] != header
    ]  # as where tables were joined
    return Table(file, header, columns, body)


def _named_header(rows: list[list[str]]) -> int | None:
    """The row that names a column of sequences. A title just above it may seem to do so too."""
    naming = [
        i
        for i, cells in enumerate(rows)
        if (_places(cells, _ANY_SEQUENCE_NAMES) or _pair_places(cells))
        and not _columns_with_bases(cells)
    ]
    if not naming:
        return None
    data_start = naming[0] + _first_with_bases(rows[naming[0] :])
    return max(i for i in naming if i < data_start)


def _first_with_bases(rows: list[list[str]]) -> int:
    return next((i for i, cells in enumerate(rows) if _columns_with_bases(cells)), len(rows))


def _columns_with_bases(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if _RUN_OF_BASES.search(cell)]


def _holds_bases(cells: list[str], place: int) -> bool:
    cell = _cell(cells, place)
    return bool(_RUN_OF_BASES.search(cell) or _ONLY_BASES.fullmatch(cell))


def _pair_places(header: list[str]) -> list[int]:
    """The places of two columns that are named as a pair, if there are any."""
    found = (_places(header, names) for names in _PAIR_NAMES)
    return next((places for places in found if len(places) == 2), [])


def _places(header: list[str], names: Iterable[str]) -> list[int]:
    plain = list(map(_plain_name, header))
    return [plain.index(name) for name in names if name in plain]


def _plain_name(cell: str) -> str:
    """So that `Cluster ID` is `clusterid`, and `Sequence (5' to 3')` is `sequence`."""
    return re.sub(r"5(to)?3$", "", re.sub(r"[\W_]", "", cell.lower()))
