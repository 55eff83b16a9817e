"""One level of the recursive embedding of Ostrovsky and Rabani (2007)."""

from math import ceil
from typing import ClassVar

import numpy as np

from levbench import Sequences
from levbench.sequences import PAD

from .parameters import Auto, Count, Span
from .tuned import Tuned

BINS = 16  # of a histogram. A power of two, so that the XOR of two bins is a bin.
_LARGEST_SCALE = 255  # a histogram counts `scale` substrings, and a count is one byte


class OstrovskyRabani(Tuned):
    """Histograms of the shifted substrings in each block of the read, compared by L1 distance.

    An indel shifts the rest of a read, but barely changes the set of a block's shifted substrings.
    Each set is summarised by histograms of random projections. This simplified form is one level
    of the recursion of Ostrovsky and Rabani (2007).

    Parameters:
        block: The length of a block in bases.
        probes: The number of letters that a projection reads from a substring.
        projections: The number of projections for each block and scale.

    `block` and `probes` are chosen on validation pairs if they are left at `auto`.
    """

    name = "ostrovsky-rabani"
    citation = "after Ostrovsky and Rabani 2007"
    metric = "l1"
    grid: ClassVar = {"block": (16, 32, 64), "probes": (1, 2, 4)}

    block: Span | Auto = "auto"
    probes: Count | Auto = "auto"
    projections: Count = 8

    def draw(self, rng: np.random.Generator) -> None:
        """Draw the places that each projection reads, and a hash for each letter found there."""
        block, probes = self.setting("block"), self.setting("probes")
        # At scale s a block has s shifted substrings, each of block - s + 1 letters.
        scales = [block // 4, block // 2, block - block // 8]
        self.scales = np.unique(np.clip(scales, 1, _LARGEST_SCALE))
        substring_lengths = block - self.scales + 1
        shape = len(self.scales), self.projections, probes
        self.places = rng.integers(substring_lengths[:, None, None], size=shape)
        self.hashes = rng.integers(BINS, size=(*shape, PAD + 1), dtype=np.uint8)

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The histograms of each read, by block, scale and projection."""
        from .kernels.sketches import shifted_histograms

        block = self.setting("block")
        blocks = ceil(self.width / block)
        codes = sequences.padded(blocks * block)
        return shifted_histograms(codes, block, self.scales, self.places, self.hashes, BINS)
