"""CNN-ED (Dai et al. 2020)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from annotated_types import Gt, Le

from levbench import Training
from levbench.model import embed_pairs

from .parameters import Count
from .rival import Rival

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch

# The weights of the triplet loss and of the regression loss, in each fifth of the training.
_PHASES = (0, 10), (10, 10), (10, 1), (5, 0.1), (1, 0.01)
_MOST_LAYERS = 5  # each halves the length, and a padded read is only sure to divide by 32


class CnnEd(Rival):
    """A linear convolutional network trained to keep near sequences near in Euclidean space.

    Training starts as regression, and moves to a triplet loss that only orders the pairs. Each
    letter's 0/1 row passes the same stack. This is CNN-ED (Dai et al. 2020).

    Parameters:
        dim: The length of a vector.
        layers: The number of convolutions, each followed by a pool that halves the length.
    """

    name = "cnn-ed"
    citation = "Dai et al. 2020"
    metric = "l2"
    _reads_at_once = 2048
    _tuned: ClassVar = {"muon_rate": 2e-4}  # chosen on validation pairs

    dim: Count = 128
    layers: Annotated[int, Gt(0), Le(_MOST_LAYERS)] = 5

    def build(self) -> nn.Module:
        """The stack of convolutions, and a linear map to `dim` numbers."""
        from .neural.rivals import RowStack

        return RowStack(self.width, self.layers, self.dim)

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        """The triplet loss and the absolute error, weighted as the current phase says."""
        from .neural.losses import absolute_error, triplet
        from .neural.rivals import CNN_ED_UNRELATED_DISTANCE

        triplet_weight, regression_weight = _PHASES[int(share * len(_PHASES))]
        distance = self.pair_distances(vectors, batch)
        edits_per_unit = self.far / CNN_ED_UNRELATED_DISTANCE
        target = batch.distance / edits_per_unit
        regression = absolute_error(distance, target) @ batch.weight
        return triplet_weight * triplet(distance, target, batch) + regression_weight * regression

    def fit(self, training: Training) -> None:
        """Train the network, then fit a line from its distances to edits on validation pairs."""
        super().fit(training)
        pairs = training.validation_pairs
        distance = self.distance(*embed_pairs(self, training.validation, pairs))
        self.line = np.polyfit(distance, pairs.distance, deg=1)

    def linear_estimate(self, distance: np.ndarray) -> np.ndarray:
        """The edits that the fitted line gives for each distance."""
        return np.polyval(self.line, distance)
