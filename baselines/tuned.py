"""Methods with no training, whose few settings are chosen on the validation pairs."""

from itertools import product
from typing import ClassVar

import numpy as np

from levbench import Method, Training, calibration
from levbench.model import embed_pairs

_PAIRS = 6000


class Tuned(Method):
    """Each parameter left at `auto` takes the value in `grid` with the least calibrated AE_h.

    `embed` reads the result in `self.settings`, in the order of `grid`.
    """

    grid: ClassVar[dict[str, tuple[int, ...]]]

    def draw(self, rng: np.random.Generator) -> None:
        """Draw any random tables for the current settings."""

    def fit(self, training: Training) -> None:
        def error(settings: tuple[int, ...]) -> float:
            self.start(training.width, training.seed, settings)
            distance = self.distance(*embed_pairs(self, training.validation, pairs))
            edits = calibration.apply(calibration.calibrate(distance, pairs.distance), distance)
            return np.abs(edits - pairs.distance)[pairs.homologous].mean()

        pairs, given = training.validation_pairs.head(_PAIRS), self.parameter_values()
        choices = (
            grid if given[key] == "auto" else [given[key]] for key, grid in self.grid.items()
        )
        self.start(training.width, training.seed, min(product(*choices), key=error))

    def start(self, width: int, seed: int, settings: tuple[int, ...]) -> None:
        self.width, self.settings = width, np.array(settings)
        self.draw(np.random.default_rng(seed))

    def notes(self) -> str:
        chosen = zip(self.grid, self.settings, strict=True)
        tuned = [f"{key}={value}" for key, value in chosen if getattr(self, key) == "auto"]
        return f"Validation chose {', '.join(tuned)}." if tuned else ""
