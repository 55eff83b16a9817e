"""levsketch: our own embedding."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Ge, Le

from levbench import Sequences, UserError

from .learned import Learned
from .parameters import Count

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch
    from .neural.trainer import Recipe


class LevSketch(Learned):
    """Hashed k-mers, a learned profile along the read, and its length, refined into edits."""

    name = "levsketch"
    metric = "sqeuclidean"
    refines_metric = True

    dim: Count = 140
    k: Annotated[int, Ge(3), Le(7)] = 5
    knots: Annotated[int, Ge(0), Le(1000)] = 12  # places along the read where the profile is taken
    refine: bool = True

    def __init__(self, **params: object) -> None:
        super().__init__(**params)
        if self.dim < 4 * self.knots + 2:
            raise UserError(f"{self.knots} knots need dim={4 * self.knots + 2} or more: raise dim")

    def build(self) -> nn.Module:
        from .neural.sketcher import Sketcher

        return Sketcher(self.dim, self.k, self.knots)

    def training_recipe(self) -> Recipe:
        from .neural.batches import families
        from .neural.trainer import Recipe

        return Recipe(
            families, 96, adam_rate=1e-2, muon_rate=1e-2, bias_gain=1, weight_gain=1, near=0.9
        )

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        edits = self.network.edits(vectors[batch.left], vectors[batch.right])
        return (edits - batch.distance).abs() @ batch.weight

    def embed(self, sequences: Sequences) -> np.ndarray:
        return self.network.embed(sequences)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        import torch

        if not self.refine:
            return super().distance(u, v)
        with torch.inference_mode():
            sides = (torch.tensor(np.ascontiguousarray(x), device=self.device) for x in (u, v))
            return self.network.edits(*sides).cpu().numpy()

    def estimate(self, distance: np.ndarray) -> np.ndarray | None:
        return distance if self.refine else None
