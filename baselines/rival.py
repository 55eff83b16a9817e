"""The base of the published networks whose distance is not itself a number of edits."""

from typing import Literal

import numpy as np

from levbench import Training
from levbench.data.dataset import Pairs
from levbench.model import embed_pairs
from levbench.scoring import absolute_errors

from .learned import Learned

_EXPONENTS = np.arange(0.5, 6, 0.02)  # those tried. One that grows like the root needs 2.


class Rival(Learned):
    """A network whose source takes edits to grow in a straight line with its distance.

    On reads they do not. Each edit moves a vector in a new direction, so plain L2 grows like the
    square root of the edits, and a straight line is far off on near pairs.

    Parameters:
        scale: How distances become edits. `linear` is the source's way. `power` reads them by a
            power law that is fitted on validation pairs.

    Attributes:
        power_law: The gain and the exponent, if they were fitted.
    """

    scale: Literal["power", "linear"] = "power"

    def linear_estimate(self, distance: np.ndarray) -> np.ndarray:
        """The edits for each distance, as the source reads them."""
        raise NotImplementedError(f"{self.name} must define linear_estimate(self, distance)")

    def fit(self, training: Training) -> None:
        """Train the network, then fit the power law."""
        super().fit(training)
        if self.scale == "power":
            pairs = training.validation_pairs
            distance = self.distance(*embed_pairs(self, training.validation, pairs))
            self.power_law = fit_power_law(distance.astype(float), pairs)

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        """The edits for each distance: by the power law, or as in the source if there is none."""
        if not hasattr(self, "power_law"):
            return self.linear_estimate(distance)
        gain, exponent = self.power_law
        return gain * distance.astype(float) ** exponent


def fit_power_law(distance: np.ndarray, pairs: Pairs) -> np.ndarray:
    """The gain and the exponent with which gain * distance ** exponent is nearest to the edits.

    The gain has the least AE_g, which the far pairs decide. The exponent has the least product of
    AE_g and AE_h, so that the near pairs count as much.
    """
    apart = distance > 0  # no gain changes the error of the other pairs
    if not apart.any():
        return np.ones(2)

    def law_with(exponent: float) -> tuple[float, float]:
        # Each pair is exact at one gain. The best for all is a weighted median of those.
        powers = distance[apart] ** exponent
        gains = pairs.distance[apart] / powers
        order = gains.argsort()
        weight_so_far = np.cumsum(powers[order])
        return gains[order[np.searchsorted(weight_so_far, weight_so_far[-1] / 2)]], exponent

    def error_of(law: tuple[float, float]) -> float:
        gain, exponent = law
        errors = absolute_errors(gain * distance**exponent, pairs)
        return errors["ae_g"] * errors["ae_h"]

    return np.array(min(map(law_with, _EXPONENTS), key=error_of))
