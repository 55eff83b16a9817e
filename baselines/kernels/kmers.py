"""Counting each read's k-mers."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import N

_LARGEST_COUNT = 2**16 - 1  # a count is two bytes


@compiled()
def kmer_counts(codes: np.ndarray, offsets: np.ndarray, k: int) -> np.ndarray:
    """The counts of each packed read's k-mers that hold no N. A k-mer is a number in base 4."""
    profiles = np.zeros((len(offsets) - 1, 4**k), np.uint16)
    last_k_bases = 4**k - 1  # 33...3 in base 4
    for read, counts in enumerate(profiles):
        kmer = bases_since_n = 0
        for letter in codes[offsets[read] : offsets[read + 1]]:
            bases_since_n = 0 if letter == N else bases_since_n + 1
            kmer = (kmer * 4 + (letter & 0b11)) & last_k_bases
            if bases_since_n >= k:
                counts[kmer] += counts[kmer] < _LARGEST_COUNT
    return profiles
