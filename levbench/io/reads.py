"""Lines and sequences from FASTQ, FASTA and plain files, compressed or not."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
from xopen import xopen

from levbench.errors import UserError
from levbench.sequences import NotDna, Sequences

MAX_READ_LENGTH = 100_000
_BATCH = 20_000

Line = tuple[int, str]  # its number, from 1, and its text
Record = tuple[int, str, str]  # the line where the sequence starts, the name and the sequence


def error_at(path: Path, line: int, problem: str) -> UserError:
    return UserError(f"{path}, line {line}: {problem}")


def lines(path: Path) -> Iterator[Line]:
    """The lines that are not blank, without spaces at their ends. There is at least one."""
    for number, line in raw_lines(path):
        yield number, line.strip()


def raw_lines(path: Path) -> Iterator[Line]:
    """As `lines`, but unstripped: a table's first cell may be empty."""
    number, empty = 0, True
    try:
        file = xopen(path, "rt", encoding="utf-8-sig", threads=0)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}: give a readable file") from None
    with file:
        try:
            for number, line in enumerate(file, 1):
                if line and not line.isspace():
                    empty = False
                    yield number, line
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise error_at(path, number + 1, "this is not UTF-8 text: save it as UTF-8") from None
        except Exception as error:  # each decompressor has an error type of its own
            problem = f"the file is truncated or damaged ({error}): copy or download it again"
            raise error_at(path, number + 1, problem) from None
    if empty:
        raise error_at(path, 1, "the file is empty: give a file with sequences in it")


def encode(path: Path, numbers: Sequence[int], texts: Sequence[str]) -> Sequences:
    """Sequences from the given lines of a file, or an error that names the first bad line."""
    try:
        sequences = Sequences.of(texts)
    except NotDna as error:
        text = texts[error.index]
        hint = ", not protein" if error.letter.isalpha() else ""
        problem = f"{error.letter!r} in {text[:30]!r} is not a base: give DNA (A, C, G, T, N){hint}"
        raise error_at(path, numbers[error.index], problem) from None
    for index in np.flatnonzero(sequences.lengths > MAX_READ_LENGTH)[:1]:
        raise _too_long(path, numbers[index])
    return sequences


def read_reads(path: str | Path) -> tuple[list[str], Sequences]:
    """Every read's name and sequence, in input order. A plain file's names are line numbers."""
    path = Path(path)
    records = _records(path)
    names: list[str] = []
    parts = []
    while batch := list(islice(records, _BATCH)):
        numbers, batch_names, texts = zip(*batch, strict=True)
        names += batch_names
        parts.append(encode(path, numbers, texts))
    return names, Sequences.concatenate(parts)


def _records(path: Path) -> Iterator[Record]:
    rest = lines(path)
    first = next(rest)
    parse = {"@": _fastq, ">": _fasta}.get(first[1][0], _plain)
    return parse(path, chain([first], rest))


def _plain(path: Path, rest: Iterator[Line]) -> Iterator[Record]:
    return ((number, str(number), text) for number, text in rest)


def _fasta(path: Path, rest: Iterator[Line]) -> Iterator[Record]:
    start, header = next(rest)
    pieces: list[str] = []
    length = 0
    for number, text in chain(rest, [(0, ">")]):
        if text[0] == ">":
            yield start, _name(header), "".join(pieces)
            start, header, pieces, length = number, text, [], 0
            continue
        if not pieces:
            start = number
        pieces.append(text)
        if (length := length + len(text)) > MAX_READ_LENGTH:  # stop early on a genome
            raise _too_long(path, start)


def _fastq(path: Path, rest: Iterator[Line]) -> Iterator[Record]:
    for start, header in rest:
        if header[0] != "@":
            problem = f"a FASTQ record starts with '@', not {header[:30]!r}: repair the file"
            raise error_at(path, start, problem)
        number, sequence = next(rest, (start, ""))
        if sequence.startswith("+"):  # a read trimmed to nothing has two blank lines
            yield start, _name(header), ""
            continue
        (_, plus), (_, quality) = next(rest, (0, "")), next(rest, (0, ""))
        if not plus.startswith("+") or len(quality) != len(sequence):
            raise error_at(
                path,
                start,
                "this FASTQ record is truncated or malformed: it needs four lines, with one "
                "quality for each base; copy the file again or remove the record",
            )
        yield number, _name(header), sequence


def _name(header: str) -> str:
    words = header[1:].split(maxsplit=1)
    return words[0] if words else ""


def _too_long(path: Path, line: int) -> UserError:
    problem = f"this sequence is over the length limit of {MAX_READ_LENGTH:,} nt: remove it"
    return error_at(path, line, problem)
