"""The compiled loops behind the indexes."""

import numpy as np
from numba import njit

LONGEST_LIST = 48


@njit(cache=True, inline="always")
def _offer(scores: np.ndarray, items: np.ndarray, score: float, item: int) -> None:
    """Put an item into a sorted list of the least scores, dropping the last."""
    at = len(scores) - 1
    while at and scores[at - 1] > score:
        scores[at], items[at] = scores[at - 1], items[at - 1]
        at -= 1
    scores[at], items[at] = score, item


@njit(cache=True)
def keep_least(tile: np.ndarray, first: int, scores: np.ndarray, items: np.ndarray) -> None:
    """Merge a (query, item) tile of scores, whose items count from `first`, into each list."""
    for query in range(len(tile)):
        row, least, kept = tile[query], scores[query], items[query]
        worst = least[-1]
        for column in range(len(row)):
            if row[column] < worst:
                _offer(least, kept, row[column], first + column)
                worst = least[-1]


@njit(cache=True, fastmath=True)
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


@njit(cache=True, inline="always")
def _slot(value: int, bits: int) -> np.uint64:
    return (np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)


@njit(cache=True)
def invert(vectors: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """For each coordinate, a hash table: where each slot starts, and its (value, item) entries."""
    count, size = vectors.shape
    starts = np.zeros((size, 2**bits + 2), np.int32)
    entries = np.empty((size, count, 2), np.uint32)
    for coordinate in range(size):
        values, at = vectors[:, coordinate].copy(), starts[coordinate]
        for value in values:
            at[2:][_slot(value, bits)] += 1
        at[:] = np.cumsum(at)
        for item, value in enumerate(values):
            slot = _slot(value, bits) + np.uint64(1)
            entries[coordinate, at[slot], 0], entries[coordinate, at[slot], 1] = value, item
            at[slot] += 1
    return starts, entries


@njit(cache=True, nogil=True)
def vote(
    queries: np.ndarray, starts: np.ndarray, entries: np.ndarray, bits: int, k: int
) -> np.ndarray:
    """The k items that share the most entries with each query, a rare entry counting for more.

    An entry that many items share, as a primer's k-mers are, has only the head of its list read.
    """
    size, count, _ = entries.shape
    found = np.full((len(queries), k), -1, np.int64)
    votes, touched = np.zeros(count, np.float32), np.empty(count, np.int32)
    least, spans = np.empty(k, np.float32), np.empty((size, 2), np.int32)
    for query in range(len(queries)):
        for coordinate in range(size):  # a loop of its own lets these cache misses overlap
            slot = np.int64(_slot(queries[query, coordinate], bits))
            spans[coordinate, 0], spans[coordinate, 1] = (
                starts[coordinate, slot],
                starts[coordinate, slot + 1],
            )
        met = 0
        for coordinate in range(size):
            start, end, value = (
                spans[coordinate, 0],
                spans[coordinate, 1],
                np.uint32(queries[query, coordinate]),
            )
            weight = np.float32(1) if end - start <= LONGEST_LIST else np.float32(1 / (end - start))
            for entry in range(start, min(end, start + LONGEST_LIST)):
                if entries[coordinate, entry, 0] == value:
                    item = entries[coordinate, entry, 1]
                    if not votes[item]:
                        touched[met] = item
                        met += 1
                    votes[item] += weight
        least[:] = 0
        for item in touched[:met]:
            if -votes[item] < least[-1]:
                _offer(least, found[query], -votes[item], item)
            votes[item] = 0
    return found
