"""Each different sequence once, in an order that does not depend on that of the input."""

from typing import NamedTuple

import numpy as np

from levbench.reads.spans import Spans


class Distinct(NamedTuple):
    """The different sequences among some reads, where a reverse complement is no different.

    Attributes:
        reads: Each of them, in the order and on the strand that their hashes give.
        copies: How often each was read.
        of_read: For each of the reads given, the number of its sequence.
        turned: For each of the reads given, whether its sequence is its other strand.
    """

    reads: Spans
    copies: np.ndarray
    of_read: np.ndarray
    turned: np.ndarray

    @classmethod
    def among(cls, reads: Spans) -> Distinct:
        """Equal hashes count as equal reads, which errs in 1 of 300,000 pools of ten million."""
        hashes, turned = reads.fingerprints()
        order = np.argsort(hashes)
        hashes = hashes[order]
        is_first = np.append(True, hashes[1:] != hashes[:-1])[: len(order)]
        del hashes
        of_read = np.empty(len(order), np.int32)
        of_read[order] = np.cumsum(is_first, dtype=np.int32) - 1
        firsts = order[is_first]
        copies = np.bincount(of_read).astype(np.int32)
        return cls(reads.take(firsts).turn(turned[firsts]), copies, of_read, turned)
