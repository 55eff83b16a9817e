"""The blocked q-gram signature of Rashtchian et al. (2017)."""

from typing import ClassVar

import numpy as np

from levbench import Sequences

from .parameters import Auto, Span
from .tuned import Tuned


class BlockSignature(Tuned):
    """For each block of the read, 64 bits that say which 3-grams it holds."""

    name = "block-signature"
    metric = "hamming"
    grid: ClassVar = {"block": (11, 16, 22, 32, 44, 64)}

    block: Span | Auto = "auto"

    def embed(self, sequences: Sequences) -> np.ndarray:
        from .kernels.grams import signature

        return signature(sequences.padded(self.width), self.settings[0])

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        from .kernels.grams import unequal_bits

        return unequal_bits(u, v)
