"""Exact search, by comparing every query with every item."""

import numpy as np

from levbench.all_pairs import all_pairs, tiles
from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.metrics import as_words


class BruteForce(Index):
    """Compares every query with every item. It is exact, and serves any distance."""

    name = "brute-force"

    def build(self, items: np.ndarray, space: Space) -> None:
        self._items, self._space = items, space

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        from levbench.indexes.kernels import keep_least, keep_nearest_bits  # numba is slow
        from levbench.kernels import WORDS_AT_ONCE

        least_distances = np.full((len(queries), k), np.inf, np.float32)
        found = np.full((len(queries), k), NOT_FOUND)
        if self._space.metric == "bit-hamming":
            queries, words = (as_words(each, WORDS_AT_ONCE) for each in (queries, self._items))
            for rows, _ in tiles(len(queries), 1):
                keep_nearest_bits(queries[rows], words, least_distances[rows], found[rows])
            return found
        for rows, columns in tiles(len(queries), len(self._items)):
            distances = self._distances(queries[rows], self._items[columns])
            keep_least(distances, columns.start, least_distances[rows], found[rows])
        return found

    def _distances(self, queries: np.ndarray, items: np.ndarray) -> np.ndarray:
        metric = self._space.metric
        if metric is None:
            return np.ascontiguousarray(self._space.distance_all(queries, items), np.float32)
        # A square root changes no order.
        return all_pairs("sqeuclidean" if metric == "l2" else metric, queries, items)
