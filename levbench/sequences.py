"""Reads as a sequence of strings, held as packed arrays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Self, overload

import numpy as np

from levbench.errors import UserError

ALPHABET = "ACGTN"
N = 4
PAD = 5

_DECODED_AT_ONCE = 65_536
_INVALID = 255
# U is T in RNA's spelling, and an IUPAC ambiguity code is a base that was not called.
_SPELLINGS = ("Aa", "Cc", "Gg", "TtUu", "NnRrYySsWwKkMmBbDdHhVv")
_ENCODE = bytes(
    next((code for code, letters in enumerate(_SPELLINGS) if chr(byte) in letters), _INVALID)
    for byte in range(256)
)
_DECODE = bytes.maketrans(bytes(range(len(ALPHABET))), ALPHABET.encode())
_COMPLEMENT = np.array([3, 2, 1, 0, N], dtype=np.uint8)


class NotDna(UserError):
    """A sequence holds a letter that is no base."""

    def __init__(self, index: int, letter: str) -> None:
        super().__init__(index, letter)  # so that it can cross to another process
        self.index, self.letter = index, letter

    def __str__(self) -> str:
        return f"sequence {self.index + 1} holds {self.letter!r}: use only A, C, G, T and N"


class TooLong(UserError):
    """A read does not fit a model's input."""

    def __init__(self, length: int, width: int) -> None:
        super().__init__(length, width)
        self.length, self.width = length, width

    def __str__(self) -> str:
        return (
            f"a read has {self.length} nt and this model takes at most {self.width}: "
            "remove longer reads, or fit a model on reads of that length"
        )


def offsets_of(sizes: Any) -> np.ndarray:
    """Where each of several consecutive runs starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


class Sequences(Sequence[str]):
    """Sequence i is `codes[offsets[i]:offsets[i + 1]]`, with A, C, G, T, N as 0 to 4.

    An integer index gives a string. A slice, a mask or an array of indices gives `Sequences`.
    """

    def __init__(self, codes: np.ndarray, offsets: np.ndarray) -> None:
        self.codes, self.offsets = codes, offsets

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        if isinstance(strings, cls):
            return strings
        if isinstance(strings, str):
            raise UserError("got one string: pass a list of sequences")
        strings = list(strings)
        offsets = offsets_of(np.fromiter(map(len, strings), np.int64, len(strings)))
        text = "".join(strings)
        codes = text.encode("ascii", "replace").translate(_ENCODE)
        if (at := codes.find(_INVALID)) >= 0:
            raise NotDna(int(np.searchsorted(offsets, at, "right")) - 1, text[at])
        return cls(np.frombuffer(codes, np.uint8), offsets)

    @classmethod
    def concatenate(cls, parts: Sequence["Sequences"]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.codes for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def padded(self, width: int) -> np.ndarray:
        """The codes as a matrix, filled on the right with `PAD`. Nothing is ever cut."""
        lengths = self.lengths
        if (longest := lengths.max(initial=0)) > width:
            raise TooLong(longest, width)
        matrix = np.full((len(self), width), PAD, np.uint8)
        matrix[np.arange(width, dtype=np.int32) < lengths.astype(np.int32)[:, None]] = self.codes
        return matrix

    def reverse_complement(self) -> "Sequences":
        backwards = Sequences(_COMPLEMENT[self.codes[::-1]], offsets_of(self.lengths[::-1]))
        return backwards[::-1]

    def tolist(self) -> list[str]:
        text = self.codes.tobytes().translate(_DECODE).decode()
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _DECODED_AT_ONCE):
            yield from self[start : start + _DECODED_AT_ONCE].tolist()

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | list[int]) -> "Sequences": ...
    def __getitem__(self, index: Any) -> "str | Sequences":
        starts, ends = self.offsets[:-1][index], self.offsets[1:][index]
        if starts.ndim == 0:
            return self.codes[starts:ends].tobytes().translate(_DECODE).decode()
        if isinstance(index, slice) and index.step is None and len(starts):
            codes = self.codes[starts[0] : ends[-1]]
        else:
            view = self.codes.data
            pieces = (view[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True))
            codes = np.frombuffer(b"".join(map(bytes, pieces)), np.uint8)
        return Sequences(codes, offsets_of(ends - starts))

    def __repr__(self) -> str:
        return f"<{len(self):,} sequences>"
