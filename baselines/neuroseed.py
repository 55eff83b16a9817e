"""NeuroSEED (Corso et al. 2021)."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from .learned import Learned
from .parameters import Count

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch


class NeuroSeed(Learned):
    """A small CNN into hyperbolic space, or another geometry, trained by squared error."""

    name = "neuroseed"
    _tuned: ClassVar = {"near": 0.15}

    geometry: Literal["hyperbolic", "l1", "l2", "sqeuclidean", "cosine"] = "hyperbolic"
    dim: Count = 128

    @property
    def metric(self) -> str:  # type: ignore[override]
        # At one radius the hyperbolic distance rises with the chord, which any index can search.
        return "l2" if self.geometry == "hyperbolic" else self.geometry

    def build(self) -> nn.Module:
        from .neural.rivals import Geometric

        return Geometric(self.width, self.dim, self.geometry)

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        from .neural.losses import distances

        found = self.network.span(distances(self.metric, vectors, batch))
        return (found - batch.distance / self.far).square() @ batch.weight

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        import torch

        with torch.inference_mode():
            span = self.network.span(torch.tensor(distance, device=self.device))
        return self.far * span.cpu().numpy()
