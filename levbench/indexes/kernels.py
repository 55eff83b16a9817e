"""The compiled loops of brute-force search."""

import numpy as np

from levbench.compiling import compiled


@compiled(inline="always")
def _offer(scores: np.ndarray, items: np.ndarray, score: float, item: int) -> None:
    """Put an item into a sorted list of the least scores, dropping the last."""
    at = len(scores) - 1
    while at and scores[at - 1] > score:
        scores[at], items[at] = scores[at - 1], items[at - 1]
        at -= 1
    scores[at], items[at] = score, item


@compiled()
def keep_least(tile: np.ndarray, first: int, scores: np.ndarray, items: np.ndarray) -> None:
    """Merge a (query, item) tile of scores, whose items count from `first`, into each list."""
    for query in range(len(tile)):
        row, least, kept = tile[query], scores[query], items[query]
        worst = least[-1]
        for column in range(len(row)):
            if row[column] < worst:
                _offer(least, kept, row[column], first + column)
                worst = least[-1]


@compiled(fastmath=True)
def elementwise(queries: np.ndarray, items: np.ndarray, hamming: bool) -> np.ndarray:
    """L1 or Hamming distance from every query to every item."""
    tile = np.empty((len(queries), len(items)), np.float32)
    for i in range(len(queries)):
        for j in range(len(items)):
            a, b, count, total = queries[i], items[j], np.int32(0), np.float32(0)
            if hamming:
                for x in range(len(a)):
                    count = np.int32(count + (a[x] != b[x]))
            elif a.itemsize == 1:
                for x in range(len(a)):
                    count = np.int32(count + np.abs(np.int32(np.int32(a[x]) - np.int32(b[x]))))
            else:
                for x in range(len(a)):
                    total += np.abs(np.float32(a[x]) - np.float32(b[x]))
            tile[i, j] = total + count
    return tile
