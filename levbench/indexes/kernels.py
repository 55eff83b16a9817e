"""The compiled loops of brute-force search."""

import numpy as np

from levbench.compiling import compiled
from levbench.kernels import ABREAST, aligned_zeros, count_unequal_bits, transpose_words


@compiled(inline="always")
def _insert(scores: np.ndarray, items: np.ndarray, score: float, item: int) -> None:
    """Put an item into a sorted list of the least scores, dropping the last."""
    at = len(scores) - 1
    while at and scores[at - 1] > score:
        scores[at], items[at] = scores[at - 1], items[at - 1]
        at -= 1
    scores[at], items[at] = score, item


@compiled()
def keep_least(tile: np.ndarray, first_item: int, scores: np.ndarray, items: np.ndarray) -> None:
    """Merge a tile of scores into each query's list of its best items so far.

    Args:
        tile: A score for each query and each of some consecutive items. Lower is nearer.
        first_item: The number of the item in the tile's first column.
        scores: Each query's least scores so far, in ascending order. It is updated in place.
        items: The items that have those scores. It is updated in place.
    """
    for query in range(len(tile)):
        new_scores, kept_scores, kept_items = tile[query], scores[query], items[query]
        worst_kept = kept_scores[-1]
        for column in range(len(new_scores)):
            if new_scores[column] < worst_kept:
                _insert(kept_scores, kept_items, new_scores[column], first_item + column)
                worst_kept = kept_scores[-1]


@compiled(nogil=True)
def keep_nearest_bits(
    queries: np.ndarray, words: np.ndarray, scores: np.ndarray, items: np.ndarray
) -> None:
    """As `keep_least`, for the unequal bits between `queries` and every row of `words`.

    Counting bits is so quick that writing the counts to a tile would take as long.
    """
    columns, counts = aligned_zeros(words.shape[1]), aligned_zeros(1)[0]
    for first in range(0, len(words), ABREAST):
        abreast = words[first : first + ABREAST]
        transpose_words(abreast, columns)
        for query in range(len(queries)):
            count_unequal_bits(queries[query], columns, 0, words.shape[1], counts)
            worst_kept, any_nearer = scores[query, -1], False
            for j in range(ABREAST):
                any_nearer |= np.float32(np.int32(counts[j])) < worst_kept
            if any_nearer:
                _keep_counts(counts, first, len(abreast), scores, items, query)


@compiled()
def _keep_counts(
    counts: np.ndarray, first: int, size: int, scores: np.ndarray, items: np.ndarray, query: int
) -> None:
    kept_scores, kept_items = scores[query], items[query]
    worst_kept = kept_scores[-1]
    for j in range(size):
        if counts[j] < worst_kept:
            _insert(kept_scores, kept_items, counts[j], first + j)
            worst_kept = kept_scores[-1]
