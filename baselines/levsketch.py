"""levsketch: our own embedding."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Ge, Le

from levbench import Sequences, UserError
from levbench.all_pairs import all_pairs

from .learned import Learned, TrainingPairs
from .parameters import Count

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch
    from .neural.trainer import Recipe

_NUMBERS_PER_KNOT = 4  # `sketcher.PROFILE_CHANNELS`, which cannot be imported without torch
_OTHER_NUMBERS = 2  # the length, and at least one bucket of hashed k-mers


class LevSketch(Learned):
    """Hashed k-mer counts and a learned profile of the read, compared by a small network.

    This is levbench's own method, and docs/levsketch.md explains its three parts.

    Parameters:
        dim: The length of a vector.
        k: The length of a hashed k-mer.
        knots: The number of places along the read at which the profile is taken. Each takes four
            of the `dim` numbers, and 0 leaves the profile out.
        refine: Whether a small network turns two vectors into edits. Without it, the distance is
            the squared Euclidean one.
    """

    name = "levsketch"
    citation = "this project"
    metric = "sqeuclidean"
    refines_metric = True

    training_pairs: TrainingPairs = "graded"  # which validation prefers
    dim: Count = 140
    k: Annotated[int, Ge(3), Le(7)] = 5
    knots: Annotated[int, Ge(0), Le(1000)] = 12
    refine: bool = True

    def __init__(self, **params: object) -> None:
        super().__init__(**params)
        least_dim = _NUMBERS_PER_KNOT * self.knots + _OTHER_NUMBERS
        if self.dim < least_dim:
            raise UserError(f"{self.knots} knots need dim={least_dim} or more: raise dim")

    def build(self) -> nn.Module:
        """The sketch's tables and the refiner."""
        from .neural.sketcher import Sketcher

        return Sketcher(self.dim, self.k, self.knots)

    def training_recipe(self) -> Recipe:
        """Small batches that are rich in homologous pairs, and high rates for few parameters."""
        from .neural.batches import families
        from .neural.trainer import Recipe

        return Recipe(
            batches=families,
            size=96,
            adam_rate=1e-2,
            muon_rate=1e-2,
            bias_gain=1,
            weight_gain=1,
            near=0.9,
        )

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        """The absolute error of the refined estimate."""
        edits = self.network.edits(vectors[batch.left], vectors[batch.right])
        return (edits - batch.distance).abs() @ batch.weight

    def embed(self, sequences: Sequences) -> np.ndarray:
        """Each read's hashed k-mers, profile and length, in float32."""
        return self.network.embed(sequences)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The refiner's estimate in edits, or the plain metric if `refine` is off."""
        import torch

        if not self.refine:
            return super().distance(u, v)
        with torch.inference_mode():
            sides = (torch.tensor(np.ascontiguousarray(x), device=self.device) for x in (u, v))
            return self.network.edits(*sides).cpu().numpy()

    def distance_all(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The refiner goes pair by pair, but the plain metric has a kernel."""
        return super().distance_all(u, v) if self.refine else all_pairs(self.metric, u, v)

    def estimate(self, distance: np.ndarray) -> np.ndarray | None:
        """A refined distance is already in edits. A plain one only ranks pairs."""
        return distance if self.refine else None
