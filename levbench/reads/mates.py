"""A first look at a pool: some pairs of reads that probably come from one oligo.

They show where an oligo ends and how noisy its reads are, before anything is clustered.
"""

from typing import NamedTuple

import numpy as np

from levbench.reads.kmers import NO_CANDIDATE, VOTE, KmerIndex
from levbench.reads.spans import Spans

_K = 12
_MOST_QUERIES, _MOST_QUERY_BASES = 3000, 750_000
_COMMON_SHARE = 0.02  # a k-mer that more of the queries have belongs to a primer or an adapter
_LEAST_COMMON = 3
_BASES_AT_ONCE, _MOST_BASES = 1_500_000, 60_000_000  # of the reads that are scanned
_CLEAR_VOTES = 8 * VOTE  # far more k-mers than a pair shares by chance
_ENOUGH_MATES = 600


class Mates(NamedTuple):
    """Pairs of reads, as arrays of one length.

    Attributes:
        first: The number of one read.
        second: The number of the read that shares the most rare k-mers with it.
        opposite: Whether the second must be turned to match the first.
        is_clear: Whether they share far more than by chance.
    """

    first: np.ndarray
    second: np.ndarray
    opposite: np.ndarray
    is_clear: np.ndarray

    def take(self, chosen: np.ndarray) -> "Mates":
        """The pairs that a mask or an array of indices chooses."""
        return Mates(*(column[chosen] for column in self))


def find_mates(reads: Spans) -> Mates:
    """Mates for the first few of some distinct reads in random order, one on each strand."""
    bases_before = np.cumsum(reads.lengths, dtype=np.int64)
    affordable = 1 + int(np.searchsorted(bases_before, _MOST_QUERY_BASES))
    queries = min(reads.size // 2, _MOST_QUERIES, affordable)
    longest_list = max(_LEAST_COMMON, int(_COMMON_SHARE * queries))
    index = KmerIndex(reads.take(slice(queries)), _K, longest_list=longest_list)

    mate, most_votes = np.zeros(2 * queries, np.int64), np.zeros(2 * queries, np.int32)
    stops = np.searchsorted(bases_before, np.arange(0, _MOST_BASES, _BASES_AT_ONCE)) + queries
    for start, stop in zip(stops, stops[1:], strict=False):
        if start >= reads.size or (most_votes >= _CLEAR_VOTES).sum() >= _ENOUGH_MATES:
            break
        found, votes = (each[:, 0] for each in index.candidates(reads.take(slice(start, stop)), 1))
        for read in np.flatnonzero(found != NO_CANDIDATE).tolist():
            if votes[read] > most_votes[found[read]]:
                mate[found[read]], most_votes[found[read]] = start + read, votes[read]
    [found] = most_votes.nonzero()
    return Mates(found // 2, mate[found], found % 2 == 1, most_votes[found] >= _CLEAR_VOTES)
