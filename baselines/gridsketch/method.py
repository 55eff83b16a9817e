"""The plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from levbench import Method, Sequences, Training
from levbench.all_pairs import all_pairs

from .layouts import layout_for, word_offsets

if TYPE_CHECKING:
    from .refiner import Refiner


class GridSketch(Method):
    """512 bytes that say which k-mers lie where, compared by their unequal bits.

    This is levbench's own method, and docs/gridsketch.md explains it. It takes reads of any length.
    `GridSketch()` embeds and compares with no fit, by plain Hamming distance on the bits.

    Parameters:
        refine: Whether `fit` learns to turn the unequal bits of each part into edits. Without it,
            the fit looks only at the reads' usual length, and needs no labels.

    Attributes:
        usual_length: The median length of a training read, which decides the sketch's layout.
    """

    name = "gridsketch"
    citation = "this project"
    metric = "bit-hamming"
    refines_metric = True

    refine: bool = True

    usual_length = 150
    _refiner: Refiner | None = None

    def fit(self, training: Training) -> None:
        """Suit the layout to the reads' length, and fit the refiner to training pairs."""
        self.usual_length = int(np.median(training.train.sequences.lengths))
        if self.refine:
            from .fitting import fit_refiner

            parts = word_offsets(layout_for(self.usual_length))
            self._refiner = fit_refiner(self.embed, parts, training)

    def embed(self, sequences: Sequences) -> np.ndarray:
        """A row of 512 bytes for each read."""
        from .sketching import sketch

        reads = Sequences.of(sequences)
        return sketch(reads.codes, reads.offsets, layout_for(self.usual_length), self.usual_length)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The estimate in edits, or the number of unequal bits if there is no refiner."""
        return self._refiner.edits(u, v) if self._refiner else super().distance(u, v)

    def distance_all(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The same for all pairs."""
        return self._refiner.all_edits(u, v) if self._refiner else all_pairs(self.metric, u, v)

    def estimate(self, distance: np.ndarray) -> np.ndarray | None:
        """A refined distance is already in edits. A plain one only ranks pairs."""
        return distance if self._refiner else None

    def state(self) -> dict[str, np.ndarray]:
        """The usual length, and the refiner's arrays."""
        return super().state() | (vars(self._refiner) if self._refiner else {})

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        """Become the fitted method whose `state()` this was."""
        from .refiner import Refiner

        self.usual_length = int(state.get("usual_length", self.usual_length))
        self._refiner = Refiner.from_state(state)
