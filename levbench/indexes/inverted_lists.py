"""Inverted lists: the items that share the most entries with a query, without visiting the rest."""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np

from levbench.contracts.index import Index, Space
from levbench.errors import Skip

_LONGEST = 48
_HEAD = 2  # what is read of a longer list, such as that of a primer's k-mer
_QUERIES = 4096


class InvertedLists(Index):
    """Looks up the items that share entries with a query. It is approximate, and serves hashes."""

    name = "inverted-lists"

    def build(self, items: np.ndarray, space: Space) -> None:
        if space.metric != "hamming" or items.dtype.kind not in "biu":
            raise Skip(f"the {self.name} index serves only integers under Hamming distance")
        self._threads = space.threads
        self._count, self._shift = len(items), np.uint32(31 - min(items.size.bit_length(), 26))
        keys = _keys(items).ravel()
        # Sorting keys with their item numbers packed below them is far quicker than an argsort.
        numbers = np.arange(len(items), dtype=np.uint64).repeat(items.shape[1])
        entries = np.sort(keys.astype(np.uint64) << 32 | numbers)
        self._keys, self._items = (entries >> 32).astype(np.uint32), entries.astype(np.int32)
        sizes = np.bincount(self._keys >> self._shift, minlength=2 ** (32 - int(self._shift)))
        self._starts = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes, out=self._starts[1:])
        self.share_read_whole = sizes[sizes <= _LONGEST].sum() / len(keys)

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        with ThreadPoolExecutor(self._threads) as pool:
            parts = np.array_split(queries, self._threads)
            return np.concatenate(list(pool.map(self._most_voted, parts, repeat(k))))

    def _most_voted(self, queries: np.ndarray, k: int) -> np.ndarray:
        found = np.full((len(queries), k), -1)
        for start in range(0, len(queries), _QUERIES):
            query, item, votes = self._votes(queries[start : start + _QUERIES])
            order = np.argsort(query - votes / (queries.shape[1] + 1), kind="stable")
            place = np.arange(len(query)) - np.searchsorted(query, query)
            found[start + query[place < k], place[place < k]] = item[order][place < k]
        return found

    def _votes(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (query, item) that shares an entry, by query. A long list counts for less."""
        keys = _keys(queries).ravel()
        slots = keys >> self._shift
        starts = self._starts.take(slots)
        sizes = self._starts.take(slots + 1) - starts
        read = np.where(sizes > _LONGEST, _HEAD, sizes)
        asker = np.arange(len(keys)).repeat(read)
        entry = np.arange(len(asker)) + (starts - read.cumsum() + read).take(asker)
        equal = self._keys.take(entry) == keys.take(asker)
        asker, entry = asker[equal], entry[equal]
        pairs = asker // queries.shape[1] * self._count + self._items.take(entry)
        packed = np.sort(pairs << 1 | (sizes.take(asker) <= _LONGEST))
        first = np.flatnonzero(np.diff(packed >> 1, prepend=-1))
        votes = (
            np.add.reduceat(np.where(packed & 1, 1, 1 / _LONGEST), first) if len(first) else first
        )
        query, item = np.divmod(packed[first] >> 1, self._count)
        return query, item, votes


def _keys(vectors: np.ndarray) -> np.ndarray:
    """A well-mixed number for each (coordinate, value)."""
    coordinate = np.arange(vectors.shape[1], dtype=np.uint32) * np.uint32(0x7FEB352D)
    keys = (vectors.astype(np.uint32) + coordinate) * np.uint32(0x9E3779B1)
    return (keys ^ keys >> 15) * np.uint32(0x85EBCA6B)
