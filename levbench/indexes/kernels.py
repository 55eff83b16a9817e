"""The compiled loop of brute-force search."""

import numpy as np

from levbench.compiling import compiled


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
