"""One index for every method, which picks its way of searching from the metric and the size."""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any

import numpy as np

from levbench.method import Method
from levbench.metrics import unit
from levbench.neighbours.lists import Lists

GRAPH_FROM = 200_000  # an estimate of where a graph overtakes a matrix product with every item
_TILE_BYTES = 2**18
_QUERIES = 512
_WHOLE = 0.6  # the share of entries that must lie in lists short enough to be read whole


class Index:
    """Exact brute force, but for two approximate cases.

    Hashes compared by Hamming distance are looked up in inverted lists. Very many Euclidean
    vectors go into a USearch graph.
    """

    def __init__(self, method: Method, threads: int = 1, lists: bool | None = None) -> None:
        """`lists` forces or forbids inverted lists. By default they serve if few are long."""
        self.method, self.threads, self._wants_lists = method, threads, lists
        standard = method.refines_metric or type(method).distance is Method.distance
        self.metric = method.metric if standard else "own"
        self.euclidean = self.metric in ("l2", "sqeuclidean", "cosine")
        self.items = np.empty((0, 0))
        self._graph: Any = None
        self._lists: Lists | None = None

    def add(self, vectors: np.ndarray) -> "Index":
        vectors = self._prepare(vectors)
        self.items = np.concatenate([self.items, vectors]) if len(self.items) else vectors
        hashes = self.metric == "hamming" and vectors.dtype.kind in "iu" and vectors.itemsize >= 4
        if hashes and self._wants_lists is not False:
            lists = Lists(self.items)
            self._lists = lists if self._wants_lists or lists.share_read_whole > _WHOLE else None
        elif self.euclidean and len(self.items) >= GRAPH_FROM:
            if self._graph is None:
                from usearch.index import Index as Graph

                self._graph = Graph(
                    ndim=vectors.shape[1], metric="l2sq", dtype="f32", expansion_search=256
                )
            new = np.arange(len(self._graph), len(self.items))
            self._graph.add(new, self.items[new], threads=self.threads)
        return self

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Each query's k nearest items, nearest first, filled with -1 where there are fewer."""
        queries = self._prepare(queries)
        if not (len(queries) and len(self.items)):
            return np.full((len(queries), k), -1)
        if self._lists:
            with ThreadPoolExecutor(self.threads) as pool:
                parts = np.array_split(queries, self.threads)
                return np.concatenate(list(pool.map(self._lists.nearest, parts, repeat(k))))
        if self._graph is not None:
            keys = self._graph.search(queries, k, threads=self.threads).keys
            return keys.reshape(len(queries), k).astype(np.int64)
        return self._scan(queries, k)

    def _scan(self, queries: np.ndarray, k: int) -> np.ndarray:
        from levbench.neighbours.kernels import keep_least  # numba takes a second to start

        scores = np.full((len(queries), k), np.inf, np.float32)
        found = np.full((len(queries), k), -1)
        step = max(64, _TILE_BYTES // self.items[0].nbytes)
        for start in range(0, len(queries), _QUERIES):
            rows = slice(start, start + _QUERIES)
            for first in range(0, len(self.items), step):
                tile = self._tile(queries[rows], self.items[first : first + step])
                keep_least(tile, first, scores[rows], found[rows])
        return found

    def _prepare(self, vectors: np.ndarray) -> np.ndarray:
        vectors = np.ascontiguousarray(vectors, np.float32 if self.euclidean else None)
        return unit(vectors) if self.metric == "cosine" else vectors

    def _tile(self, queries: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Scores that put each query's items in the order of the method's distance."""
        if self.euclidean:
            tile = queries @ (-2 * items.T)
            return np.add(tile, np.einsum("ij,ij->i", items, items), out=tile)
        if self.metric != "own":
            from levbench.neighbours.kernels import elementwise

            return elementwise(queries, items, self.metric == "hamming")
        # A method's own distance goes row by row, so slide the items past the queries.
        count, size = len(queries), len(items)
        ring = items[np.arange(size + count) % size]
        slid = np.array([self.method.distance(queries, ring[i : i + count]) for i in range(size)])
        query = np.arange(count)[:, None]
        return slid[(np.arange(size) - query) % size, query].astype(np.float32, copy=False)
