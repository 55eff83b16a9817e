"""The q-gram profile."""

from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt, Le

from levbench import Sequences

from .parameters import Auto
from .tuned import Tuned


class QGram(Tuned):
    """Counts of each q-gram, with both ends padded, compared by L1."""

    name = "qgram"
    metric = "l1"
    grid: ClassVar = {"q": (3, 4, 5)}

    q: Annotated[int, Gt(0), Le(7)] | Auto = "auto"

    def embed(self, sequences: Sequences) -> np.ndarray:
        from .kernels.grams import profile

        return profile(sequences.codes, sequences.offsets, self.settings[0])

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        """A lower bound: one edit changes at most 2q counts."""
        return distance / (2 * self.settings[0])
