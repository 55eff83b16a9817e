"""Edit distances inside compiled loops, each by the quickest way that suits the two sequences."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, overlap, shared_stretch
from levbench.sequences import N

TOO_FAR = 2**30

_FEW_EDITS = 8  # up to which waves are quicker than bits
_LONGEST_FOR_BITS = 400  # bases, beyond which they are quicker again
_SHORTEST_SHARED = 50  # bases in a stretch that related long sequences have, and others lack
_WORD = 64


@compiled()
def edits_in_overlap(a: np.ndarray, b: np.ndarray, limit: int, waves: np.ndarray) -> int:
    """The edits between the shorter sequence and the part of the longer that it faces.

    So a fragment is no further from its oligo than a whole read. Beyond `limit` it is `TOO_FAR`.
    """
    shorter, longer = (a, b) if len(a) <= len(b) else (b, a)
    if len(a) == len(b):
        edits = edits_between(a, b, min(limit, _FEW_EDITS), waves)
        if edits <= _FEW_EDITS or limit <= _FEW_EDITS:
            return edits if edits <= limit else TOO_FAR
    if len(shorter) <= _LONGEST_FOR_BITS:
        edits = edits_to_best_part(shorter, longer)
    else:
        start, end, _, _ = shared_stretch(longer, shorter, waves)
        if end - start < _SHORTEST_SHARED:
            return TOO_FAR
        start, end, own_start, own_end = overlap(longer, shorter, waves)
        edits = edits_between(longer[start:end], shorter[own_start:own_end], limit, waves)
        edits += len(shorter) - (own_end - own_start)
    return edits if edits <= limit else TOO_FAR


@compiled()
def telling_parts(
    a: np.ndarray, b: np.ndarray, ragged: int, waves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The two without ragged ends, and without the ends of one that the other merely lacks.

    If each runs over `ragged` bases past the other, they may be overlapping oligos and stay whole.
    """
    start, end, b_start, b_end = overlap(a, b, waves)
    if min(len(a) - (end - start), len(b) - (b_end - b_start)) > ragged:
        return a, b
    return a[start:end], b[b_start:b_end]


@compiled()
def edits_to_best_part(pattern: np.ndarray, text: np.ndarray) -> int:
    """The fewest edits between the whole pattern and any stretch of the text.

    This is the method of Myers (1999). It fills the usual table 64 rows at a time, and holds only
    whether each cell is one more or one less than its neighbour, as a bit.
    """
    one = np.uint64(1)
    steps = np.zeros(len(text), np.int8)  # along the last row filled: -1, 0 or 1
    rows_with = np.empty(N + 1, np.uint64)
    for first in range(0, len(pattern), _WORD):
        rows = pattern[first : first + _WORD]
        rows_with[:] = 0
        for row in range(len(rows)):
            rows_with[rows[row]] |= one << np.uint64(row)
        last_row, up, down = np.uint64(len(rows) - 1), ~np.uint64(0), np.uint64(0)
        for column in range(len(text)):
            rises_above, falls_above = np.uint64(steps[column] > 0), np.uint64(steps[column] < 0)
            matches = rows_with[text[column]]
            vertical, matches = matches | down, matches | falls_above
            horizontal = (matches & up) + up ^ up | matches
            rises, falls = down | ~(horizontal | up), up & horizontal
            steps[column] = np.int8(rises >> last_row & one) - np.int8(falls >> last_row & one)
            rises, falls = rises << one | rises_above, falls << one | falls_above
            up, down = falls | ~(vertical | rises), rises & vertical
    edits = fewest = len(pattern)
    for step in steps:
        edits += int(step)
        fewest = min(fewest, edits)
    return fewest
