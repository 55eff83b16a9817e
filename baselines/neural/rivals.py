"""The networks of CNN-ED and NeuroSEED."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from levbench.sequences import ALPHABET

from . import one_hot
from .networks import Standardised


class RowStack(nn.Module):
    """CNN-ED. The stack has no activation, so it is one matrix: what it makes of the identity."""

    def __init__(self, width: int, layers: int, dim: int) -> None:
        super().__init__()
        self.stack = nn.Sequential()
        for layer in range(layers):
            convolution = nn.Conv1d(8 if layer else 1, 8, 3, padding=1, bias=False)
            self.stack.extend([convolution, nn.AvgPool1d(2)])
        self.out = nn.Linear(len(ALPHABET) * 8 * width // 2**layers, dim, bias=False)
        self.norm = Standardised(dim, (2 / dim) ** 0.5)

    def forward(self, codes: np.ndarray) -> Tensor:
        rows = one_hot(codes, self.out.weight).transpose(1, 2)
        matrix = self.stack(torch.eye(rows.shape[2], device=rows.device)[:, None]).flatten(1)
        return self.norm(self.out((rows @ matrix).flatten(1)))


class Geometric(nn.Module):
    """NeuroSEED. Every geometry starts with unrelated reads at a span of about 1."""

    def __init__(self, width: int, dim: int, geometry: str) -> None:
        super().__init__()
        self.letters = nn.Linear(len(ALPHABET), 32)
        self.stages = nn.Sequential()
        for _ in range(4):
            convolution = nn.Conv2d(32, 32, (1, 3), padding=(0, 1))  # 2-D, for channels last
            self.stages.extend([convolution, nn.BatchNorm2d(32), nn.ReLU(), nn.AvgPool2d((1, 2))])
        self.out = nn.Linear(32 * width // 16, dim)
        self.norm = nn.BatchNorm1d(dim, affine=False)
        self.hyperbolic = geometry == "hyperbolic"
        # In twentieths, so that the rate which suits the biases moves these far enough.
        self.radius, self.scale = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))
        unrelated = {"l1": 1.13 * dim, "l2": (2 * dim) ** 0.5, "sqeuclidean": 2 * dim, "cosine": 1}
        self.start = 1 / unrelated.get(geometry, 1.68)

    def forward(self, codes: np.ndarray) -> Tensor:
        x = self.letters(one_hot(codes, self.scale))[:, None].permute(0, 3, 1, 2)
        x = self.norm(self.out(self.stages(x).flatten(1)))
        return normalize(x) * self._radius() if self.hyperbolic else x

    def span(self, distance: Tensor) -> Tensor:
        """The scaled distance in the geometry, from that in the metric."""
        if self.hyperbolic:  # arcosh(1 + 2x²) is 2 arsinh(x), which is smooth at 0
            distance = 2 * torch.asinh(distance / (1 - self._radius() ** 2))
        return distance * self.start * (20 * self.scale).exp()

    def _radius(self) -> Tensor:
        return 0.999 * (20 * self.radius).sigmoid()
