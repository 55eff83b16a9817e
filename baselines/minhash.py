"""MinHash over k-mers."""

from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt, Le

from levbench import Sequences

from .parameters import Auto, Count
from .tuned import Tuned


class MinHash(Tuned):
    """The smallest k-mer hash under each of many seeds. Unequal entries are the distance."""

    name = "minhash"
    metric = "hamming"
    grid: ClassVar = {"k": (5, 6, 7, 8, 10, 12)}

    k: Annotated[int, Gt(0), Le(20)] | Auto = "auto"
    hashes: Count = 512

    def draw(self, rng: np.random.Generator) -> None:
        self.multipliers = rng.integers(2**32, size=self.hashes, dtype=np.uint32) | 1

    def embed(self, sequences: Sequences) -> np.ndarray:
        from .kernels.grams import least_hashes

        return least_hashes(sequences.codes, sequences.offsets, self.settings[0], self.multipliers)
