"""Exact search, by comparing every query with every item."""

import numpy as np

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.metrics import EUCLIDEAN_METRICS, as_euclidean

# A tile is some queries by some items, few enough to stay in the processor's cache.
_TILE_BYTES = 2**18  # of items
_FEWEST_TILE_ITEMS = 64
_TILE_QUERIES = 512


class BruteForce(Index):
    """Compares every query with every item. It is exact, and serves any distance."""

    name = "brute-force"

    def build(self, items: np.ndarray, space: Space) -> None:
        self._space = space
        self._items = self._prepared(items)

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        from levbench.indexes.kernels import keep_least  # numba takes a second to start

        queries, items = self._prepared(queries), self._items
        least_scores = np.full((len(queries), k), np.inf, np.float32)
        found = np.full((len(queries), k), NOT_FOUND)
        tile_items = max(_FEWEST_TILE_ITEMS, _TILE_BYTES // items[0].nbytes)
        for first_query in range(0, len(queries), _TILE_QUERIES):
            rows = slice(first_query, first_query + _TILE_QUERIES)
            for first_item in range(0, len(items), tile_items):
                scores = self._scores(queries[rows], items[first_item : first_item + tile_items])
                keep_least(scores, first_item, least_scores[rows], found[rows])
        return found

    def _prepared(self, vectors: np.ndarray) -> np.ndarray:
        if self._space.metric in EUCLIDEAN_METRICS:
            return as_euclidean(self._space.metric, vectors)
        if self._space.metric and vectors.dtype == np.float16:  # which numba cannot compute with
            return np.ascontiguousarray(vectors, np.float32)
        return np.ascontiguousarray(vectors)

    def _scores(self, queries: np.ndarray, items: np.ndarray) -> np.ndarray:
        """A (query, item) matrix that puts each query's items in the order of their distance."""
        metric = self._space.metric
        if metric is None:
            return self._own_distances(queries, items)
        if metric in EUCLIDEAN_METRICS:
            # The squared distance, less the query's own squared length, which changes no order.
            scores = queries @ (-2 * items.T)
            return np.add(scores, np.einsum("ij,ij->i", items, items), out=scores)
        from levbench.indexes.kernels import elementwise

        return elementwise(queries, items, metric == "hamming")

    def _own_distances(self, queries: np.ndarray, items: np.ndarray) -> np.ndarray:
        """A method's own distance goes row by row, so the items slide past the queries."""
        ring = items[np.arange(len(items) + len(queries)) % len(items)]
        by_shift = np.array(
            [
                self._space.distance(queries, ring[shift : shift + len(queries)])
                for shift in range(len(items))
            ]
        )
        query = np.arange(len(queries))[:, None]
        shift_that_meets = (np.arange(len(items)) - query) % len(items)
        return by_shift[shift_that_meets, query].astype(np.float32, copy=False)
