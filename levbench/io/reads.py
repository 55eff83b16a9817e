"""Reads as a file gave them: names, sequences and qualities."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from levbench.errors import UserError
from levbench.io.inputs import Input, Line
from levbench.sequences import NotDna, Sequences, offsets_of

MAX_READ_LENGTH = 100_000
_QUOTED_LETTERS = 30

# As vendors write an oligo: 5'-ACG TAC-3', with any of the marks that a word processor makes.
_PRIME, _DASH = "['′’‘´`]", r"\s*[-‐‑–—−]?"
_DECORATION = re.compile(rf"^\s*5{_PRIME}{_DASH}|{_DASH}\s*3{_PRIME}\s*$|\s+")
_ONLY_IN_PROTEIN = set("EFILPQ")


class Names(Sequence[str]):
    """A read-only list of names, packed end to end, since a string costs 50 bytes of its own."""

    def __init__(self) -> None:
        self._text, self._offsets = bytearray(), array("q", [0])

    def extend(self, names: Iterable[str]) -> None:
        """Add some at the end."""
        encoded = list(map(str.encode, names))
        self._offsets.extend(accumulate(map(len, encoded), initial=self._offsets.pop()))
        self._text += b"".join(encoded)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return (self._text[start:end].decode() for start, end in pairwise(self._offsets))

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self._text[self._offsets[chosen] : self._offsets[chosen + 1]].decode()

    def __repr__(self) -> str:
        return f"<{len(self):,} names>"


@dataclass(frozen=True)
class Reads:
    """Reads in the order of their files.

    Attributes:
        names: Each one's name, or its line number if its file gives it none.
        sequences: Their bases.
        qualities: The Phred quality of each of `sequences.codes`, or None if a file has none.
    """

    names: Sequence[str]
    sequences: Sequences
    qualities: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def concatenate(cls, parts: Iterable[Reads]) -> Reads:
        """The reads of any number of parts, in order. Each is let go as soon as it is added."""
        names = Names()
        codes, scores, lengths = bytearray(), bytearray(), [np.empty(0, np.int32)]
        for part in parts:
            names.extend(part.names)
            codes += part.sequences.codes.data
            scores += b"" if part.qualities is None else part.qualities.data
            lengths.append(part.sequences.lengths.astype(np.int32))
        sequences = Sequences(np.frombuffer(codes, np.uint8), offsets_of(np.concatenate(lengths)))
        has_qualities = len(scores) == len(codes)
        return cls(names, sequences, np.frombuffer(scores, np.uint8) if has_qualities else None)


class Unlabelled(UserError):
    """There are `reads`, but nothing says which of them belong together."""

    def __init__(self, name: str, reads: Reads | None = None) -> None:
        super().__init__(name)
        self.reads = reads

    def __str__(self) -> str:
        return (
            f"{self.args[0]}: these reads come without references: add --references FILE, or give "
            "a table with 'sequence' and 'cluster' columns, as `levbench cluster --sequences` makes"
        )


def bare(sequence: str) -> str:
    """A sequence without the spaces and the marks for its ends that people write."""
    return sequence if sequence.isalpha() else _DECORATION.sub("", sequence)


def packed(texts: Sequence[str], error_at: Callable[[int, str], UserError]) -> Sequences:
    """Check and pack sequences. `error_at(i, problem)` makes the error for a fault in the i-th."""
    try:
        sequences = Sequences.of(texts)
    except NotDna as error:
        text = texts[error.index]
        problem = f"{error.letter!r} in {text[:_QUOTED_LETTERS]!r} is not a base"
        raise error_at(error.index, f"{problem}: {_advice(text, error.letter)}") from None
    for index in np.flatnonzero(sequences.lengths > MAX_READ_LENGTH)[:1]:
        problem = f"this sequence is over the length limit of {MAX_READ_LENGTH:,} nt: remove it"
        raise error_at(int(index), problem)
    return sequences


def packed_lines(file: Input, lines: Sequence[Line]) -> Sequences:
    """Check and pack the sequences on these lines of a file."""
    return packed([text for _, text in lines], lambda i, problem: file.error(lines[i][0], problem))


def _advice(text: str, letter: str) -> str:
    if text.isalpha() and text.isupper() and len(_ONLY_IN_PROTEIN & set(text)) > 1:
        return "give DNA (A, C, G, T, N), not protein"
    if re.match(f"3{_PRIME}", text):
        return "write the sequence from its 5' end to its 3' end"
    if letter in "-.":
        return "remove the gaps, as of an alignment"
    if letter in "/*[":
        return "remove the codes for chemical modifications"
    return "give only sequences of A, C, G, T and N there"
