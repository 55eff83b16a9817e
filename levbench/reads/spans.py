"""Parts of reads, on either strand, that are not copied until they are needed.

Ten million reads fill much of a machine's memory, so trimming and turning only change these arrays.
"""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import N, Sequences, offsets_of

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with irregular bits


class Spans(NamedTuple):
    """Sequence i is `codes[starts[i]:][:lengths[i]]`, or its reverse complement if `turned[i]`."""

    codes: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    turned: np.ndarray

    @classmethod
    def of(cls, sequences: Sequences) -> Spans:
        """The whole of each sequence, as it is written."""
        codes = sequences.codes.view()
        codes.flags.writeable = False  # numba would compile each loop again for a writeable array
        lengths = sequences.lengths.astype(np.int32)
        return cls(codes, sequences.offsets[:-1].copy(), lengths, np.zeros(len(lengths), bool))

    @property
    def size(self) -> int:
        """How many there are."""
        return len(self.starts)

    def take(self, chosen: np.ndarray | slice) -> Spans:
        """Those that a slice, a mask or an array of indices chooses."""
        return Spans(self.codes, self.starts[chosen], self.lengths[chosen], self.turned[chosen])

    def turn(self, which: np.ndarray | bool) -> Spans:
        """The same, but with the other strand of those that `which` marks."""
        return self._replace(turned=self.turned ^ which)

    def cut(self, from_start: np.ndarray, from_end: np.ndarray) -> Spans:
        """Each less so many bases at either end."""
        starts = self.starts + np.where(self.turned, from_end, from_start)
        lengths = (self.lengths - from_start - from_end).astype(np.int32)
        return self._replace(starts=starts, lengths=lengths)

    def sequences(self) -> Sequences:
        """A copy of them."""
        offsets = offsets_of(self.lengths)
        codes = np.empty(offsets[-1], np.uint8)
        _copy_all(self, offsets, codes)
        return Sequences(codes, offsets)

    def fingerprints(self) -> tuple[np.ndarray, np.ndarray]:
        """A 64-bit hash of each that is the same on either strand, and a strand for each.

        Turning those that the second array marks puts equal sequences on the same strand.
        """
        return _fingerprints(self)


@compiled(inline="always")
def complement(code: np.uint8) -> np.uint8:
    """The code of the base that pairs with this one."""
    return code if code == N else np.uint8(3 - code)


@compiled()
def fetch(spans: Spans, number: int, turn: bool = False) -> np.ndarray:
    """A copy of one sequence's codes, or with `turn` of its other strand."""
    source = spans.codes[spans.starts[number] :][: spans.lengths[number]]
    codes = np.empty(len(source), np.uint8)
    if spans.turned[number] == turn:
        for i in range(len(codes)):
            codes[i] = source[i]
    else:
        last = np.uint64(len(codes) - 1)
        for i in range(len(codes)):
            codes[i] = complement(source[last - np.uint64(i)])
    return codes


@compiled()
def _copy_all(spans: Spans, offsets: np.ndarray, codes: np.ndarray) -> None:
    for number in range(len(spans.starts)):
        source, target = fetch(spans, number, False), codes[offsets[number] :]
        for i in range(len(source)):
            target[i] = source[i]


@compiled()
def _fingerprints(spans: Spans) -> tuple[np.ndarray, np.ndarray]:
    hashes, to_turn = np.empty(len(spans.starts), np.uint64), np.empty(len(spans.starts), np.bool_)
    for number in range(len(hashes)):
        codes = spans.codes[spans.starts[number] :][: spans.lengths[number]]
        forward = reverse = _MIXER
        for i in range(len(codes)):
            forward = _mixed(forward, codes[i])
            reverse = _mixed(reverse, complement(codes[len(codes) - 1 - i]))
        hashes[number] = _mixed(min(forward, reverse), np.uint8(0))
        to_turn[number] = (reverse < forward) != spans.turned[number]
    return hashes, to_turn


@compiled(inline="always")
def _mixed(state: np.uint64, code: np.uint8) -> np.uint64:
    return ((state << np.uint64(27) | state >> np.uint64(37)) ^ np.uint64(code)) * _MIXER
