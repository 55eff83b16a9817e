"""Naming the references that a data set's trimmed read may come from, by shared k-mers.

These candidates decide what a data set holds, and so the digests under which results are published.
That is why they do not come from `levbench.reads.kmers`, whose hashed index is tuned for speed.

A k-mer is held as a number with two bits for each base. A candidate is a reference on one strand,
held as `2 * reference + strand`, where the strand is 1 if the read must be reversed to match.
"""

from collections.abc import Iterator

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import N, Sequences

_LONGEST_K = 12  # the index has 4**k entries, which at 12 take 67 MB
_SHORTEST_K = 4
_KMERS_PER_REFERENCE = 5  # that fit end to end, so that a few errors leave some of them intact
_CANDIDATES = 8
# A k-mer belongs to a primer, and names no reference, if it occurs more often than this many
# times its count by chance, plus a margin.
_PRIMER_TIMES_CHANCE, _PRIMER_MARGIN = 4, 32
_NO_CANDIDATE = -1


class ExactKmerIndex:
    """The references in which each k-mer occurs, with k chosen to suit their length."""

    def __init__(self, references: Sequences) -> None:
        fitting_k = np.median(references.lengths) // _KMERS_PER_REFERENCE
        self._k = int(np.clip(fitting_k, _SHORTEST_K, _LONGEST_K))
        self._references = len(references)
        self._starts, self._owners = _index(references.codes, references.offsets, self._k)
        self._max_owners = _PRIMER_MARGIN + _PRIMER_TIMES_CHANCE * len(self._owners) // 4**self._k

    def candidates(self, reads: Sequences) -> Iterator[list[tuple[int, int]]]:
        """For each read, a few (reference, strand) that share the most k-mers, the best first."""
        rows = _most_voted(
            reads.codes,
            reads.offsets,
            self._k,
            self._starts,
            self._owners,
            self._max_owners,
            self._references,
        )
        for row in rows.tolist():
            yield [divmod(candidate, 2) for candidate in row if candidate != _NO_CANDIDATE]


@compiled()
def _kmers(codes: np.ndarray, k: int) -> np.ndarray:
    """A row for each k-mer without an N: its number, and that of its reverse complement."""
    kmers = np.empty((len(codes), 2), np.int64)
    last_k_bases = (1 << 2 * k) - 1  # as a mask
    forward = reverse = bases_since_n = count = 0
    for code in codes:
        bases_since_n = 0 if code == N else bases_since_n + 1
        base = int(code & 3)
        complement = 3 - base
        forward = (forward << 2 | base) & last_k_bases
        reverse = reverse >> 2 | complement << 2 * (k - 1)
        if bases_since_n >= k:
            kmers[count, 0], kmers[count, 1] = forward, reverse
            count += 1
    return kmers[:count]


@compiled()
def _index(codes: np.ndarray, offsets: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The references that hold k-mer x are `owners[starts[x]:starts[x + 1]]`."""
    # This is a counting sort. The running sum gives where each k-mer's owners end, and filling
    # them in from the back leaves where they start.
    starts = np.zeros(4**k + 1, np.int32)
    for reference in range(len(offsets) - 1):
        for kmer in _kmers(codes[offsets[reference] : offsets[reference + 1]], k)[:, 0]:
            starts[kmer] += 1
    for kmer in range(4**k):
        starts[kmer + 1] += starts[kmer]
    owners = np.empty(starts[-1], np.int32)
    for reference in range(len(offsets) - 1):
        for kmer in _kmers(codes[offsets[reference] : offsets[reference + 1]], k)[:, 0]:
            starts[kmer] -= 1
            owners[starts[kmer]] = reference
    return starts, owners


@compiled()
def _most_voted(
    codes: np.ndarray,
    offsets: np.ndarray,
    k: int,
    starts: np.ndarray,
    owners: np.ndarray,
    max_owners: int,
    references: int,
) -> np.ndarray:
    """A row of candidates for each read, the best first. Each shared k-mer is one vote."""
    best = np.full((len(offsets) - 1, _CANDIDATES), _NO_CANDIDATE, np.int32)
    votes = np.zeros(2 * references, np.int32)
    # Listing the candidates that have a vote saves scanning and clearing all of `votes`.
    voted_for = np.empty(2 * references, np.int32)
    for read, row in enumerate(best):
        count = 0
        kmers = _kmers(codes[offsets[read] : offsets[read + 1]], k).ravel()
        # These are looked up in a pass of their own, so that the cache misses overlap.
        first_owner, end_of_owners = starts[kmers], starts[kmers + 1]
        for at in range(len(kmers)):
            if end_of_owners[at] - first_owner[at] > max_owners:
                continue
            strand = at % 2
            for entry in range(first_owner[at], end_of_owners[at]):
                candidate = 2 * owners[entry] + strand
                if votes[candidate] == 0:
                    voted_for[count] = candidate
                    count += 1
                votes[candidate] += 1
        for rank in range(min(count, _CANDIDATES)):
            winner = voted_for[0]
            for candidate in voted_for[:count]:
                if votes[candidate] > votes[winner]:
                    winner = candidate
            row[rank], votes[winner] = winner, 0
        for candidate in voted_for[:count]:
            votes[candidate] = 0
    return best
