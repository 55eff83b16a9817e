"""Proposing the few targets that are worth comparing a read with, by k-mers or by an embedding."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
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
_FEWEST_INTACT = 12  # k-mers that two reads of one oligo should share
_AMPLE_INTACT = 30  # beyond which k-mers may be left out, to save time and memory
_LEAST_DENSITY = 1 / 16
_MOST_INDEXED, _MOST_KMERS = 60_000_000, 400  # in a whole index, and of one read


class Proposer(Protocol):
    """Names candidates as `KmerIndex` does: a row for each read, of `2 * target + strand` or -1."""

    def __call__(
        self, reads: Spans, targets: Spans, count: int, earlier: bool = False
    ) -> np.ndarray:
        """With `earlier`, the reads are the targets, and each wants those that come before it."""


@dataclass(frozen=True)
class ByKmers:
    """Proposes the targets that share the most rare k-mers with a read."""

    k: int
    density: float
    threads: int = 1

    def __call__(
        self, reads: Spans, targets: Spans, count: int, earlier: bool = False
    ) -> np.ndarray:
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

    def __call__(
        self, reads: Spans, targets: Spans, count: int, earlier: bool = False
    ) -> np.ndarray:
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


def quick_proposer(reads: Spans, rate: float, threads: int = 1) -> ByKmers:
    """One that looks up no more k-mers than two reads of a random oligo need to find each other.

    Args:
        reads: The distinct reads of the pool.
        rate: The usual edits for each base between two reads of one oligo.
        threads: How many threads to use.
    """
    k = int(np.clip(round(log(reads.lengths.sum() + 1, 4)) + _SPARE_BASES, *_KMER_LENGTHS))
    while k > _KMER_LENGTHS[0] and _intact(reads, rate, k) < _FEWEST_INTACT:
        k -= 1
    density = _AMPLE_INTACT / max(_intact(reads, rate, k), 1)
    return ByKmers(k, float(np.clip(density, _LEAST_DENSITY, 1)), threads)


def thorough_proposer(centres: Spans, rate: float, threads: int = 1) -> ByKmers:
    """One that looks up all the k-mers it can afford, since only a few may tell oligos apart."""
    quick = quick_proposer(centres, rate, threads)
    affordable = min(_MOST_INDEXED / (centres.lengths.sum() + 1), _MOST_KMERS / _usual(centres), 1)
    return replace(quick, density=max(quick.density, affordable))


def are_kmers_too_few(reads: Spans, rate: float) -> bool:
    """Whether errors may leave a read with no k-mer by which to find its oligo."""
    return _intact(reads, rate, quick_proposer(reads, rate).k) < _AMPLE_INTACT / 2


def embedding_proposer(
    reads: Spans,
    method: Method | None = None,
    new_index: Callable[[], Index] | None = None,
    threads: int = 1,
) -> ByEmbedding:
    """One for these reads, with the user's method and index or else the default ones."""
    from levbench.indexes.auto import Auto

    new_index = new_index or Auto
    if not method:
        # The harness has no method of its own, so an installed package offers one.
        [offer] = entry_points(group="levbench.defaults", name="clustering-method")
        method = offer.load()(quick_proposer(reads, 0).k, _usual(reads), new_index().name)
    return ByEmbedding(method, new_index, int(reads.lengths.max()), threads)


def _usual(reads: Spans) -> int:
    return max(int(np.median(reads.lengths)), 1)


def _intact(reads: Spans, rate: float, k: int) -> float:
    """How many k-mers two reads of one oligo usually share."""
    return (_usual(reads) - k + 1) * (1 - rate) ** k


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
