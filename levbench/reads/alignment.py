"""Aligning two arrays of codes, in a time that grows with their edits and hardly with their length.

This is Ukkonen's method. Wave d holds, for each diagonal, how far into the first sequence an
alignment of d edits can get. On diagonal k, base i of the first sequence faces base i + k of the
second. RapidFuzz cannot be called from a compiled loop, and takes no arrays.
"""

from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from levbench.compiling import compiled

# An edit is `KINDS * position + kind`, and is made to the first sequence. Kinds 0 to 4 put that
# code in place of the base, and those from `INSERTION` on put a code before it.
DELETION, INSERTION, KINDS = 5, 6, 16

EXACT_EDITS = 120  # beyond this, only so many diagonals on each side of the best one are followed
_HOPELESS_PACE = 2.15  # bases for each edit: unrelated sequences advance by under 2
_UNREACHED = -(2**30)
_MARGIN = 2  # unreached diagonals at each side of a wave

_WORD_BYTES = _BYTE_BITS = 8

_SEED_BASES = 9
_EDIT_PENALTY = 2.6  # matched bases: a stretch is shared while it has fewer edits than 1 in this
_LARGEST_DROP = 22  # of the score, at which an extension gives up


@compiled()
def new_waves(longest: int) -> np.ndarray:
    """Working room for aligning sequences up to this length. Its unused pages take no memory."""
    return np.empty((longest + 2, 2 * (EXACT_EDITS + _MARGIN) + 3), np.int32)


@intrinsic
def _word_at(typing_context: Any, codes: types.Array, start: types.Integer) -> Any:
    """Eight codes as one number, with the first in its lowest byte. numba has no call for it."""

    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(codes)(context, builder, arguments[0]).data
        word_pointer = context.get_value_type(types.uint64).as_pointer()
        return builder.load(
            builder.bitcast(builder.gep(data, [arguments[1]]), word_pointer), align=1
        )

    is_packed = codes.layout == "C" and codes.dtype == types.uint8
    return (types.uint64(codes, types.intp), load) if is_packed else None


@compiled(inline="always")
def _slide(a: np.ndarray, b: np.ndarray, i: int, k: int) -> int:
    """The first position from i at which the two differ on diagonal k, or one of them ends."""
    stop, unequal = min(len(a), len(b) - k), np.uint64(0)
    while i + _WORD_BYTES <= stop and not unequal:
        unequal = _word_at(a, i) ^ _word_at(b, i + k)  # type: ignore[call-arg, arg-type]
        i += np.int64(trailing_zeros(unequal)) // _BYTE_BITS
    while not unequal and i < stop and a[np.uint64(i)] == b[np.uint64(i + k)]:
        i += 1
    return i


@compiled(inline="always")
def _first_wave(a: np.ndarray, b: np.ndarray, waves: np.ndarray) -> None:
    """A wave's row has its lowest and its highest diagonal, and then the reach on each."""
    waves[0, :2], waves[0, 2 : 3 + 2 * _MARGIN] = 0, _UNREACHED
    waves[0, 2 + _MARGIN] = _slide(a, b, 0, 0)


@compiled(inline="always")
def _reach(waves: np.ndarray, d: int, k: int) -> int:
    is_held = waves[d, 0] <= k <= waves[d, 1]
    return waves[d, 2 + _MARGIN + k - waves[d, 0]] if is_held else _UNREACHED


@compiled(inline="always")
def _next_wave(a: np.ndarray, b: np.ndarray, waves: np.ndarray, d: int, low: int, high: int) -> int:
    """Fill wave d, within these diagonals. Gives the one that is furthest along both sequences."""
    low, high = max(low, waves[d - 1, 0] - 1, -len(a)), min(high, waves[d - 1, 1] + 1, len(b))
    waves[d, 0], waves[d, 1] = low, high
    before, row, after = 2 + _MARGIN - waves[d - 1, 0], np.uint64(d), np.uint64(d - 1)
    best, furthest = low, _UNREACHED
    for k in range(low, high + 1):
        at = np.uint64(before + k)
        substituted, deleted = waves[after, at] + 1, waves[after, at + np.uint64(1)] + 1
        i = min(max(substituted, deleted, waves[after, at - np.uint64(1)]), len(a), len(b) - k)
        i = _slide(a, b, i, k) if i >= 0 else _UNREACHED
        waves[row, np.uint64(2 + _MARGIN + k - low)] = i
        if 2 * i + k > furthest:
            best, furthest = k, 2 * i + k
    for side in range(_MARGIN):
        waves[d, 2 + side] = waves[d, 3 + _MARGIN + max(high - low, -1) + side] = _UNREACHED
    return best


@compiled()
def edits_between(a: np.ndarray, b: np.ndarray, limit: int, waves: np.ndarray) -> int:
    """The Levenshtein distance, or `limit + 1` if it is more than `limit`.

    It is exact up to `EXACT_EDITS`. Beyond that it may be too high, and it gives up on sequences
    that have looked unrelated from their start.
    """
    goal = len(b) - len(a)
    if abs(goal) > limit:
        return limit + 1
    _first_wave(a, b, waves)
    d = best = 0
    while _reach(waves, d, goal) < len(a):
        is_hopeless = d > EXACT_EDITS + abs(goal) and _reach(waves, d, best) < _HOPELESS_PACE * d
        if d == limit or d + 1 == len(waves) or is_hopeless:
            return limit + 1
        d += 1
        low, high = goal - (limit - d), goal + (limit - d)  # no others can reach the goal in time
        if d > EXACT_EDITS:
            centre = best if 2 * _reach(waves, d - 1, best) + best < 2 * len(a) else goal
            centre = min(max(centre, waves[d - 1, 0], low), waves[d - 1, 1], high)
            low, high = max(low, centre - EXACT_EDITS), min(high, centre + EXACT_EDITS)
        best = _next_wave(a, b, waves, d, low, high)
        if waves[d, 0] > waves[d, 1]:
            return limit + 1
    return d


