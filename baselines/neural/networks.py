"""The five networks of the paper's Table 1: a trunk, then the head that they all share."""

import numpy as np
import torch
from torch import Tensor, nn

from .cnn import CNN
from .gru import Recurrent


class Standardised(nn.Module):
    """Batch norm with no affine part, then one learned scale."""

    def __init__(self, dim: int, scale: float) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(dim, eps=1e-9, affine=False)
        self.start = scale
        self.scale = nn.Parameter(torch.ones(()))  # of the start, so one rate suits any size

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x) * (self.scale * self.start)


class PaperNetwork(nn.Module):
    def __init__(self, net: str, width: int, dim: int, scale: float = 1) -> None:
        super().__init__()
        self.trunk: CNN | Recurrent
        if net == "gru":
            self.trunk = Recurrent(width, bidirectional=True, dropout=0.5)
        else:
            self.trunk = CNN(width, 256 if net.endswith("w") else 64, 2 if "10" in net else 1)
        self.head = nn.Sequential(
            nn.Linear(self.trunk.features, 4 * dim),
            nn.ReLU(inplace=True),
            nn.Linear(4 * dim, dim),
            Standardised(dim, scale),
        )

    def forward(self, codes: np.ndarray) -> Tensor:
        return self.head(self.trunk(codes))
