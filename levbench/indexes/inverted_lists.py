"""Inverted lists: the items that share the most entries with a query, without visiting the rest.

An entry is a vector's value at one coordinate. Each is hashed to a 32-bit key, and the top bits of
the key choose a list. A list holds the keys that fall in it, each with the item that it came from.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.errors import Skip

_KEY_BITS = 32
_MOST_LIST_BITS = 27  # the table of where the lists start then takes 0.5 GB

# A long list, such as that of a primer's k-mer, is slow to read and says little about a query.
# Only its head is read, and its votes are so light that they mostly just break ties.
_LONGEST_SHORT_LIST = 48
_HEAD_OF_LONG_LIST = 2
_LONG_LIST_VOTE = 1 / _LONGEST_SHORT_LIST

_QUERIES_AT_ONCE = 4096  # bounds the memory of the votes

# Odd numbers with irregular bits: multiplying by one spreads the low bits over the high ones.
_COORDINATE_MIXER = np.uint32(0x7FEB352D)
_FIRST_MIXER = np.uint32(0x9E3779B1)
_SECOND_MIXER = np.uint32(0x85EBCA6B)


class InvertedLists(Index):
    """Looks up the items that share entries with a query. It is approximate, and serves hashes.

    An item that shares no entry with a query is not found for it.

    Attributes:
        share_read_whole: After `build`, the share of all entries that lie in short lists. Where
            it is low, the values repeat too much for this index to find the nearest items.
    """

    name = "inverted-lists"

    def build(self, items: np.ndarray, space: Space) -> None:
        if space.metric != "hamming" or items.dtype.kind not in "biu":
            raise Skip(f"the {self.name} index serves only integers under Hamming distance")
        self._threads, self._item_count = space.threads, len(items)

        # Sorting keys with their item numbers packed below them is far quicker than an argsort.
        item_numbers = np.arange(len(items), dtype=np.uint64).repeat(items.shape[1])
        packed = np.sort(_keys(items).astype(np.uint64) << _KEY_BITS | item_numbers)
        self._key_of_entry = (packed >> _KEY_BITS).astype(np.uint32)
        self._item_of_entry = packed.astype(np.int32)

        # With over twice as many lists as entries, few lists hold two different keys.
        list_bits = min(items.size.bit_length() + 1, _MOST_LIST_BITS)
        self._list_shift = np.uint32(_KEY_BITS - list_bits)
        sizes = np.bincount(self._key_of_entry >> self._list_shift, minlength=2**list_bits)
        self._list_starts = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes, out=self._list_starts[1:])
        self.share_read_whole = sizes[sizes <= _LONGEST_SHORT_LIST].sum() / items.size

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        with ThreadPoolExecutor(self._threads) as pool:
            parts = np.array_split(queries, self._threads)
            return np.concatenate(list(pool.map(self._most_voted, parts, repeat(k))))

    def _most_voted(self, queries: np.ndarray, k: int) -> np.ndarray:
        found = np.full((len(queries), k), NOT_FOUND)
        above_any_votes = queries.shape[1] + 1
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            query, item, votes = self._votes(queries[start : start + _QUERIES_AT_ONCE])
            # Scaled to below 1, the votes order each query's items and leave the queries in place.
            best_first = item[np.argsort(query - votes / above_any_votes, kind="stable")]
            rank = np.arange(len(query)) - np.searchsorted(query, query)
            is_kept = rank < k
            found[start + query[is_kept], rank[is_kept]] = best_first[is_kept]
        return found

    def _votes(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each query and item that share an entry, in order of query, and that item's votes."""
        query, item, is_from_short_list = self._shared_entries(queries)
        # One sort brings each pair's entries together, with the kind of list in the lowest bit.
        packed = np.sort((query * self._item_count + item) << 1 | is_from_short_list)
        pair, weight = packed >> 1, np.where(packed & 1, 1, _LONG_LIST_VOTE)
        first_of_pair = np.flatnonzero(np.diff(pair, prepend=-1))
        query, item = np.divmod(pair[first_of_pair], self._item_count)
        return query, item, np.add.reduceat(weight, first_of_pair)

    def _shared_entries(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each entry found in common: the query, the item, and whether its list is short."""
        keys = _keys(queries)
        lists = keys >> self._list_shift
        starts = self._list_starts.take(lists)
        sizes = self._list_starts.take(lists + 1) - starts
        is_short = sizes <= _LONGEST_SHORT_LIST
        to_read = np.where(is_short, sizes, _HEAD_OF_LONG_LIST)

        # Lay the entries to be read end to end, each beside the key that it is read for.
        key_index = np.arange(len(keys)).repeat(to_read)
        read_before = to_read.cumsum() - to_read
        entry = np.arange(len(key_index)) + (starts - read_before).take(key_index)

        is_same_key = self._key_of_entry.take(entry) == keys.take(key_index)
        key_index, entry = key_index[is_same_key], entry[is_same_key]
        query = key_index // queries.shape[1]
        return query, self._item_of_entry.take(entry), is_short.take(key_index)


def _keys(vectors: np.ndarray) -> np.ndarray:
    """A well-mixed hash of each entry's coordinate and value, one vector after another."""
    coordinate = np.arange(vectors.shape[1], dtype=np.uint32) * _COORDINATE_MIXER
    keys = (vectors.astype(np.uint32) + coordinate) * _FIRST_MIXER
    keys ^= keys >> 15  # the high bits are now well mixed, so they are folded into the low ones
    return (keys * _SECOND_MIXER).ravel()