@compiled()
def traced_edits(a: np.ndarray, b: np.ndarray, count: int, waves: np.ndarray) -> np.ndarray:
    """The edits that turn `a` into `b`, in order, just after `edits_between` has found `count`."""
    edits, k = np.empty(count, np.int32), len(b) - len(a)
    for d in range(count, 0, -1):
        substituted, deleted = _reach(waves, d - 1, k) + 1, _reach(waves, d - 1, k + 1) + 1
        inserted = _reach(waves, d - 1, k - 1)
        stop = min(len(a), len(b) - k)  # an edit that would pass either end is no edit
        substituted = substituted if substituted <= stop else _UNREACHED
        deleted = deleted if deleted <= stop else _UNREACHED
        inserted = inserted if inserted <= stop else _UNREACHED
        if substituted >= max(deleted, inserted):
            edits[d - 1] = KINDS * (substituted - 1) + b[substituted - 1 + k]
        elif deleted >= inserted:
            edits[d - 1], k = KINDS * (deleted - 1) + DELETION, k + 1
        else:
            edits[d - 1], k = KINDS * inserted + INSERTION + b[inserted + k - 1], k - 1
    return edits


@compiled()
def shared_stretch(a: np.ndarray, b: np.ndarray, waves: np.ndarray) -> tuple[int, int, int, int]:
    """Where the main stretch that two sequences share starts and ends in `a`, and then in `b`.

    It is empty if they share no k-mer.
    """
    i, j = _seed(a, b)
    if i < 0:
        return 0, 0, 0, 0
    a_left, b_left = _extend(a[:i][::-1].copy(), b[:j][::-1].copy(), waves)
    a_right, b_right = _extend(a[i:], b[j:], waves)
    return i - a_left, i + a_right, j - b_left, j + b_right


@compiled()
def _seed(a: np.ndarray, b: np.ndarray) -> tuple[int, int]:
    """Where a shared k-mer starts in each, on the diagonal that has the most. Else -1 for both."""
    slots = 1 << int(np.log2(len(a) + 1) + 3)
    kmer_in_slot, place_in_slot = np.full(slots, -1, np.int32), np.empty(slots, np.int32)
    last_bases, kmer = 4**_SEED_BASES - 1, 0
    for i in range(len(a)):
        kmer = (kmer << 2 | a[i] & 3) & last_bases
        if i >= _SEED_BASES - 1:
            slot = kmer * 0x9E3779B1 >> 12 & slots - 1
            kmer_in_slot[slot], place_in_slot[slot] = kmer, i
    votes, most, seed = np.zeros(len(a) + len(b), np.int32), 0, (-1, -1)
    for j in range(len(b)):
        kmer = (kmer << 2 | b[j] & 3) & last_bases
        slot = kmer * 0x9E3779B1 >> 12 & slots - 1
        if j >= _SEED_BASES - 1 and kmer_in_slot[slot] == kmer:
            i = place_in_slot[slot]
            votes[len(a) + j - i] += 1
            if votes[len(a) + j - i] > most:
                most, seed = most + 1, (i - _SEED_BASES + 1, j - _SEED_BASES + 1)
    return seed


@compiled()
def _extend(a: np.ndarray, b: np.ndarray, waves: np.ndarray) -> tuple[int, int]:
    """How many bases at the start of each are alike."""
    _first_wave(a, b, waves)
    best, top_score, ends = 0, -1.0, (0, 0)
    for d in range(len(waves) - 1):
        i = _reach(waves, d, best)
        score = i + best / 2 - _EDIT_PENALTY * d
        if score > top_score:
            top_score, ends = score, (i, i + best)
        if score < top_score - _LARGEST_DROP:
            break
        best = _next_wave(a, b, waves, d + 1, best - _LARGEST_DROP, best + _LARGEST_DROP)
    return ends


@compiled()
def facing_part(longer: np.ndarray, shorter: np.ndarray, waves: np.ndarray) -> tuple[int, int]:
    """Where the part of one sequence that faces the whole of a shorter one starts and ends."""
    start, end, own_start, own_end = shared_stretch(longer, shorter, waves)
    return max(start - own_start, 0), min(end + len(shorter) - own_end, len(longer))


@compiled()
def overlap(a: np.ndarray, b: np.ndarray, waves: np.ndarray) -> tuple[int, int, int, int]:
    """Where the parts that face each other start and end in `a`, and then in `b`.

    They are the shared stretch, carried on at each side until one sequence ends.
    """
    start, end, b_start, b_end = shared_stretch(a, b, waves)
    if start == end:
        return 0, len(a), 0, len(b)
    before, after = min(start, b_start), min(len(a) - end, len(b) - b_end)
    return start - before, end + after, b_start - before, b_end + after
