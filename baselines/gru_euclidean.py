"""A recurrent embedding into Euclidean space, after Zhang, Yuan and Indyk."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from .parameters import Count
from .rival import Rival

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch


class GruEuclidean(Rival):
    """A recurrent network trained to keep the order of edit distances in Euclidean space.

    The idea is that of Zhang, Yuan and Indyk. The sizes and the losses are ours.

    Parameters:
        dim: The length of a vector.
        triplet: The weight of the triplet loss, beside a weight of 1 for the squared error.
    """

    name = "gru-euclidean"
    citation = "after Zhang, Yuan and Indyk"
    metric = "l2"
    _tuned: ClassVar = {"muon_rate": 7e-4, "near": 0.33}  # chosen on validation pairs

    dim: Count = 120
    triplet: float = 1.0

    def build(self) -> nn.Module:
        """Two GRU layers, and a linear map from all their outputs to `dim` numbers."""
        from torch import nn

        from .neural.gru import Recurrent
        from .neural.networks import Standardised
        from .neural.products import Dense

        trunk = Recurrent(self.width, bidirectional=False, dropout=0)
        read_out = Dense(trunk.features, self.dim, bias=False)
        # Coordinates with this standard deviation start unrelated reads `far` apart under L2.
        scale = self.far / (2 * self.dim) ** 0.5
        return nn.Sequential(trunk, read_out, Standardised(self.dim, scale))

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        """The squared error, plus the weighted triplet loss."""
        from .neural.losses import triplet

        edits = self.pair_distances(vectors, batch)
        regression = (edits - batch.distance).square() @ batch.weight
        return regression + self.triplet * triplet(edits, batch.distance, batch)

    def linear_estimate(self, distance: np.ndarray) -> np.ndarray:
        """The distance itself, which was trained to equal the edits."""
        return distance
