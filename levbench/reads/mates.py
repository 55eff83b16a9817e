"""A first look at a pool: some pairs of reads that come from one oligo.

They show where an oligo ends and how noisy its reads are, before anything is clustered.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import new_waves, shared_stretch
from levbench.reads.kmers import VOTE, KmerIndex
from levbench.reads.spans import Spans, fetch

_K = 12
_MOST_QUERIES, _MOST_QUERY_BASES = 3000, 750_000
_COMMON_SHARE = 0.02  # a k-mer that more of the queries have belongs to a primer or an adapter
_LEAST_COMMON = 3
_BASES_AT_ONCE, _MOST_BASES = 1_000_000, 60_000_000  # of the reads that are scanned
_FEWEST_VOTES = 3 * VOTE
_ENOUGH_MATES = 600

# Any two reads share their primers. Mates share a longer stretch, or nearly all that they have.
_RANDOM_PAIRS, _RANDOM_QUANTILE = 200, 0.9
_LESSER, _BEST_QUANTILE = 0.75, 0.8  # of what the best mates share
_FURTHER_BASES, _NEARLY_ALL = 25, 0.75


class Mates(NamedTuple):
    """Pairs of reads, as arrays of one length.

    Attributes:
        first: The number of one read.
        second: The number of the read that shares the most rare k-mers with it.
        opposite: Whether the second must be turned to match the first.
    """

    first: np.ndarray
    second: np.ndarray
    opposite: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Mates:
        """The pairs that a mask, a slice or an array of indices chooses."""
        return Mates(*(column[chosen] for column in self))

    def among(self, reads: Spans) -> tuple[Spans, Spans]:
        """The first reads, and the second ones on the same strand."""
        return reads.take(self.first), reads.take(self.second).turn(self.opposite)


def random_pairs(reads: Spans, *, opposite: bool) -> Mates:
    """Pairs of neighbours among reads that are in random order."""
    first = np.arange(min(reads.size - 1, _RANDOM_PAIRS))
    return Mates(first, first + 1, np.full(len(first), opposite))


def find_mates(reads: Spans) -> Mates:
    """Mates for the first few of some distinct reads in random order, one on each strand."""
    bases_before = np.cumsum(reads.lengths, dtype=np.int64)
    affordable = 1 + int(np.searchsorted(bases_before, _MOST_QUERY_BASES))
    queries = min(reads.size // 2, _MOST_QUERIES, affordable)
    longest_list = max(_LEAST_COMMON, int(_COMMON_SHARE * queries))
    index = KmerIndex(reads.take(slice(queries)), _K, longest_list=longest_list)
    by_chance = np.array([_stretch_by_chance(reads, opposite) for opposite in (False, True)])

    mate = np.full(2 * queries, -1)  # of each query, on its own strand and then on the other
    stops = np.searchsorted(bases_before, np.arange(0, _MOST_BASES, _BASES_AT_ONCE)) + queries
    for start, stop in pairwise(stops):
        if start >= reads.size or (mate >= 0).sum() >= _ENOUGH_MATES:
            break
        found, votes = (each[:, 0] for each in index.candidates(reads.take(slice(start, stop)), 1))
        best_first = np.argsort(-votes, kind="stable")[: (votes >= _FEWEST_VOTES).sum()]
        slots, places = np.unique(found[best_first], return_index=True)
        proposed = Mates(slots // 2, start + best_first[places], slots % 2 == 1)
        firsts, seconds = proposed.among(reads)
        shorter = np.minimum(firsts.lengths, seconds.lengths)
        needed = np.minimum(by_chance[slots % 2] + _FURTHER_BASES, _NEARLY_ALL * shorter)
        are_true = _stretch_lengths(firsts, seconds) >= needed
        mate[slots[are_true]] = proposed.second[are_true]
    [slots] = (mate >= 0).nonzero()
    return _without_lesser(Mates(slots // 2, mate[slots], slots % 2 == 1), reads)


def _without_lesser(mates: Mates, reads: Spans) -> Mates:
    """In a design of few words, other oligos share long stretches too, but not as long."""
    firsts, seconds = mates.among(reads)
    shares = _stretch_lengths(firsts, seconds) / np.minimum(firsts.lengths, seconds.lengths)
    is_lesser = np.zeros(len(shares), bool)
    for alike in mates.opposite, ~mates.opposite:
        if alike.any():
            is_lesser[alike] = shares[alike] < _LESSER * np.quantile(shares[alike], _BEST_QUANTILE)
    return mates.take(~is_lesser)


def _stretch_by_chance(reads: Spans, opposite: bool) -> float:
    lengths = _stretch_lengths(*random_pairs(reads, opposite=opposite).among(reads))
    return float(np.quantile(lengths, _RANDOM_QUANTILE)) if len(lengths) else 0


def _stretch_lengths(firsts: Spans, seconds: Spans) -> np.ndarray:
    start, end, _, _ = shared_stretches(firsts, seconds).T
    return end - start


@compiled()
def shared_stretches(firsts: Spans, seconds: Spans) -> np.ndarray:
    """A row for each pair: where what they share starts and ends in the first, then the second."""
    stretches = np.empty((len(firsts.starts), 4), np.int64)
    for pair in range(len(stretches)):
        a, b = fetch(firsts, pair), fetch(seconds, pair)
        for column, place in enumerate(shared_stretch(a, b, new_waves(len(a)))):
            stretches[pair, column] = place
    return stretches
