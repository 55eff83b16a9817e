"""One-permutation MinHash. It needs no compiler, so it starts at once."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from levbench import Method, Sequences, Training

from .parameters import Count

EMPTY = 2**32 - 1  # the value of a bin that no k-mer fell into: no hash is larger
_BITS_PER_BASE = 2
_LONGEST_KMER = 16  # as many bases as fit in 32 bits
_MIXER = np.uint32(0x85EBCA6B)  # an odd multiplier from MurmurHash3's final mix
_READS_PER_CHUNK = 1024  # few enough that their k-mers stay in the processor's cache


class BinnedMinHash(Method):
    """The smallest k-mer hash in each of a few bins: a short fingerprint made for fast look-up.

    Two reads that share most of their k-mers agree in most bins, so the distance is the number of
    bins that differ. N counts as A. This is one-permutation hashing (Li, Owen and Zhang 2012).

    Parameters:
        k: The length of a k-mer.
        bins: The number of bins, which is the length of a vector.
    """

    name = "binned-minhash"
    citation = "Li, Owen and Zhang 2012"
    metric = "hamming"

    k: Annotated[int, Ge(4), Le(_LONGEST_KMER)] = 12
    bins: Count = 32

    multiplier = 0x9E3779B1  # 2**32 over the golden ratio, so that it can embed with no fit

    def fit(self, training: Training) -> None:
        """Draw the hash's multiplier. An odd one never gives two k-mers the same hash."""
        rng = np.random.default_rng(training.seed)
        self.multiplier = int(rng.integers(2**31, 2**32)) | 1

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The least hash in each bin of each read, or `EMPTY`."""
        vectors = np.full((len(sequences), self.bins), EMPTY, np.uint32)
        for start in range(0, len(vectors), _READS_PER_CHUNK):
            stop = start + _READS_PER_CHUNK
            offsets = sequences.offsets[start : stop + 1]
            ends, lengths = offsets[1:] - offsets[0], np.diff(offsets)
            hashes = self._hash_kmers(sequences.codes[offsets[0] : offsets[-1]])

            # A k-mer's slot is its read's row, plus its hash's top 16 bits scaled to a bin.
            slots = np.repeat(np.arange(len(lengths), dtype=np.uint32) * self.bins, lengths)
            slots += ((hashes >> 16) * self.bins) >> 16

            # The reads lie end to end, so the last k - 1 k-mers of each run on into the next.
            from_end = np.arange(1, self.k)
            overruns = (ends[:, None] - from_end)[from_end <= lengths[:, None]]
            hashes[overruns] = EMPTY

            np.minimum.at(vectors[start:stop].reshape(-1), slots, hashes)
        return vectors

    def _hash_kmers(self, codes: np.ndarray) -> np.ndarray:
        """The hash of the k-mer that starts at each base."""
        kmers: np.ndarray = np.zeros(len(codes) + _LONGEST_KMER - 1, np.uint32)
        kmers[: len(codes)] = codes & 0b11  # N is 4, and becomes A
        # Joining neighbours doubles the length, so four passes give 16-mers. Then cut them to k.
        for length in 1, 2, 4, 8:
            kmers = (kmers[:-length] << (_BITS_PER_BASE * length)) | kmers[length:]
        hashes = kmers >> (_BITS_PER_BASE * (_LONGEST_KMER - self.k))

        hashes *= np.uint32(self.multiplier)
        hashes ^= hashes >> 15  # multiplying moves information only upwards, so bring some down
        hashes *= _MIXER
        return hashes
