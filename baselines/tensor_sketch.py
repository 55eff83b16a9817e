"""Tensor Slide Sketch."""

from typing import ClassVar

import numpy as np

from levbench import Sequences
from levbench.sequences import ALPHABET

from .parameters import Auto, Count, Span
from .tuned import Tuned


class TensorSketch(Tuned):
    """Hashed counts of three-letter subsequences, gaps allowed, in windows along the read.

    A subsequence need not be contiguous, so one edit spoils only a small share of them. This is
    Tensor Slide Sketch (Joudaki, Rätsch and Kahles 2020).

    Parameters:
        window: The length of a window in bases. It slides by a quarter of its length.
        dim: The length of each window's sketch.
        t: The length of a subsequence.

    `window` and `dim` are chosen on validation pairs if they are left at `auto`.
    """

    name = "tensor-sketch"
    citation = "Joudaki, Rätsch and Kahles 2020"
    metric = "sqeuclidean"
    grid: ClassVar = {"window": (16, 32, 64, 128), "dim": (16, 32)}

    window: Span | Auto = "auto"
    dim: Count | Auto = "auto"
    t: Count = 3

    def draw(self, rng: np.random.Generator) -> None:
        """Draw a shift and a sign for each letter at each place in a subsequence."""
        shape = self.t, len(ALPHABET)
        self.shifts = rng.integers(self.setting("dim"), size=shape)
        self.signs = rng.choice(np.array([-1, 1], np.float32), shape)

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The sketches of each read's windows, laid end to end."""
        from .kernels.sketches import tensor_slide

        window, dim = self.setting("window"), self.setting("dim")
        return tensor_slide(sequences.padded(self.width), window, dim, self.shifts, self.signs)
