"""The networks of CNN-ED and NeuroSEED."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from levbench.sequences import ALPHABET

from . import one_hot
from .networks import Standardised, coordinate_scale

CNN_ED_UNRELATED_DISTANCE = 2  # the L2 distance at which `RowStack` starts unrelated reads
_CNN_ED_CHANNELS = 8

_NEUROSEED_CHANNELS = 32
_NEUROSEED_STAGES = 4
# The radius and the scale are stored divided by this, so that the learning rate which suits the
# biases moves them far enough.
_SCALAR_GAIN = 20
_LARGEST_RADIUS = 0.999  # distances are infinite at the edge of the Poincaré ball
_MEAN_NORMAL_GAP = 1.13  # the mean of |x - y| for standard normal x and y, which is 2 / sqrt(pi)
_UNRELATED_IN_BALL = 1.68  # the distance between orthogonal points at the initial radius of a half


class RowStack(nn.Module):
    """CNN-ED's network: one stack of convolutions and pools, applied to each letter's 0/1 row.

    Args:
        width: The length of a padded read.
        layers: The number of convolutions. A pool after each halves the length.
        dim: The length of a vector.
    """

    def __init__(self, width: int, layers: int, dim: int) -> None:
        super().__init__()
        self.stack = nn.Sequential()
        for layer in range(layers):
            inputs = _CNN_ED_CHANNELS if layer else 1
            convolution = nn.Conv1d(inputs, _CNN_ED_CHANNELS, kernel_size=3, padding=1, bias=False)
            self.stack.extend([convolution, nn.AvgPool1d(2)])
        features = len(ALPHABET) * _CNN_ED_CHANNELS * width // 2**layers
        self.out = nn.Linear(features, dim, bias=False)
        self.norm = Standardised(dim, coordinate_scale(CNN_ED_UNRELATED_DISTANCE**2, dim))

    def forward(self, codes: np.ndarray) -> Tensor:
        """A vector for each row of padded codes."""
        rows = one_hot(codes, self.out.weight).transpose(1, 2)  # (read, letter, position)
        # The stack has no activation, so it is one matrix: what it makes of the identity.
        identity = torch.eye(rows.shape[2], device=rows.device)
        stack_as_matrix = self.stack(identity[:, None]).flatten(1)
        return self.norm(self.out((rows @ stack_as_matrix).flatten(1)))


class Geometric(nn.Module):
    """NeuroSEED's network: a small CNN whose outputs are points in a chosen geometry.

    Args:
        width: The length of a padded read.
        dim: The length of a vector.
        geometry: "hyperbolic", "l1", "l2", "sqeuclidean" or "cosine".
    """

    def __init__(self, width: int, dim: int, geometry: str) -> None:
        super().__init__()
        channels = _NEUROSEED_CHANNELS
        self.letters = nn.Linear(len(ALPHABET), channels)
        self.stages = nn.Sequential()
        for _ in range(_NEUROSEED_STAGES):
            # Reads are images of height 1, since only 2-D layers have a channels-last layout.
            convolution = nn.Conv2d(channels, channels, kernel_size=(1, 3), padding=(0, 1))
            pool = nn.AvgPool2d((1, 2))
            self.stages.extend([convolution, nn.BatchNorm2d(channels), nn.ReLU(), pool])
        self.out = nn.Linear(channels * width // 2**_NEUROSEED_STAGES, dim)
        self.norm = nn.BatchNorm1d(dim, affine=False)
        self.hyperbolic = geometry == "hyperbolic"
        self.radius = nn.Parameter(torch.zeros(()))  # as a logit
        self.scale = nn.Parameter(torch.zeros(()))  # as a logarithm
        unrelated_distance = {  # between independent outputs of the batch norm
            "hyperbolic": _UNRELATED_IN_BALL,
            "l1": _MEAN_NORMAL_GAP * dim,
            "l2": (2 * dim) ** 0.5,
            "sqeuclidean": 2 * dim,
            "cosine": 1,
        }
        self.initial_scale = 1 / unrelated_distance[geometry]

    def forward(self, codes: np.ndarray) -> Tensor:
        """A vector for each row of padded codes. Hyperbolic ones all lie at one learned radius."""
        x = self.letters(one_hot(codes, self.scale))
        x = x[:, None].permute(0, 3, 1, 2)  # (read, channel, 1, position)
        x = self.norm(self.out(self.stages(x).flatten(1)))
        return normalize(x) * self._radius() if self.hyperbolic else x

    def scaled_distance(self, distance: Tensor) -> Tensor:
        """The distance in the geometry, on a scale that starts with unrelated reads about 1 apart.

        `distance` is under the method's metric, which is L2 for the hyperbolic geometry.
        """
        if self.hyperbolic:  # arcosh(1 + 2x²) is 2 arsinh(x), which is smooth at 0
            distance = 2 * torch.asinh(distance / (1 - self._radius() ** 2))
        return distance * self.initial_scale * (_SCALAR_GAIN * self.scale).exp()

    def _radius(self) -> Tensor:
        return _LARGEST_RADIUS * (_SCALAR_GAIN * self.radius).sigmoid()
