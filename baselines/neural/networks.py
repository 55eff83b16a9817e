"""The five networks of the paper's Table 1: a trunk, then the head that they all share."""

import numpy as np
import torch
from torch import Tensor, nn

from .cnn import CNN
from .gru import Recurrent
from .products import Dense

# These sizes are those of Wei et al. (2023).
_CNN_SHAPES = {  # channels, and convolutions in each stage
    "cnn5": (64, 1),
    "cnn10": (64, 2),
    "cnn5w": (256, 1),
    "cnn10w": (256, 2),
}
_GRU_DROPOUT = 0.5
_HIDDEN_PER_DIMENSION = 4
_NORM_EPSILON = 1e-9


def coordinate_scale(squared_distance: float, dim: int) -> float:
    """The standard deviation of each coordinate that puts random vectors this far apart.

    Two independent vectors of `dim` coordinates, each of variance s², have a mean squared
    distance of 2 dim s². This is equation 6 of Wei et al. (2023).
    """
    return (squared_distance / (2 * dim)) ** 0.5


class Standardised(nn.Module):
    """Batch norm with no affine part, then one learned scale.

    Args:
        dim: The length of a vector.
        scale: The standard deviation of each output coordinate before training.
    """

    def __init__(self, dim: int, scale: float) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(dim, eps=_NORM_EPSILON, affine=False)
        self.initial_scale = scale
        # A multiple of the initial scale, so that one learning rate suits any size.
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        """The vectors, with every coordinate centred and given the same spread."""
        return self.norm(x) * (self.scale * self.initial_scale)


class PaperNetwork(nn.Module):
    """One of the networks of Wei et al. (2023).

    Args:
        net: The trunk: "cnn5", "cnn10", "cnn5w", "cnn10w" or "gru".
        width: The length of a padded read.
        dim: The length of a vector.
        scale: The standard deviation of each output coordinate before training.
    """

    def __init__(self, net: str, width: int, dim: int, scale: float = 1) -> None:
        super().__init__()
        self.trunk: CNN | Recurrent
        if net == "gru":
            self.trunk = Recurrent(width, bidirectional=True, dropout=_GRU_DROPOUT)
        else:
            channels, depth = _CNN_SHAPES[net]
            self.trunk = CNN(width, channels, depth)
        hidden = _HIDDEN_PER_DIMENSION * dim
        self.head = nn.Sequential(
            Dense(self.trunk.features, hidden),
            nn.ReLU(inplace=True),
            Dense(hidden, dim),
            Standardised(dim, scale),
        )

    def forward(self, codes: np.ndarray) -> Tensor:
        """A vector for each row of padded codes."""
        return self.head(self.trunk(codes))
