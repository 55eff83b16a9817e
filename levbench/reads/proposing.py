"""Proposing the few targets that are worth comparing a read with, by k-mers or by an embedding."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import entry_points
from math import log
from typing import Protocol

import numpy as np

from levbench.contracts.index import Index, Space
from levbench.contracts.method import Method
from levbench.reads.kmers import NO_CANDIDATE, KmerIndex
from levbench.reads.spans import Spans

_BASES_AT_ONCE = 4_000_000

_KMER_LENGTHS = 10, 20
_SPARE_BASES = 2  # each makes a chance match four times rarer
_FEWEST_INTACT = 6  # k-mers that two reads of one oligo should share
_AMPLE_INTACT = 30  # beyond which k-mers may be left out, to save time and memory
_LEAST_DENSITY = 1 / 16
_MOST_BRUTE_FORCE_READS = 500_000  # an embedding's search takes a time that grows with their square


class Proposer(Protocol):
    """Names candidates as `KmerIndex` does: a row for each read, of `2 * target + strand` or -1."""

    def __call__(self, reads: Spans, targets: Spans, count: int, earlier: bool = False) -> np.ndarray:
        """With `earlier`, the reads are the targets, and each wants those that come before it."""


@dataclass(frozen=True)
class ByKmers:
    """Proposes the targets that share the most rare k-mers with a read."""

    k: int
    density: float
    threads: int = 1

    def __call__(self, reads: Spans, targets: Spans, count: int, earlier: bool = False) -> np.ndarray:
        index = KmerIndex(targets, self.k, self.density)

        def candidates_of(part: slice) -> np.ndarray:
            before = np.arange(part.start, part.stop) if earlier else None
            return index.candidates(reads.take(part), count, before)[0]

        return in_parts(candidates_of, reads, self.threads)


@dataclass(frozen=True)
class ByEmbedding:
    """Proposes the targets whose vectors are nearest, on either strand."""

    method: Method
    new_index: Callable[[], Index]
    longest: int  # of the reads: a consensus may be longer than a model of fixed width takes
    threads: int = 1

    def __call__(self, reads: Spans, targets: Spans, count: int, earlier: bool = False) -> np.ndarray:
        from levbench.indexes.lookup import Lookup

        each_twice = targets.take(np.arange(targets.size).repeat(2))
        both_strands = each_twice.turn(np.arange(each_twice.size) % 2 == 1)
        lookup = Lookup(self.new_index(), Space.of(self.method, self.threads))
        lookup.add(self._embed(both_strands))
        wanted = 3 * count if earlier else count  # since many of the nearest will be later ones
        return in_parts(lambda part: lookup.nearest(self._embed(reads.take(part)), wanted), reads)

    def _embed(self, reads: Spans) -> np.ndarray:
        from levbench.model import embed

        fitting = reads.cut(np.zeros_like(reads.lengths), (reads.lengths - self.longest).clip(0))
        return embed(self.method, fitting.sequences())


def proposer_for(
    reads: Spans,
    rate: float,
    method: Method | None = None,
    new_index: Callable[[], Index] | None = None,
    threads: int = 1,
) -> Proposer:
    """The embedding that was asked for, or else k-mers, unless too few of those escape the errors.

    Args:
        reads: The distinct reads of the pool.
        rate: The usual edits for each base between two reads of one oligo.
        method: A fitted method, if the user gave one.
        new_index: Makes an index for its vectors, if the user chose one.
        threads: How many threads to use.
    """
    length, bases = float(np.median(reads.lengths)), int(reads.lengths.sum()) + 1
    k = int(np.clip(round(log(bases, 4)) + _SPARE_BASES, *_KMER_LENGTHS))

    def intact(k: int) -> float:
        return (length - k + 1) * (1 - rate) ** k

    while k > _KMER_LENGTHS[0] and intact(k) < 2 * _FEWEST_INTACT:
        k -= 1
    is_too_noisy = intact(k) < _FEWEST_INTACT and reads.size <= _MOST_BRUTE_FORCE_READS
    if not (method or new_index or is_too_noisy):
        return ByKmers(k, float(np.clip(_AMPLE_INTACT / max(intact(k), 1), _LEAST_DENSITY, 1)), threads)

    from levbench.indexes.auto import Auto

    if not method:
        # The harness has no method of its own, so an installed package offers one.
        [offer] = entry_points(group="levbench.defaults", name="clustering-method")
        method = offer.load()(k, int(length), new_index().name if new_index else Auto.name)
    return ByEmbedding(method, new_index or Auto, int(reads.lengths.max()), threads)


def in_parts(work: Callable[[slice], np.ndarray], reads: Spans, threads: int = 1) -> np.ndarray:
    """The rows that `work` gives for consecutive slices of the reads, joined. It bounds memory."""
    parts = max(threads, int(reads.lengths.sum()) // _BASES_AT_ONCE + 1)
    bounds = np.linspace(0, reads.size, parts + 1).astype(int).tolist()
    slices = map(slice, bounds, bounds[1:])
    if threads == 1:
        return np.concatenate(list(map(work, slices)))
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(work, slices)))


def renumbered(candidates: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The same candidates, with target t called `numbers[t]`."""
    table = np.append(2 * numbers[:, None] + [0, 1], NO_CANDIDATE).astype(np.int32)
    return table[candidates]
