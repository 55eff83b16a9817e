"""Small changes to a draft of an oligo, and which of them its reads suggest.

A change puts up to `LONGEST` bases in place of a stretch of the draft. It is packed into one
integer, so that sorting brings equal changes together and puts all in the order of the draft.
"""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import DELETION, INSERTION, KINDS
from levbench.reads.pileup import NOT_COVERED, Pileup
from levbench.sequences import N
import os

LONGEST = 8

_BITS = 3  # for each new base, which is stored as its code plus one
_BASES_BITS, _START_BIT = _BITS * LONGEST, 32
_MOST_BETWEEN = int(os.environ.get("JOIN", 2))  # matches between two of a read's edits that are also tried as one change
_SHORTEST_RUN = int(os.environ.get("RUN", 3))  # that all reads may have shortened


@compiled(inline="always")
def packed(start: int, end: int, bases: int) -> int:
    """The change that puts these bases, the first in the lowest bits, from `start` up to `end`."""
    return start << _START_BIT | end - start << _BASES_BITS | bases


@compiled()
def extent(change: int) -> tuple[int, int, int]:
    """Where the stretch that a change replaces starts and ends, and how many bases it puts there."""
    start, bases, added = change >> _START_BIT, change & (1 << _BASES_BITS) - 1, 0
    while bases >> _BITS * added:
        added += 1
    return start, start + (change - (start << _START_BIT) >> _BASES_BITS), added


@compiled()
def applied(changes: np.ndarray, draft: np.ndarray, low: int, high: int) -> np.ndarray:
    """`draft[low:high]` with these changes, which lie within it, in order and apart."""
    result, length = np.empty(high - low + LONGEST * len(changes), np.uint8), 0
    for change in changes:
        start, end, added = extent(change)
        for i in range(low, start):
            result[length], length = draft[i], length + 1
        for i in range(added):
            result[length], length = (change >> _BITS * i & (1 << _BITS) - 1) - 1, length + 1
        low = end
    for i in range(low, high):
        result[length], length = draft[i], length + 1
    return result[:length]


@compiled()
def suggested(draft: np.ndarray, pileup: Pileup) -> tuple[np.ndarray, np.ndarray]:
    """The changes that are worth a thought, in order, and by how many reads each is outvoted.

    They are each read's edits, alone and with their neighbours, and one more base in each run.
    Sequencers often shorten a run, so the votes against lengthening one count for less.
    """
    found, agreeing = np.sort(_in_reads(draft, pileup)), _agreeing(pileup)
    changes, deficits, count, votes = np.empty_like(found), np.empty(len(found)), 0, 0
    for number, change in enumerate(found):
        votes += 1
        if number + 1 == len(found) or found[number + 1] != change:
            start, end, _ = extent(change)
            run = 1
            if start and change == packed(start, start, draft[start - 1] + 1):
                while run < start and draft[start - 1 - run] == draft[start - 1]:
                    run += 1
            changes[count], deficits[count] = change, (agreeing[start] - votes) / run
            count, votes = count + 1, 0
    return changes[:count], deficits[:count]


@compiled()
def _in_reads(draft: np.ndarray, pileup: Pileup) -> np.ndarray:
    edits, offsets = pileup.edits, pileup.offsets
    changes, count = np.empty(LONGEST * offsets[-1] + len(draft), np.int64), 0
    for r in range(len(offsets) - 1):
        for first in range(offsets[r], offsets[r + 1]):
            start = end = edits[first] // KINDS
            bases = added = 0
            for last in range(first, min(first + LONGEST, offsets[r + 1])):
                position, kind = edits[last] // KINDS, edits[last] % KINDS
                if position - end > _MOST_BETWEEN or added + position - end >= LONGEST or kind == N:
                    break
                for i in range(end, position):
                    bases, added = bases | draft[i] + 1 << _BITS * added, added + 1
                if kind != DELETION:
                    bases, added = bases | kind % INSERTION + 1 << _BITS * added, added + 1
                end = position + (kind < INSERTION)
                changes[count], count = packed(start, end, bases), count + 1
    run = 1
    for i in range(1, len(draft) + 1):
        if i < len(draft) and draft[i] == draft[i - 1]:
            run += 1
            continue
        if run >= _SHORTEST_RUN:
            changes[count], count = packed(i, i, draft[i - 1] + 1), count + 1
        run = 1
    return changes[:count]


@compiled()
def _agreeing(pileup: Pileup) -> np.ndarray:
    """How many reads cover each position, and have no edit at it or beside it."""
    places, edits, offsets = pileup
    agreeing = np.zeros(places.shape[1] - 1, np.int32)
    for r in range(len(places)):
        for i in range(len(agreeing)):
            agreeing[i] += places[r, i] != NOT_COVERED
        counted_to = 0
        for number in range(offsets[r], offsets[r + 1]):
            position = edits[number] // KINDS
            for i in range(max(position - 1, counted_to), min(position + 2, len(agreeing))):
                agreeing[i] -= places[r, i] != NOT_COVERED
            counted_to = position + 2
    return agreeing
