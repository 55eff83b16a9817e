"""What the 4,096 bits of a sketch stand for."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from levbench.sequences import offsets_of

SKETCH_BYTES = 512
WORD_BITS = 32
_LONG_FROM = 400  # nt


class Anchor(IntEnum):
    """How a part of the sketch measures a k-mer's position."""

    NONE = 0  # it does not: each k-mer flips one bit, which a hash chooses
    BOTH_ENDS = 1  # as a share of the read's length
    START = 2  # in bases from the start, which is right up to a long deletion
    END = 3  # in bases from the end, which is right after one


class Part(NamedTuple):
    """One stretch of the sketch's bits.

    In a grid, the k-mers are counted at `knots` evenly spaced places along the read, and each count
    sets a bit for each of `levels` thresholds that it passes. A part with no anchor is no grid.
    """

    anchor: Anchor
    k: int
    bits: int
    knots: int = 0
    levels: int = 0


def _grid(k: int, knots: int, levels: int = 1, anchor: Anchor = Anchor.BOTH_ENDS) -> Part:
    return Part(anchor, k, 4**k * knots * levels, knots, levels)


# Long k-mers with no position count a few edits almost exactly. Short ones with fine positions
# still see a likeness after many. Every part is a multiple of 128 bits, which the kernel compares
# at once. The first gives up its first word to the read's length.
_SHORT_READS = (
    Part(Anchor.NONE, k=7, bits=640),
    Part(Anchor.NONE, k=4, bits=384),
    _grid(k=3, knots=16),
    _grid(k=2, knots=32),
    _grid(k=2, knots=32, anchor=Anchor.START),
    _grid(k=2, knots=32, anchor=Anchor.END),
    _grid(k=1, knots=32, levels=4),
)
# In a long read, every knot has many of each short k-mer, so longer ones say more.
_LONG_READS = (
    Part(Anchor.NONE, k=8, bits=512),
    _grid(k=4, knots=6),
    _grid(k=3, knots=16),
    _grid(k=2, knots=64),
)


def layout_for(usual_length: int) -> np.ndarray:
    """The parts for reads of this length, as an array with a row for each `Part`."""
    return np.array(_LONG_READS if usual_length >= _LONG_FROM else _SHORT_READS)


def word_offsets(layout: np.ndarray) -> np.ndarray:
    """The word at which each part starts, and then the word at which the last one ends."""
    return offsets_of([Part(*row).bits // WORD_BITS for row in layout])
