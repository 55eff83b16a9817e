"""Tensor Slide Sketch."""

from typing import ClassVar

import numpy as np

from levbench import Sequences
from levbench.sequences import ALPHABET

from .parameters import Auto, Count, Span
from .tuned import Tuned


class TensorSketch(Tuned):
    """A count sketch of all subsequences of three letters, in each of several sliding windows."""

    name = "tensor-sketch"
    metric = "sqeuclidean"
    grid: ClassVar = {"window": (16, 32, 64, 128), "dim": (16, 32)}

    window: Span | Auto = "auto"  # it slides by a quarter of its length
    dim: Count | Auto = "auto"  # numbers for each window
    t: Count = 3

    def draw(self, rng: np.random.Generator) -> None:
        self.shifts = rng.integers(self.settings[1], size=(self.t, len(ALPHABET)))
        self.signs = rng.choice(np.array([-1, 1], np.float32), (self.t, len(ALPHABET)))

    def embed(self, sequences: Sequences) -> np.ndarray:
        from .kernels.sketches import tensor_slide

        window, dim = self.settings
        return tensor_slide(sequences.padded(self.width), window, dim, self.shifts, self.signs)
