"""The compiled loops that compare sketches, which are given as rows of 32-bit words.

A sketch's first word is its read's length.
"""

import numpy as np

from levbench.compiling import compiled
from levbench.kernels import (
    ABREAST,
    aligned_zeros,
    count_unequal_bits,
    transpose_words,
    unequal_bits,
)


@compiled(nogil=True)
def differences(
    u: np.ndarray, v: np.ndarray, left: np.ndarray, right: np.ndarray, parts: np.ndarray
) -> np.ndarray:
    """For each pair `u[left[i]]` and `v[right[i]]`: each part's unequal bits, then the length gap.

    `parts` has the word at which each part starts, and then the end of the last.
    """
    counts = np.empty((len(left), len(parts)), np.int32)
    for pair in range(len(left)):
        a, b = u[left[pair]], v[right[pair]]
        for part in range(len(parts) - 1):
            total = np.uint32(0)
            for word in range(np.uint64(max(parts[part], 1)), np.uint64(parts[part + 1])):
                total = np.uint32(total + unequal_bits(a[word], b[word]))
            counts[pair, part] = total
        counts[pair, -1] = abs(np.int64(a[0]) - np.int64(b[0]))
    return counts


@compiled(nogil=True)
def all_rough(
    u: np.ndarray,
    v: np.ndarray,
    parts: np.ndarray,
    weights: np.ndarray,
    u_terms: np.ndarray,
    v_terms: np.ndarray,
    widest_gap: int,
    rough: np.ndarray,
) -> None:
    """Fill `rough` with each pair's weighted sum of its `differences` and its own two terms.

    It is 0 where the lengths are more than `widest_gap` apart.
    """
    columns, counts = aligned_zeros(u.shape[1]), aligned_zeros(1)[0]
    lengths, terms = np.zeros(ABREAST, np.int32), np.zeros(ABREAST, np.int32)
    sums = aligned_zeros(1).view(np.int32)[0]
    queries = u.copy()
    queries[:, 0] = 0  # the length is compared as a number, and not by its bits
    for first in range(0, len(v), ABREAST):
        items = v[first : first + ABREAST]
        transpose_words(items, columns)
        lengths[: len(items)], terms[: len(items)] = items[:, 0], v_terms[first : first + ABREAST]
        columns[0] = 0
        for i in range(len(u)):
            query, length, term = queries[i], np.int32(u[i, 0]), u_terms[i]
            for j in range(ABREAST):
                sums[j] = term + terms[j]
            for part in range(len(parts) - 1):
                weight = weights[part]
                stop = parts[part + 1] if weight else 0  # some parts say nothing of unrelated reads
                count_unequal_bits(query, columns, parts[part], stop, counts)
                for j in range(ABREAST):
                    sums[j] += weight * np.int32(counts[j])
            weight = weights[-1]
            for j in range(ABREAST):
                gap = np.int32(abs(np.int32(length - lengths[j])))
                sums[j] = np.int32(sums[j] + weight * gap) * (gap <= np.int32(widest_gap))
            target = rough[i, first:]
            for j in range(len(items)):
                target[j] = sums[j]
