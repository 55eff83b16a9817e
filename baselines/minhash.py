"""MinHash over k-mers."""

from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt, Le

from levbench import Sequences

from .parameters import Auto, Count
from .tuned import Tuned

_LONGEST_KMER = 20  # at three bits a letter, it fits a 64-bit integer with room to shift


class MinHash(Tuned):
    """The smallest k-mer hash under each of many hash functions, compared by how many differ.

    Two reads agree in an entry with a probability equal to the Jaccard similarity of their sets
    of k-mers (Broder 1997).

    Parameters:
        k: The length of a k-mer, or `auto` to choose it on validation pairs.
        hashes: The number of hash functions, which is the length of a vector.
    """

    name = "minhash"
    citation = "Broder 1997"
    metric = "hamming"
    grid: ClassVar = {"k": (5, 6, 7, 8, 10, 12)}

    k: Annotated[int, Gt(0), Le(_LONGEST_KMER)] | Auto = "auto"
    hashes: Count = 512

    def draw(self, rng: np.random.Generator) -> None:
        """Draw a multiplier for each hash function. An odd one permutes the 32-bit numbers."""
        self.multipliers = rng.integers(2**32, size=self.hashes, dtype=np.uint32) | 1

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The least value of each hash function over each read's k-mers."""
        from .kernels.grams import least_hashes

        k = self.setting("k")
        return least_hashes(sequences.codes, sequences.offsets, k, self.multipliers)
