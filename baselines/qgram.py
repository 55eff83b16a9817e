"""The q-gram profile."""

from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt, Le

from levbench import Sequences

from .parameters import Auto
from .tuned import Tuned

_LONGEST_GRAM = 7  # a vector has over 4**q entries, which is 27 kB a read here


class QGram(Tuned):
    """Counts of every substring of q letters, compared by the sum of their differences.

    This is the q-gram distance (Ukkonen 1992). N counts as A, and a count stops at 255.

    Parameters:
        q: The length of a q-gram, or `auto` to choose it on validation pairs.
    """

    name = "qgram"
    citation = "Ukkonen 1992"
    metric = "l1"
    grid: ClassVar = {"q": (3, 4, 5)}

    q: Annotated[int, Gt(0), Le(_LONGEST_GRAM)] | Auto = "auto"

    def embed(self, sequences: Sequences) -> np.ndarray:
        """One count for each possible q-gram, including those that overlap an end."""
        from .kernels.grams import qgram_counts

        return qgram_counts(sequences.codes, sequences.offsets, self.setting("q"))

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        """A lower bound: one edit changes at most 2q counts."""
        return distance / (2 * self.setting("q"))
