"""CNN-ED (Dai et al. 2020)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from annotated_types import Gt, Le

from levbench import Training
from levbench.model import embed_pairs

from .learned import Learned
from .parameters import Count

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch

_PHASES = (0, 10), (10, 10), (10, 1), (5, 0.1), (1, 0.01)  # weights of triplet and regression


class CnnEd(Learned):
    """Each letter's 0/1 row passes one shared stack of convolutions. Compared by plain L2."""

    name = "cnn-ed"
    metric = "l2"
    _reads_at_once = 2048
    _tuned: ClassVar = {"muon_rate": 2e-4}

    dim: Count = 128
    layers: Annotated[int, Gt(0), Le(5)] = 5

    def build(self) -> nn.Module:
        from .neural.rivals import RowStack

        return RowStack(self.width, self.layers, self.dim)

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        from .neural.losses import distances, triplet

        ordering, regression = _PHASES[int(share * len(_PHASES))]
        found, truth = distances(self.metric, vectors, batch), batch.distance / (self.far / 2)
        off = (found - truth).abs() @ batch.weight
        return ordering * triplet(found, truth, batch) + regression * off

    def fit(self, training: Training) -> None:
        super().fit(training)
        pairs = training.validation_pairs
        distance = self.distance(*embed_pairs(self, training.validation, pairs))
        self.line = np.polyfit(distance, pairs.distance, 1)

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        return np.polyval(self.line, distance)
