"""The compiled loops behind `all_pairs` and `calibration.apply`.

Importing numba is slow, so import this module only where it is about to be used.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import intrinsic

from levbench.compiling import compiled

_STEP = 8  # coordinates that are added up in registers before their sum is stored
_CHUNK = 64  # coordinates of those rows that are held in the cache: a multiple of `_STEP`
_ITEMS = 512  # rows of `v` that are compared side by side
ABREAST = 64  # the same for rows of bits: at 512 bytes each, they fill the nearest cache
WORDS_AT_ONCE = 4
_CACHE_LINE_BYTES = 64
_BUCKETS = 4096  # into which `look_up` divides the range of its cuts


@compiled(inline="always")
def _add_terms(
    term: Callable[[Any, Any], Any], sum_type: type, u: np.ndarray, v: np.ndarray, out: np.ndarray
) -> None:
    """Add `term(u[i, x], v[j, x])` to `out[i, j]`, for every i, j and coordinate x.

    A piece of `v` is transposed, so that one vector instruction serves many pairs and no pair
    needs a sum across a register. That makes short vectors as efficient as long ones.
    `sum_type` must hold the sum of `_CHUNK` terms. The narrower it is, the more pairs are served.
    """
    query = np.empty(_CHUNK, u.dtype)
    columns = np.empty((_CHUNK, _ITEMS), v.dtype)
    sums: np.ndarray = np.empty(_ITEMS, sum_type)
    for first in range(0, len(v), _ITEMS):
        items = min(_ITEMS, len(v) - first)
        for start in range(0, u.shape[1], _CHUNK):
            width = min(_CHUNK, u.shape[1] - start)
            # The last step may run past the width. Zeros on both sides then add nothing.
            query[width:] = 0
            columns[width : width + _STEP] = 0
            for j in range(items):
                item = v[first + j, start:]
                for x in range(width):
                    columns[x, j] = item[x]
            for i in range(len(u)):
                source, target = u[i, start:], out[i, first:]
                for x in range(width):
                    query[x] = source[x]
                sums[:] = 0
                for step in range((width + _STEP - 1) // _STEP):
                    for j in range(_ITEMS):
                        total = sums[j]
                        for offset in range(_STEP):
                            x = step * _STEP + offset
                            total = sum_type(total + sum_type(term(query[x], columns[x, j])))
                        sums[j] = total
                for j in range(items):
                    target[j] += np.float32(sums[j])


@intrinsic
def _set_bits(typing_context: Any, word: Any) -> Any:
    """The processor's own count of the bits that are set in a word, which numba does not offer."""
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


@compiled()
def _unequal(a: Any, b: Any) -> Any:
    return a != b


@compiled()
def unequal_bits(a: np.uint32, b: np.uint32) -> np.uint32:
    """The number of bits in which two words differ."""
    return _set_bits(np.uint32(a ^ b))  # type: ignore[call-arg]  # numba adds the context


@compiled()
def _byte_gap(a: Any, b: Any) -> Any:
    return np.uint8(max(a, b) - min(a, b))


@compiled(fastmath=True)
def _float_gap(a: Any, b: Any) -> Any:
    return abs(a - b)


