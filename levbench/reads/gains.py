"""How much likelier one change to a draft makes its reads, judged on a window around it."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.changes import applied, extent
from levbench.reads.contexts import SIGHT, contexts_in
from levbench.reads.error_model import STATES, likelihood
from levbench.reads.pileup import NOT_COVERED
from levbench.reads.spans import Spans, complement
from levbench.sequences import N

_ANCHORS = 3  # on each side of a change: bases that are in no repeat, and so pin an alignment
_WIDEST_SIDE = 20
_LONGEST_FACING = 200  # bases of a read in one window
_BASE_COST = np.log(4)  # each further base leaves every oligo of that length a quarter as likely
_SMALLEST_CHANCE = 1e-300


@compiled()
def new_room() -> np.ndarray:
    """Working room for `gain_of`."""
    return np.empty((_LONGEST_FACING + 2, STATES))


@compiled()
def window(draft: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """A stretch around this one, so wide that a change within it alters no alignment outside."""
    low, found = start, 0
    while low > max(start - _WIDEST_SIDE, 0) and found < _ANCHORS:
        low -= 1
        found += low + 2 < len(draft) and draft[low + 1] != draft[low] != draft[low + 2]
    high, found = end, 0
    while high < min(end + _WIDEST_SIDE, len(draft)) and found < _ANCHORS:
        found += high >= 2 and draft[high - 1] != draft[high] != draft[high - 2]
        high += 1
    return low, high


@compiled()
def gain_of(
    change: np.ndarray,
    draft: np.ndarray,
    places: np.ndarray,
    reads: Spans,
    chances: np.ndarray,
    room: np.ndarray,
) -> float:
    """The log of the odds of the changed draft against the draft, if both lengths are as likely.

    Args:
        change: An array of one change.
        draft: The oligo so far.
        places: Those of the reads' pileup.
        reads: The cluster's.
        chances: Those of the error model.
        room: From `new_room`.
    """
    start, end, added = extent(change[0])
    low, high = window(draft, start, end)
    left, right = max(low - SIGHT, 0), min(high + SIGHT, len(draft))
    old, new = draft[left:right], applied(change, draft, left, right)
    gain = _BASE_COST * (end - start - added + _uncalled(old) - _uncalled(new))
    for turned in False, True:
        is_ready = False
        for r in range(len(places)):
            first, last = places[r, low], places[r, high + (high == len(draft))]
            is_covered = min(first, last) != NOT_COVERED and last - first <= _LONGEST_FACING
            if reads.turned[r] != turned or not is_covered:
                continue
            if not is_ready:
                old_contexts = _contexts(old, low - left, right - high, turned)
                new_contexts = _contexts(new, low - left, right - high, turned)
                is_ready = True
            if turned:
                first, last = reads.lengths[r] - last, reads.lengths[r] - first
            as_sequenced = reads.codes[reads.starts[r] + first : reads.starts[r] + last]
            before = likelihood(old_contexts, as_sequenced, chances, room)
            after = likelihood(new_contexts, as_sequenced, chances, room)
            gain += np.log((after + _SMALLEST_CHANCE) / (before + _SMALLEST_CHANCE))
    return gain


@compiled()
def _uncalled(codes: np.ndarray) -> int:
    """How many are N. The model reads an N in a draft as A, so each needs a cost of its own."""
    count = 0
    for code in codes:
        count += code == N
    return count


@compiled()
def _contexts(stretch: np.ndarray, before: int, after: int, turned: bool) -> np.ndarray:
    """Those of a stretch, less so many bases at either end, on the strand that was sequenced."""
    if not turned:
        return contexts_in(stretch, before, len(stretch) - after)
    other = np.empty(len(stretch), np.uint8)
    for i in range(len(stretch)):
        other[i] = complement(stretch[len(stretch) - 1 - i])
    return contexts_in(other, after, len(stretch) - before)
