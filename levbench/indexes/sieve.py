"""Approximate search of long rows of bits, which scans only a part of each."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.errors import Skip
from levbench.indexes.brute_force import BruteForce
from levbench.metrics import paired

QUARTERS = 4
_SHORTLIST = 32  # or k, if that is more


class Sieve(Index):
    """Scans one quarter of every vector for a shortlist, which the whole vectors then put in order.

    It is approximate, and serves `bit-hamming`. Which `quarter` says the most depends on the
    method, so the search suite lets validation reads choose.
    """

    name = "sieve"
    quarter: Annotated[int, Ge(1), Le(QUARTERS)] = 1

    def build(self, items: np.ndarray, space: Space) -> None:
        if space.metric != "bit-hamming" or items.shape[1] < QUARTERS:
            raise Skip(f"the {self.name} index serves only bit-hamming, on four numbers or more")
        self._items, self._scan = items, BruteForce()
        self._scan.build(self._part_of(items), space)

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        shortlist = self._scan.nearest(self._part_of(queries), max(k, _SHORTLIST))
        bits = np.column_stack(
            [paired("bit-hamming", queries, self._items[column]) for column in shortlist.T]
        )
        order = np.where(shortlist == NOT_FOUND, np.inf, bits).argsort(axis=1, kind="stable")
        return np.take_along_axis(shortlist, order[:, :k], axis=1)

    def _part_of(self, vectors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.array_split(vectors, QUARTERS, axis=1)[self.quarter - 1])
