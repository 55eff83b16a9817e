"""Proposing the few targets that are worth comparing a read with, by k-mers or by an embedding."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import entry_points
from itertools import pairwise, starmap
from math import log
from typing import NamedTuple, Protocol

import numpy as np

from levbench.contracts.index import Index, Space
from levbench.contracts.method import Method
from levbench.reads.kmers import LONGEST_SHORT_LIST, NO_CANDIDATE, VOTE, KmerIndex
from levbench.reads.spans import Spans

_BASES_AT_ONCE = 4_000_000

_KMER_LENGTHS = 10, 20
_SPARE_BASES = 2  # each makes a chance match four times rarer
_FEWEST_INTACT = 14  # k-mers that two reads of one oligo should share
_AMPLE_INTACT = 18  # beyond which k-mers may be left out, to save time and memory
_LEAST_DENSITY = 1 / 16
_LONG_READ = 2  # times the usual length, beyond which a read gets no further k-mers

_SURVEYED_READS, _SURVEYED_BASES = 2000, 300_000
_COMMON_SHARE = 0.01  # of those, that a common k-mer is in
_SCARCE_SHARE = 0.03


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
    thinned_from: int
    threads: int = 1

    def __call__(
        self, reads: Spans, targets: Spans, count: int, earlier: bool = False
    ) -> np.ndarray:
        index = KmerIndex(targets, self.k, self.density, thinned_from=self.thinned_from)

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


class KmerSupply(NamedTuple):
    """How many k-mers a pool's reads have that are not common, as those of primers and padding are.

    Attributes:
        usual: That of most reads.
        scarce: That of the reads with the fewest.
        length: The usual length of a read.
        k: The shortest length at which reads seldom share a k-mer by chance.
    """

    usual: float
    scarce: float
    length: int
    k: int

    @classmethod
    def of(cls, reads: Spans) -> KmerSupply:
        """From distinct reads in random order."""
        length = max(int(np.median(reads.lengths[:_SURVEYED_READS])), 1)
        bases = reads.lengths.clip(max=_LONG_READ * length).sum() + 1
        k = int(np.clip(round(log(bases, 4)) + _SPARE_BASES, *_KMER_LENGTHS))
        surveyed = reads.take(slice(min(_SURVEYED_READS, _SURVEYED_BASES // length + 1)))
        longest_list = max(int(_COMMON_SHARE * surveyed.size), LONGEST_SHORT_LIST)
        _, votes = KmerIndex(surveyed, k, 1, longest_list).candidates(surveyed, 1)  # for themselves
        usual, scarce = np.quantile(votes / VOTE, [0.5, _SCARCE_SHARE])
        return cls(usual, scarce, length, k)

    def proposer(self, rate: float, threads: int = 1) -> ByKmers:
        """One that looks up no more k-mers than reads so many edits a base apart need."""
        k = self.k
        while k > _KMER_LENGTHS[0] and self.usual * (1 - rate) ** k < _FEWEST_INTACT:
            k -= 1
        density = _AMPLE_INTACT / max(self.scarce * (1 - rate) ** k, 1)
        return ByKmers(
            k, float(np.clip(density, _LEAST_DENSITY, 1)), _LONG_READ * self.length, threads
        )

    def is_short(self, rate: float) -> bool:
        """Whether errors may leave some reads with no k-mer to find their oligo by."""
        return self.scarce * (1 - rate) ** self.proposer(rate).k < _FEWEST_INTACT


def embedding_proposer(
    reads: Spans,
    supply: KmerSupply,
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
        method = offer.load()(supply.k, supply.length, new_index().name)
    return ByEmbedding(method, new_index, int(reads.lengths.max()), threads)


def in_parts(work: Callable[[slice], np.ndarray], reads: Spans, threads: int = 1) -> np.ndarray:
    """The rows that `work` gives for consecutive slices of the reads, joined. It bounds memory."""
    parts = max(threads, int(reads.lengths.sum()) // _BASES_AT_ONCE + 1)
    bounds = np.linspace(0, reads.size, parts + 1).astype(int).tolist()
    slices = starmap(slice, pairwise(bounds))
    if threads == 1:
        return np.concatenate(list(map(work, slices)))
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(work, slices)))


def renumbered(candidates: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The same candidates, with target t called `numbers[t]`."""
    table = np.append(2 * numbers[:, None] + [0, 1], NO_CANDIDATE).astype(np.int32)
    return table[candidates]
