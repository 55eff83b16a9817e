"""The default index, which takes whichever built-in one suits the vectors."""

import numpy as np

from levbench.contracts.index import Index, Space
from levbench.indexes.brute_force import BruteForce
from levbench.indexes.graph import Graph
from levbench.indexes.inverted_lists import InvertedLists
from levbench.indexes.sieve import QUARTERS, Sieve
from levbench.metrics import EUCLIDEAN_METRICS

GRAPH_FROM = 200_000  # items: an estimate of where a graph overtakes a matrix product
_SIEVE_FROM = 256  # bytes of a vector
_HASH_BYTES = 4  # narrower integers have too few values to be hashes
_LEAST_SHARE_READ = 0.6  # of all entries, that must lie in lists short enough to be read whole


class Auto(Index):
    """Inverted lists for hashes, a graph for very many Euclidean vectors, or else brute force."""

    name = "auto"

    _chosen: Index = BruteForce()

    def build(self, items: np.ndarray, space: Space) -> None:
        if _are_hashes(items, space):
            self._chosen = lists = InvertedLists()
            lists.build(items, space)
            if lists.share_read_whole > _LEAST_SHARE_READ:
                return
        if not _suit_a_graph(items, space):
            self._chosen = BruteForce()
        elif not isinstance(self._chosen, Graph):  # one that is already there only grows
            self._chosen = Graph()
        self._chosen.build(items, space)

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        return self._chosen.nearest(queries, k)

    def alternatives(self, items: np.ndarray, space: Space) -> list[Index]:
        if _are_hashes(items, space):
            return [BruteForce(), InvertedLists()]
        if space.metric == "bit-hamming" and items[0].nbytes >= _SIEVE_FROM:
            return [BruteForce(), *(Sieve(quarter=1 + each) for each in range(QUARTERS))]
        return [BruteForce(), Graph()] if _suit_a_graph(items, space) else [BruteForce()]

    def description(self) -> str:
        return self._chosen.description()


def _are_hashes(items: np.ndarray, space: Space) -> bool:
    return space.metric == "hamming" and items.dtype.kind in "iu" and items.itemsize >= _HASH_BYTES


def _suit_a_graph(items: np.ndarray, space: Space) -> bool:
    return space.metric in EUCLIDEAN_METRICS and len(items) >= GRAPH_FROM
