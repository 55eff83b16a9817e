"""One-permutation MinHash, for `levbench cluster`. It needs no compiler, so it starts at once."""

from math import log
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from levbench import Method, Sequences, Training

from .parameters import Count

EMPTY = 2**32 - 1
_CHUNK = 1024  # reads whose k-mers stay in the processor's cache


class BinnedMinHash(Method):
    """Each k-mer is hashed once, into a bin that keeps its least. Made for look-up."""

    name = "binned-minhash"
    metric = "hamming"

    k: Annotated[int, Ge(4), Le(16)] = 12
    bins: Count = 32

    multiplier = 0x9E3779B1

    def fit(self, training: Training) -> None:
        self.multiplier = int(np.random.default_rng(training.seed).integers(2**31, 2**32)) | 1

    def embed(self, sequences: Sequences) -> np.ndarray:
        out = np.full((len(sequences), self.bins), EMPTY, np.uint32)
        for start in range(0, len(out), _CHUNK):
            offsets = sequences.offsets[start : start + _CHUNK + 1]
            ends, lengths = offsets[1:] - offsets[0], np.diff(offsets)
            hashes = self._kmers(sequences.codes[offsets[0] : offsets[-1]])
            hashes *= np.uint32(self.multiplier)
            hashes ^= hashes >> 15
            hashes *= np.uint32(0x85EBCA6B)
            slots = np.repeat(np.arange(len(lengths), dtype=np.uint32) * self.bins, lengths)
            slots += (hashes >> 16) * self.bins >> 16
            back = np.arange(1, self.k)  # k-mers that would run on into the next read
            hashes[(ends[:, None] - back)[back <= lengths[:, None]]] = EMPTY
            np.minimum.at(out[start : start + _CHUNK].reshape(-1), slots, hashes)
        return out

    def _kmers(self, codes: np.ndarray) -> np.ndarray:
        """The k-mer that starts at each base, by doubling. N counts as A."""
        kmers: np.ndarray = np.zeros(len(codes) + 15, np.uint32)
        kmers[: len(codes)] = codes & 3
        for size in 1, 2, 4, 8:
            kmers = kmers[:-size] << 2 * size | kmers[size:]
        return kmers >> 2 * (16 - self.k)


def for_clustering(reads: int, noisy: bool) -> BinnedMinHash:
    """The settings with which `levbench cluster` hashes a pool of this many reads.

    The k-mers are long enough that such a pool seldom shares one by chance. Noisy reads get
    shorter ones, which more often escape errors, and more of them.
    """
    k = int(np.clip(round(log(reads, 4)) + 2, 8, 16))
    return BinnedMinHash(k=k - 1, bins=64) if noisy else BinnedMinHash(k=k, bins=32)
