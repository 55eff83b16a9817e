"""The randomised walk of Chakraborty, Goldenberg and Koucký (2016)."""

import numpy as np

from levbench import Method, Sequences, Training
from levbench.all_pairs import all_pairs
from levbench.sequences import ALPHABET

from .parameters import Count

_STEPS_PER_BASE = 3  # half of the steps advance, so a walk this long nearly always reaches the end


class CGK(Method):
    """A random walk along the read, compared by Hamming distance. The best of several counts.

    Each step copies the base under a pointer, and a random bit for that step and base says whether
    the pointer advances. After an edit the walks along two reads drift until they fall back into
    step, so few edits give few unequal steps (Chakraborty, Goldenberg and Koucký 2016).

    Parameters:
        tables: The number of independent walks. One walk now and then drifts for long, so the
            distance is the least among them. With 1, this is the published embedding.
    """

    name = "cgk"
    metric = "hamming"

    tables: Count = 8

    def fit(self, training: Training) -> None:
        """Draw a random bit for each table, step and letter."""
        shape = self.tables, _STEPS_PER_BASE * training.width, len(ALPHABET)
        self.bits = np.random.default_rng(training.seed).integers(2, size=shape, dtype=np.uint8)

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The letters that each walk writes, one table after another."""
        from .kernels.cgk import walk

        width = self.bits.shape[1] // _STEPS_PER_BASE
        return walk(sequences.padded(width), self.bits)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The least Hamming distance over the tables."""
        from .kernels.cgk import least_hamming

        return least_hamming(u, v, self.tables)

    def distance_all(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The same for all pairs, with one table at a time through the Hamming kernel."""
        least = np.full((len(u), len(v)), np.inf, np.float32)
        for walks in zip(np.hsplit(u, self.tables), np.hsplit(v, self.tables), strict=True):
            np.minimum(least, all_pairs("hamming", *walks), out=least)
        return least
