"""An index of the k-mers in some targets, which names those that a read may come from.

A candidate is a target on one strand, held as `2 * target + strand`, where the strand is 1 if the
read must be turned to match. A k-mer and its reverse complement share one list of candidates.
"""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.spans import Spans

NO_CANDIDATE = -1
VOTE = 16  # for a shared k-mer that one target has. It is less for one that several have.

# A long list, such as that of a primer's k-mer, is slow to read and says little about a read. Only
# the heads of a few are read, with a vote of 1 each. That still names some targets that are alike.
LONGEST_SHORT_LIST = 24
_HEAD_OF_LONG_LIST, _LONG_LISTS_APART = 3, 16

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with irregular bits
_SAMPLING_BITS = 8
_LIST_BITS = 12, 26  # at the most, the table of where the lists start takes 0.27 GB


class KmerIndex:
    """The targets in which each k-mer occurs.

    Args:
        targets: The sequences to index. N counts as A.
        k: The length of a k-mer, at most 31.
        density: The share of all possible k-mers that is used, which a hash chooses.
        thinned_from: A sequence that is longer than this has its density lowered in proportion.
        longest_list: A k-mer that occurs more often than this is common, and hardly counts.
    """

    def __init__(
        self,
        targets: Spans,
        k: int,
        density: float = 1,
        longest_list: int = LONGEST_SHORT_LIST,
        thinned_from: int = 2**31 - 1,
    ) -> None:
        entries = int(targets.lengths.clip(max=thinned_from).sum() * density)
        list_bits = int(np.clip(entries.bit_length() + 1, *_LIST_BITS))
        self._hashing = k, round(density * 2**_SAMPLING_BITS), list_bits, thinned_from
        self._starts, self._entries = _index(targets, self._hashing)
        self._targets, self._longest_list = targets.size, longest_list

    def candidates(
        self, reads: Spans, count: int, before: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The candidates that share the most k-mers with each read, and their votes.

        Args:
            reads: The sequences to look up.
            count: How many candidates to give for each, the best first, filled out with -1.
            before: For each read, a number of a target. Only earlier ones are then named.
        """
        before = np.full(reads.size, self._targets) if before is None else before
        lists = self._starts, self._entries, self._longest_list
        return _most_voted(reads, self._hashing, lists, self._targets, count, before)


@compiled()
def _keys(spans: Spans, number: int, hashing: tuple[int, int, int, int], keys: np.ndarray) -> int:
    """Write `2 * list + strand` for each sampled k-mer of one sequence, and give their number."""
    k, sampled, list_bits, thinned_from = hashing
    if spans.lengths[number] > thinned_from:
        sampled = sampled * thinned_from // spans.lengths[number] + 1
    last_k_bases, top = np.uint64((1 << 2 * k) - 1), np.uint64(2 * k - 2)
    forward = reverse = count = np.uint64(0)
    codes, turned = spans.codes[spans.starts[number] :], spans.turned[number]
    for i in range(spans.lengths[number]):
        base = np.uint64(codes[i] & 3)
        forward = (forward << np.uint64(2) | base) & last_k_bases
        reverse = reverse >> np.uint64(2) | (np.uint64(3) - base) << top
        mixed = min(forward, reverse) * _MIXER
        strand = np.uint64((reverse < forward) != turned)
        keys[count] = (
            mixed << np.uint64(_SAMPLING_BITS) >> np.uint64(64 - list_bits) << np.uint64(1) | strand
        )
        is_sampled = mixed >> np.uint64(64 - _SAMPLING_BITS) < np.uint64(sampled)
        count += np.uint64(is_sampled & (i >= k - 1))  # with no branch to mispredict
    return int(np.int64(count))


@compiled(nogil=True)
def _index(targets: Spans, hashing: tuple[int, int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """List x is `entries[starts[x]:starts[x + 1]]`, with the earlier targets first."""
    # This is a counting sort. The running sum gives where each list ends, and filling the lists
    # from the back leaves where they start.
    starts = np.zeros((1 << hashing[2]) + 1, np.uint32)
    keys = np.empty(_longest(targets) + 1, np.uint32)
    for target in range(len(targets.starts)):
        for at in range(_keys(targets, target, hashing, keys)):
            starts[keys[at] >> 1] += 1
    for x in range(len(starts) - 1):
        starts[x + 1] += starts[x]
    entries = np.empty(starts[-1], np.uint32)
    for target in range(len(targets.starts) - 1, -1, -1):
        for at in range(_keys(targets, target, hashing, keys)):
            starts[keys[at] >> 1] -= 1
            entries[starts[keys[at] >> 1]] = 2 * target + (keys[at] & 1)
    return starts, entries


@compiled(nogil=True)
def _most_voted(
    reads: Spans,
    hashing: tuple[int, int, int, int],
    lists: tuple[np.ndarray, np.ndarray, int],
    targets: int,
    count: int,
    before: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    starts, entries, longest_list = lists
    best = np.full((len(reads.starts), count), NO_CANDIDATE, np.int32)
    best_votes = np.zeros((len(reads.starts), count), np.int32)
    room = _longest(reads) + 1
    keys, firsts, sizes = (
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
    )
    votes = np.zeros(2 * targets, np.int32)
    # Listing the candidates that have a vote saves scanning and clearing all of `votes`.
    voted_for = np.empty(2 * targets + 1, np.uint32)
    for read in range(len(best)):
        found = voted = np.uint64(0)
        # The lists are found in a pass of their own, so that the cache misses overlap.
        for at in range(_keys(reads, read, hashing, keys)):
            key = keys[at]
            keys[found], firsts[found] = key, starts[key >> 1]
            sizes[found] = starts[(key >> 1) + 1] - firsts[found]
            found += np.uint64(sizes[found] > 0)
        long_lists = 0
        for at in range(found):
            size, vote = sizes[at], VOTE - (VOTE - 4) * (sizes[at] - 1) // longest_list
            if size > longest_list:
                size, vote = _HEAD_OF_LONG_LIST * (long_lists % _LONG_LISTS_APART == 0), 1
                long_lists += 1
            for entry in range(size):
                candidate = np.uint32(entries[np.uint32(firsts[at] + entry)] ^ keys[at] & 1)
                voted_for[voted] = candidate
                voted += np.uint64(votes[candidate] == 0)
                votes[candidate] += vote
        for at in range(voted):
            candidate = voted_for[at]
            if votes[candidate] >= best_votes[read, -1] and candidate < 2 * before[read]:
                _insert(best, best_votes, read, candidate, votes[candidate])
            votes[candidate] = 0
    return best, best_votes


@compiled(inline="always")
def _insert(best: np.ndarray, votes: np.ndarray, read: int, candidate: int, own: int) -> None:
    """Put a candidate into a read's sorted row. A tie goes to the earlier target."""
    for rank in range(best.shape[1] - 1, -1, -1):
        if votes[read, rank] > own or (votes[read, rank] == own and best[read, rank] < candidate):
            break
        if rank + 1 < best.shape[1]:
            best[read, rank + 1], votes[read, rank + 1] = best[read, rank], votes[read, rank]
        best[read, rank], votes[read, rank] = candidate, own


@compiled()
def _longest(spans: Spans) -> int:
    return spans.lengths.max() if len(spans.lengths) else 0
