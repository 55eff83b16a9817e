"""The blocked q-gram signature of Rashtchian et al. (2017)."""

from typing import ClassVar

import numpy as np

from levbench import Sequences

from .parameters import Auto, Span
from .tuned import Tuned


class BlockSignature(Tuned):
    """For each block of the read, 64 bits that say which 3-grams it holds.

    The distance is the number of bits that differ (Rashtchian et al. 2017).

    Parameters:
        block: The length of a block in bases, or `auto` to choose it on validation pairs.
    """

    name = "block-signature"
    metric = "bit-hamming"
    grid: ClassVar = {"block": (11, 16, 22, 32, 44, 64)}

    block: Span | Auto = "auto"

    def embed(self, sequences: Sequences) -> np.ndarray:
        """One 64-bit word for each block of each read."""
        from .kernels.grams import block_signatures

        return block_signatures(sequences.padded(self.width), self.setting("block"))
