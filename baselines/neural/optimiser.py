"""Muon for matrices and Adam for the rest.

Written out because torch's own Muon iterates in bfloat16, which most processors emulate, and
because building any torch optimiser imports its compiler, which takes longer than a short fit.
"""

from collections.abc import Iterable
from functools import reduce
from math import ceil

import torch
from torch import Tensor
from torch.nn.functional import pad

from .products import product

# Adam's usual settings. Muon's momentum decays as Adam's mean does.
_MEAN_DECAY = 0.9
_SQUARE_DECAY = 0.999
_ADAM_EPSILON = 1e-8

# The Newton-Schulz iteration of Jordan et al. (2024) maps a singular value s to as + bs³ + cs⁵.
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
_NEWTON_SCHULZ_ITERATIONS = 5
_MOST_BLOCK_ROWS = 240  # the cost grows as the cube of this, but half of it raises the errors
_SMALLEST_NORM = 1e-30  # so that a gradient of zeros is not divided by zero


class Optimiser:
    """Gradient descent by Muon and Adam together.

    Args:
        parameters: The tensors to train.
        adam_rate: The learning rate of those with fewer than two dimensions.
        muon_rate: The learning rate of the others. At 0, Adam trains them too.
    """

    def __init__(
        self, parameters: Iterable[Tensor], adam_rate: float, muon_rate: float = 0
    ) -> None:
        # Running means of each parameter's gradient, and of its square.
        self._moments = {p: (torch.zeros_like(p), torch.zeros_like(p)) for p in parameters}
        self._adam_rate, self._muon_rate = adam_rate, muon_rate
        self._steps = 0

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Move by `pace` times the full rates, and clear the gradients."""
        self._steps += 1
        # The running means start at zero, and dividing by these takes out that bias.
        mean_correction = 1 - _MEAN_DECAY**self._steps
        square_correction = 1 - _SQUARE_DECAY**self._steps
        for parameter, (mean, square) in self._moments.items():
            grad, parameter.grad = parameter.grad, None
            if grad is None:
                continue
            mean.lerp_(grad, 1 - _MEAN_DECAY)
            if self._muon_rate and parameter.ndim > 1:
                nesterov_momentum = grad.lerp_(mean, _MEAN_DECAY).flatten(1)
                update = orthogonalise(nesterov_momentum).reshape(parameter.shape)
                parameter.sub_(update, alpha=pace * self._muon_rate)
            else:
                square.mul_(_SQUARE_DECAY).addcmul_(grad, grad, value=1 - _SQUARE_DECAY)
                typical_size = (square / square_correction).sqrt_().add_(_ADAM_EPSILON)
                rate = pace * self._adam_rate / mean_correction
                parameter.addcdiv_(mean, typical_size, value=-rate)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push the singular values of each block of rows together, so that entries come near ±1.

    Blocks cost a fraction of the whole. Each iteration multiplies a block by a polynomial in its
    Gram matrix, so the factors are found on that small matrix alone and applied once at the end.
    """
    rows = len(matrix)
    block_count = ceil(rows / _MOST_BLOCK_ROWS)
    if missing_rows := -rows % block_count:
        matrix = pad(matrix, (0, 0, 0, missing_rows))
    blocks = matrix.unflatten(0, (block_count, -1))
    tall = blocks.shape[1] > blocks.shape[2]
    if tall:  # the Gram matrix of the shorter side is the smaller
        blocks = blocks.mT
    gram = product(blocks, blocks.mT)

    # The iteration needs eigenvalues of at most 1, and the norm bounds them. A tiny gradient's
    # norm needs doubles, which MPS lacks.
    precise = gram if gram.is_mps else gram.double()
    norm = precise.norm(dim=(1, 2), keepdim=True).clamp_min(_SMALLEST_NORM).to(gram.dtype)
    gram /= norm

    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    factors: list[Tensor] = []
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        if factors:
            gram = product(product(factors[-1], gram), factors[-1])
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)  # b G + c G²
        factor.diagonal(dim1=1, dim2=2).add_(a)
        factors.append(factor)

    to_unit_entries = (blocks.shape[2] / norm).sqrt()
    blocks = product(reduce(product, reversed(factors)) * to_unit_entries, blocks)
    return (blocks.mT if tall else blocks).flatten(0, 1)[:rows]
