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


class Siamese(Learned):
    """A network whose squared Euclidean distance is trained to equal the edit distance."""

    name = "siamese"
    metric = "sqeuclidean"

    net: Literal["cnn5", "cnn10", "cnn5w", "cnn10w", "gru"] = "cnn5"
    dim: Count | Literal["esd"] = 120
    loss: Literal["mse", "mae", "chi2", "pnll"] = "pnll"
    recipe: Literal["levbench", "published"] = "levbench"
    share: Share = 1.0  # of the budget, for telling whether more training changes anything
    near: Share | Auto = "auto"  # the weight of the homologous pairs, if not the recipe's

    def fit(self, training: Training) -> None:
        if self.dim == "esd":
            from .esd import search

            def fit_with(**changes: float) -> Siamese:
                return training.fit(type(self)(**self.parameter_values() | changes))  # type: ignore[return-value]

            chosen, note = search(fit_with, training, self.share)
            self.load_state(chosen.state() | {"note": np.frombuffer(note.encode(), np.uint8)})
        else:
            self.size = self.dim
            super().fit(replace(training, budget=int(training.budget * self.share)))

    def build(self) -> nn.Module:
        from .neural.networks import PaperNetwork

        scale = (self.far / (2 * self.size)) ** 0.5  # the paper's equation 6
        return PaperNetwork(self.net, self.width, self.size, scale)

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        from .neural.losses import LOSSES, squared_distances

        return LOSSES[self.loss](squared_distances(vectors, batch), batch.distance) @ batch.weight

    def training_recipe(self) -> Recipe:
        from .neural.trainer import RECIPES

        recipe = RECIPES[self.recipe]
        if self.net == "gru":  # whose validation errors are lower at a third of the rate
            recipe = replace(recipe, muon_rate=recipe.muon_rate / 3)
        return recipe if self.near == "auto" else replace(recipe, near=self.near)

    @property
    def _reads_at_once(self) -> int:  # type: ignore[override]
        # A CNN builds its look-up tables once a call, and keeps its own work in small pieces.
        return 256 if self.net == "gru" else 8192

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        return distance

    def notes(self) -> str:
        return bytes(vars(self).get("note", b"")).decode()


class CnnChi2(Siamese):
    """CNN-5 at 80 dimensions with chi-squared regression (Guo, Liang and Hou 2022)."""

    name = "cnn-chi2"
    dim = 80
    loss = "chi2"


class CnnPnll(Siamese):
    """CNN-5 at its published ESD of 120, with Poisson regression (Wei et al. 2023)."""

    name = "cnn-pnll"
