"""NeuroSEED (Corso et al. 2021)."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from .parameters import Count
from .rival import Rival

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch


class NeuroSeed(Rival):
    """A small convolutional network into hyperbolic space, trained by squared error.

    This is the convolutional encoder of NeuroSEED (Corso et al. 2021).

    Parameters:
        geometry: The space that the vectors lie in. `hyperbolic` is the Poincaré ball.
        dim: The length of a vector.
    """

    name = "neuroseed"
    citation = "Corso et al. 2021"
    _tuned: ClassVar = {"near": 0.15}  # chosen on validation pairs

    geometry: Literal["hyperbolic", "l1", "l2", "sqeuclidean", "cosine"] = "hyperbolic"
    dim: Count = 128

    @property
    def metric(self) -> str:  # type: ignore[override]
        """The geometry's own metric, or L2 for the hyperbolic one.

        At one radius the hyperbolic distance rises with L2, which any index can search.
        """
        return "l2" if self.geometry == "hyperbolic" else self.geometry

    def build(self) -> nn.Module:
        """The CNN, with a learned scale for its distances."""
        from .neural.rivals import Geometric

        return Geometric(self.width, self.dim, self.geometry)

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        """The squared error, in units of the distance between unrelated reads."""
        scaled = self.network.scaled_distance(self.pair_distances(vectors, batch))
        target = batch.distance / self.far
        if (self.training_pairs, self.geometry, self.scale) == ("graded", "hyperbolic", "power"):
            target = target.sqrt()  # which it can follow at all distances, unlike a straight line
        return (scaled - target).square() @ batch.weight

    def linear_estimate(self, distance: np.ndarray) -> np.ndarray:
        """The distance in the geometry, scaled to edits."""
        import torch

        with torch.inference_mode():
            scaled = self.network.scaled_distance(torch.tensor(distance, device=self.device))
        return self.far * scaled.cpu().numpy()
