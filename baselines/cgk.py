"""The randomised walk of Chakraborty, Goldenberg and Koucký (2016)."""

import numpy as np

from levbench import Method, Sequences, Training
from levbench.sequences import ALPHABET

from .parameters import Count


class CGK(Method):
    """A random walk along the read, compared by Hamming distance. The best of several counts."""

    name = "cgk"
    metric = "hamming"

    tables: Count = 8

    def fit(self, training: Training) -> None:
        shape = self.tables, 3 * training.width, len(ALPHABET)
        self.bits = np.random.default_rng(training.seed).integers(2, size=shape, dtype=np.uint8)

    def embed(self, sequences: Sequences) -> np.ndarray:
        from .kernels.cgk import walk

        return walk(sequences.padded(self.bits.shape[1] // 3), self.bits)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        from .kernels.cgk import least_hamming

        return least_hamming(u, v, self.tables)
