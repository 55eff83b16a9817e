"""A recurrent embedding into Euclidean space, after Zhang, Yuan and Indyk."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from .learned import Learned
from .parameters import Count

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch


class GruEuclidean(Learned):
    """A one-way GRU with a linear read-out, trained by regression and triplets on plain L2."""

    name = "gru-euclidean"
    metric = "l2"
    _tuned: ClassVar = {"muon_rate": 7e-4, "near": 0.33}

    dim: Count = 120
    triplet: float = 1.0  # that term's weight

    def build(self) -> nn.Module:
        from torch import nn

        from .neural.gru import Recurrent
        from .neural.networks import Standardised

        trunk = Recurrent(self.width, bidirectional=False, dropout=0)
        read_out = nn.Linear(trunk.features, self.dim, bias=False)
        return nn.Sequential(
            trunk, read_out, Standardised(self.dim, self.far / (2 * self.dim) ** 0.5)
        )

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        from .neural.losses import distances, triplet

        edits = distances(self.metric, vectors, batch)
        regression = (edits - batch.distance).square() @ batch.weight
        return regression + self.triplet * triplet(edits, batch.distance, batch)

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        return distance
