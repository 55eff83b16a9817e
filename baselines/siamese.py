"""Any cell of the paper's Table 1, and the two that have names."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from levbench import Training

from .learned import Learned
from .parameters import Auto, Count, Share

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch
    from .neural.trainer import Recipe

# For each loss, the weight of homologous pairs that validation prefers: see docs/speed.md.
CLASS_WEIGHTS = {"mse": 0.95, "mae": 0.85, "chi2": 0.15, "pnll": 2 / 3}
_GRU_RATE_DIVISOR = 3  # its validation errors are lower at a third of the CNNs' Muon rate
# A CNN builds its look-up tables once a call and splits up its own work, so it takes many reads.
_CNN_READS_AT_ONCE = 8192
_FIT_COSTS = {"cnn5": 1, "cnn10": 1.5, "cnn5w": 4, "cnn10w": 8, "gru": 16}  # see docs/speed.md


class Siamese(Learned):
    """A neural network trained so that its squared Euclidean distance equals the edit distance.

    The parameters select any cell of Table 1 in Wei et al. (2023, arXiv 2312.07931).

    Parameters:
        net: A CNN of five or ten convolutions, where `w` means four times the channels, or a GRU.
        dim: The length of a vector, or `esd` to find the early-stopping dimension for the data.
        loss: Squared error, absolute error, chi-squared regression or Poisson regression.
        recipe: How it is trained: as levbench tuned it, or as Guo, Liang and Hou (2022) did.
        share: The share of the budget to train on, for telling whether more training helps.
        near: The total weight of the homologous pairs in the loss. `auto` is the loss's own
            from `CLASS_WEIGHTS`, or a half in the published recipe.

    Attributes:
        size: The length of a vector in the fitted network, which is `dim` unless that is `esd`.
    """

    name = "siamese"
    citation = "Wei et al. 2023"
    metric = "sqeuclidean"

    net: Literal["cnn5", "cnn10", "cnn5w", "cnn10w", "gru"] = "cnn5"
    dim: Count | Literal["esd"] = 120
    loss: Literal["mse", "mae", "chi2", "pnll"] = "pnll"
    recipe: Literal["levbench", "published"] = "levbench"
    share: Share = 1.0
    near: Share | Auto = "auto"

    def fit(self, training: Training) -> None:
        """Train one network, or with `dim=esd` train several and become the chosen one."""
        if self.dim == "esd":
            from .esd import search

            def fit_with(**changes: float) -> Siamese:
                variant = type(self)(**self.parameter_values() | changes)
                return training.fit(variant)  # type: ignore[return-value]

            chosen, note = search(fit_with, training, self.share)
            note_bytes = np.frombuffer(note.encode(), np.uint8)  # a state holds only arrays
            self.load_state(chosen.state() | {"note": note_bytes})
        else:
            self.size = self.dim
            super().fit(replace(training, budget=int(training.budget * self.share)))

    def fit_cost(self) -> float:
        """The time of a fit, where that of CNN-5 on the whole budget is 1."""
        return _FIT_COSTS[self.net] * self.share

    def build(self) -> nn.Module:
        """The paper's network, scaled so that unrelated reads start at their true distance."""
        from .neural.networks import PaperNetwork, coordinate_scale

        scale = coordinate_scale(self.far, self.size)
        return PaperNetwork(self.net, self.width, self.size, scale)

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        """The weighted mean of the chosen loss over the batch's pairs."""
        from .neural.losses import LOSSES, squared_distances

        estimate = squared_distances(vectors, batch)
        return LOSSES[self.loss](estimate, batch.distance) @ batch.weight

    def training_recipe(self) -> Recipe:
        """The named recipe, adjusted for the loss, the GRU and `near`."""
        from .neural.trainer import RECIPES

        recipe = RECIPES[self.recipe]
        if self.recipe == "levbench":
            recipe = replace(recipe, near=CLASS_WEIGHTS[self.loss])
        if self.net == "gru":
            recipe = replace(recipe, muon_rate=recipe.muon_rate / _GRU_RATE_DIVISOR)
        return recipe if self.near == "auto" else replace(recipe, near=self.near)

    @property
    def _reads_at_once(self) -> int:  # type: ignore[override]
        return super()._reads_at_once if self.net == "gru" else _CNN_READS_AT_ONCE

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        """The distance itself, which was trained to equal the edits."""
        return distance

    def notes(self) -> str:
        """Say how the dimension was chosen, if it was `esd`."""
        return bytes(vars(self).get("note", b"")).decode()


class CnnChi2(Siamese):
    """A five-layer convolutional network into 80 numbers, trained by chi-squared regression.

    It is a preset of `Siamese`, which describes the parameters.
    """

    name = "cnn-chi2"
    citation = "Guo, Liang and Hou 2022"
    dim = 80
    loss = "chi2"


class CnnPnll(Siamese):
    """A five-layer convolutional network into 120 numbers, trained by Poisson regression.

    It is a preset of `Siamese`, which describes the parameters. 120 is its published ESD.
    """

    name = "cnn-pnll"
    citation = "Wei et al. 2023"