@compiled(nogil=True)
def add_hamming(u: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """Add to `out[i, j]` the number of coordinates in which `u[i]` and `v[j]` differ."""
    _add_terms(_unequal, np.uint8, u, v, out)


@compiled()
def aligned_zeros(rows: int) -> np.ndarray:
    """Rows of `ABREAST` words that start on a cache line. Otherwise each load would take two."""
    line = _CACHE_LINE_BYTES // 4
    room = np.zeros(rows * ABREAST + line, np.uint32)
    start = line - np.int64(room.ctypes.data) // 4 % line
    return room[start : start + rows * ABREAST].reshape(rows, ABREAST)


@compiled(inline="always")
def transpose_words(items: np.ndarray, columns: np.ndarray) -> None:
    """Make each of up to `ABREAST` rows of words a column, for `count_unequal_bits`."""
    for j in range(len(items)):
        for word in range(items.shape[1]):
            columns[word, j] = items[j, word]


@compiled(inline="always")
def count_unequal_bits(
    query: np.ndarray, columns: np.ndarray, start: int, stop: int, counts: np.ndarray
) -> None:
    """Set `counts[j]` to the bits that differ between `query` and column j, in a range of words.

    There are `ABREAST` columns, and the range is a multiple of `WORDS_AT_ONCE` long.
    """
    for j in range(ABREAST):
        counts[j] = 0
    for first in range(start, stop, WORDS_AT_ONCE):
        a, b = np.uint64(first), np.uint64(first + 1)  # unsigned, so that no index can wrap
        c, d = np.uint64(first + 2), np.uint64(first + 3)
        query_a, query_b, query_c, query_d = query[a], query[b], query[c], query[d]
        for j in range(ABREAST):
            counts[j] += np.uint32(
                unequal_bits(query_a, columns[a, j])
                + unequal_bits(query_b, columns[b, j])
                + unequal_bits(query_c, columns[c, j])
                + unequal_bits(query_d, columns[d, j])
            )


@compiled(nogil=True)
def add_bit_hamming(u: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """Add to `out[i, j]` the number of bits in which `u[i]` and `v[j]` differ.

    Both are of uint32, and as wide as a multiple of `WORDS_AT_ONCE`.
    """
    columns, counts = aligned_zeros(u.shape[1]), aligned_zeros(1)[0]
    for first in range(0, len(v), ABREAST):
        items = v[first : first + ABREAST]
        transpose_words(items, columns)
        for i in range(len(u)):
            count_unequal_bits(u[i], columns, 0, u.shape[1], counts)
            target = out[i, first:]
            for j in range(len(items)):
                target[j] += np.float32(counts[j])


@compiled(nogil=True)
def add_byte_l1(u: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """Add to `out[i, j]` the L1 distance between `u[i]` and `v[j]`, of one-byte integers."""
    _add_terms(_byte_gap, np.uint16, u, v, out)


@compiled(nogil=True, fastmath=True)
def add_float_l1(u: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """Add to `out[i, j]` the L1 distance between `u[i]` and `v[j]`, of floats."""
    _add_terms(_float_gap, np.float32, u, v, out)


@compiled(nogil=True)
def look_up(cuts: np.ndarray, answers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`answers[n]` for each of the `values`, where n of the `cuts` lie below that value.

    The cuts must be sorted, and are best distinct. A binary search would take many steps. Here a
    table gives the count below each of many equal buckets, and the few cuts within a value's own
    bucket are then stepped over.
    """
    finite = cuts[np.isfinite(cuts)]
    lowest, span = (finite[0], finite[-1] - finite[0]) if len(finite) else (0.0, 0.0)
    scale = _BUCKETS / span if span else 1.0
    below_bucket = np.zeros(_BUCKETS + 2, np.uint32)
    for cut in cuts:
        below_bucket[_bucket(cut, lowest, scale) + np.uint32(1) :] += np.uint32(1)
    stops = np.append(cuts, np.inf)  # no value steps over the last
    found = np.empty(len(values), answers.dtype)
    for i, value in enumerate(values):
        count = np.uint64(below_bucket[_bucket(value, lowest, scale)])
        count += np.uint64(stops[count] < value)  # the usual one step, with no branch to mispredict
        while stops[count] < value:
            count += np.uint64(1)
        found[i] = answers[count]
    return found


@compiled(inline="always")
def _bucket(value: float, lowest: float, scale: float) -> np.uint32:
    """The bucket of a value, from 0 to `_BUCKETS`. The two at the ends take all that is beyond."""
    place = (value - lowest) * scale
    return np.uint32(min(place, _BUCKETS) if place > 0 else 0)
