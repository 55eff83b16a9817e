"""Reads as a sequence of strings, held as packed arrays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Self, overload

import numpy as np

from levbench.errors import UserError

ALPHABET = "ACGTN"  # a letter's code is its place here
N = 4  # the code of a base that was not called
PAD = 5  # the code that fills a row of `Sequences.padded` after its sequence ends

_DECODED_AT_ONCE = 65_536  # sequences: iterating does not hold them all as strings
_INVALID = 255
# The letters that are read as each code. U is T in RNA's spelling, and an IUPAC ambiguity code
# is a base that was not called.
_SPELLINGS = ("Aa", "Cc", "Gg", "TtUu", "NnRrYySsWwKkMmBbDdHhVv")
_CODE_OF_LETTER = {letter: code for code, letters in enumerate(_SPELLINGS) for letter in letters}
_ENCODE = bytes(_CODE_OF_LETTER.get(chr(byte), _INVALID) for byte in range(256))
_DECODE = bytes.maketrans(bytes(range(len(ALPHABET))), ALPHABET.encode())
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class NotDna(UserError):
    """The sequence at `index`, counted from 0, holds a `letter` that is no base."""

    def __init__(self, index: int, letter: str) -> None:
        super().__init__(index, letter)  # so that it can cross to another process
        self.index, self.letter = index, letter

    def __str__(self) -> str:
        return f"sequence {self.index + 1} holds {self.letter!r}: use only A, C, G, T and N"


class TooLong(UserError):
    """A read of this `length` does not fit a model's input `width`."""

    def __init__(self, length: int, width: int) -> None:
        super().__init__(length, width)
        self.length, self.width = length, width

    def __str__(self) -> str:
        return (
            f"a read has {self.length} nt and this model takes at most {self.width}: "
            "remove longer reads, or fit a model on reads of that length"
        )


def reverse_complement(sequence: str) -> str:
    """The other strand of a sequence of upper-case A, C, G, T and N. An N stays an N."""
    return sequence.translate(_COMPLEMENT)[::-1]


def offsets_of(sizes: Any) -> np.ndarray:
    """Where each of several consecutive runs starts, and then where the last one ends.

    Sizes of `[2, 3]` give `[0, 2, 5]`.
    """
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


class Sequences(Sequence[str]):
    """DNA sequences that act as a read-only list of strings, and are stored as two arrays.

        reads = Sequences.of(["ACGT", "ggu"])
        reads[1]            # "GGT"
        reads[[1, 0]]       # a slice, a mask or a list of indices gives Sequences
        reads.padded(4)     # [[0, 1, 2, 3], [2, 2, 3, 5]]

    Attributes:
        codes: Every sequence's bases end to end, as uint8, with A, C, G, T and N as 0 to 4.
        offsets: Sequence i is `codes[offsets[i]:offsets[i + 1]]`.
    """

    def __init__(self, codes: np.ndarray, offsets: np.ndarray) -> None:
        self.codes, self.offsets = codes, offsets

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        """Pack strings. Case is ignored, U is read as T, and IUPAC ambiguity codes as N.

        Raises:
            NotDna: A string holds any other character.
            UserError: `strings` is one string, and not a collection of them.
        """
        if isinstance(strings, cls):
            return strings
        if isinstance(strings, str):
            raise UserError("got one string: pass a list of sequences")
        strings = list(strings)
        offsets = offsets_of(np.fromiter(map(len, strings), np.int64, len(strings)))
        text = "".join(strings)
        codes = text.encode("ascii", "replace").translate(_ENCODE)
        if (position := codes.find(_INVALID)) >= 0:
            index = int(np.searchsorted(offsets, position, "right")) - 1
            raise NotDna(index, text[position])
        return cls(np.frombuffer(codes, np.uint8), offsets)

    @classmethod
    def concatenate(cls, parts: Sequence[Sequences]) -> Self:
        """The sequences of one or more parts, in order."""
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.codes for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> np.ndarray:
        """The number of bases in each sequence."""
        return np.diff(self.offsets)

    def padded(self, width: int) -> np.ndarray:
        """The codes as a uint8 matrix with a row for each sequence, filled out with `PAD` (5).

        Raises:
            TooLong: A sequence is longer than `width`. Nothing is ever cut.
        """
        lengths = self.lengths
        if (longest := lengths.max(initial=0)) > width:
            raise TooLong(longest, width)
        matrix = np.full((len(self), width), PAD, np.uint8)
        is_base = np.arange(width, dtype=np.int32) < lengths.astype(np.int32)[:, None]
        matrix[is_base] = self.codes
        return matrix

    def reverse_complement(self) -> Sequences:
        """The other strand of each sequence, with the sequences in the same order."""
        # Reversing all the bases at once is quicker, but it also reverses the sequences' order.
        codes = reverse_complement(_decoded(self.codes)).encode().translate(_ENCODE)
        last_first = Sequences(np.frombuffer(codes, np.uint8), offsets_of(self.lengths[::-1]))
        return last_first[::-1]

    def tolist(self) -> list[str]:
        """The sequences as upper-case strings."""
        text = _decoded(self.codes)
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _DECODED_AT_ONCE):
            yield from self[start : start + _DECODED_AT_ONCE].tolist()

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | list[int]) -> Sequences: ...
    def __getitem__(self, index: Any) -> str | Sequences:
        starts, ends = self.offsets[:-1][index], self.offsets[1:][index]
        if starts.ndim == 0:
            return _decoded(self.codes[starts:ends])
        are_consecutive = isinstance(index, slice) and index.step is None
        if are_consecutive and len(starts):
            codes = self.codes[starts[0] : ends[-1]]
        else:
            view = self.codes.data
            pieces = (view[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True))
            codes = np.frombuffer(b"".join(map(bytes, pieces)), np.uint8)
        return Sequences(codes, offsets_of(ends - starts))

    def __repr__(self) -> str:
        return f"<{len(self):,} sequences>"


def _decoded(codes: np.ndarray) -> str:
    return codes.tobytes().translate(_DECODE).decode()
