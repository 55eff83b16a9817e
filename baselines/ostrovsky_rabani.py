"""One level of the recursive embedding of Ostrovsky and Rabani (2007)."""

from typing import ClassVar

import numpy as np

from levbench import Sequences
from levbench.sequences import PAD

from .parameters import Auto, Count, Span
from .tuned import Tuned

BINS = 16


class OstrovskyRabani(Tuned):
    """A simplified form: histograms of random projections of each block's shifted substrings."""

    name = "ostrovsky-rabani"
    metric = "l1"
    grid: ClassVar = {"block": (16, 32, 64), "probes": (1, 2, 4)}

    block: Span | Auto = "auto"
    probes: Count | Auto = "auto"  # letters that a projection reads
    projections: Count = 8  # for each block and scale

    def draw(self, rng: np.random.Generator) -> None:
        block, probes = self.settings
        # At scale s a block has s shifted substrings, each of block - s + 1 letters.
        self.scales = np.unique(np.clip([block // 4, block // 2, block - block // 8], 1, 255))
        shape = len(self.scales), self.projections, probes
        self.places = rng.integers((block - self.scales + 1)[:, None, None], size=shape)
        self.hashes = rng.integers(BINS, size=(*shape, PAD + 1), dtype=np.uint8)

    def embed(self, sequences: Sequences) -> np.ndarray:
        from .kernels.sketches import shifted_histograms

        block = self.settings[0]
        codes = sequences.padded(-(-self.width // block) * block)
        return shifted_histograms(codes, block, self.scales, self.places, self.hashes, BINS)
