"""The distinct sequences among some reads, with what clustering needs to know of each."""

import numpy as np

from levbench.sequences import Sequences

# A read whose length is within this share of the usual one counts as having the usual length.
# Otherwise a read would be allowed more edits for having insertions, and fewer for deletions.
_LENGTH_TOLERANCE = 0.1


class DistinctReads:
    """Each different sequence once, numbered in order of first appearance.

    Attributes:
        texts: The sequences, as an array of strings.
        number_of_read: For each of the reads given, the number of its sequence.
        usual_length: The length that thresholds refer to. Half of all bases lie in reads that
            are at least this long, so many short fragments do not drag it down.
        relative_length: Each sequence's length, as a multiple of `usual_length`.
        by_abundance: The sequences' numbers, the most often read first. Ties are shuffled.
    """

    def __init__(self, reads: Sequences) -> None:
        numbers: dict[str, int] = {}
        self.number_of_read = np.fromiter(
            (numbers.setdefault(read, len(numbers)) for read in reads), np.int64
        )
        self.texts = np.array(list(numbers), dtype=object)

        lengths = np.array([_informative_length(text) for text in numbers])
        ascending = np.sort(lengths[self.number_of_read])
        self.usual_length = ascending[np.searchsorted(ascending.cumsum(), ascending.sum() / 2)]
        ratio = lengths / self.usual_length
        self.relative_length = np.where(np.abs(ratio - 1) < _LENGTH_TOLERANCE, 1, ratio)

        copies = np.bincount(self.number_of_read)
        tie_breaker = np.random.default_rng(0).random(len(numbers))
        self.by_abundance = np.argsort(tie_breaker - copies)

    def __len__(self) -> int:
        return len(self.texts)


def _informative_length(text: str) -> int:
    """The length without Ns, and with the run of one letter at each end counted as one base.

    Such a run, as in a poly-G tail, makes unrelated reads alike, so it must not earn more edits.
    """
    between_runs = text.rstrip(text[-1:]).lstrip(text[:1])
    return max(len(between_runs) + 2 - text.count("N"), 1)
