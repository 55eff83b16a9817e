"""Approximate search of Euclidean vectors, in USearch's navigable graph (HNSW)."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.errors import Skip
from levbench.metrics import EUCLIDEAN_METRICS, as_euclidean


class Graph(Index):
    """Walks a graph of near neighbours. It is approximate, and serves Euclidean metrics."""

    name = "graph"
    expansion: Annotated[int, Gt(0)] = 256  # candidates that a search keeps in hand

    _graph: Any = None

    def build(self, items: np.ndarray, space: Space) -> None:
        if space.metric not in EUCLIDEAN_METRICS:
            raise Skip(f"the {self.name} index serves only {', '.join(EUCLIDEAN_METRICS)}")
        self._metric, self._threads = space.metric, space.threads
        if self._graph is None:
            from usearch.index import Index as USearch

            self._graph = USearch(
                ndim=items.shape[1], metric="l2sq", dtype="f32", expansion_search=self.expansion
            )
        new = np.arange(len(self._graph), len(items))
        self._graph.add(new, as_euclidean(self._metric, items[new]), threads=self._threads)

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        matches = self._graph.search(as_euclidean(self._metric, queries), k, threads=self._threads)
        found = np.full((len(queries), k), NOT_FOUND)
        if len(queries) == 1:  # USearch answers one query with a plain list of what it found
            found[0, : len(matches.keys)] = matches.keys
        else:
            filled = np.arange(k) < matches.counts[:, None]
            found[filled] = matches.keys[filled]
        return found
