"""Methods with no training, whose few settings are chosen on the validation pairs."""

from itertools import product
from typing import ClassVar

import numpy as np

from levbench import Method, Training
from levbench.scoring import compare_pairs

_PAIRS_OF_EACH_KIND = 3000  # every point of the grid embeds them again, so a sample saves time


class Tuned(Method):
    """A method whose `fit` is a grid search over some of its parameters.

    Each parameter in `grid` that was left at `auto` takes the value with the least `rel_all`, the
    calibrated relative error on all three kinds of validation pair. A subclass gives `grid` and
    `embed`, reads the values in use with `setting`, and draws any random tables in `draw`.

    Attributes:
        grid: The values to try for each parameter, by name.
        width: The length to which reads are padded. `fit` sets it.
        settings: The values in use, in the order of `grid`. It is an array so that it is saved.
    """

    grid: ClassVar[dict[str, tuple[int, ...]]]

    def setting(self, name: str) -> int:
        """The value in use for a parameter of `grid`, whether it was given or chosen."""
        return self.settings[list(self.grid).index(name)]

    def draw(self, rng: np.random.Generator) -> None:
        """Draw any random tables for the current settings, and keep them on `self`."""

    def fit(self, training: Training) -> None:
        """Try every combination of settings, and keep the best."""
        pairs = training.validation_pairs.head(2 * _PAIRS_OF_EACH_KIND)
        graded = training.validation_graded.head(_PAIRS_OF_EACH_KIND)

        def rel_all(settings: tuple[int, ...]) -> float:
            self.configure(training.width, training.seed, settings)
            compared = compare_pairs(self, training.validation, pairs, graded)
            return compared.rel_all(compared.calibrated())

        given = self.parameter_values()
        candidates = [
            values if given[name] == "auto" else [given[name]] for name, values in self.grid.items()
        ]
        best = min(product(*candidates), key=rel_all)
        self.configure(training.width, training.seed, best)

    def configure(self, width: int, seed: int, settings: tuple[int, ...]) -> None:
        """Get ready to embed with these settings, which come in the order of `grid`."""
        self.width = width
        self.settings = np.array(settings)
        self.draw(np.random.default_rng(seed))

    def notes(self) -> str:
        """Say which values the grid search chose."""
        tuned = [name for name in self.grid if getattr(self, name) == "auto"]
        choices = ", ".join(f"{name}={self.setting(name)}" for name in tuned)
        return f"Validation chose {choices}." if tuned else ""
