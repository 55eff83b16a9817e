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

_BETAS = 0.9, 0.999
_BLOCK_ROWS = 240
_QUINTIC = 3.4445, -4.775, 2.0315  # Newton-Schulz coefficients of Jordan et al. (2024)
_ITERATIONS = 5


class Optimiser:
    def __init__(
        self, parameters: Iterable[Tensor], adam_rate: float, muon_rate: float = 0
    ) -> None:
        self._moments = {p: (torch.zeros_like(p), torch.zeros_like(p)) for p in parameters}
        self._adam_rate, self._muon_rate, self._steps = adam_rate, muon_rate, 0

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Move by `pace` times the full rates, and clear the gradients."""
        self._steps += 1
        first, second = _BETAS
        for parameter, (mean, square) in self._moments.items():
            grad, parameter.grad = parameter.grad, None
            if grad is None:
                continue
            mean.lerp_(grad, 1 - first)
            if self._muon_rate and parameter.ndim > 1:
                update = orthogonalise(grad.lerp(mean, first).flatten(1))
                parameter.sub_(update.reshape(parameter.shape), alpha=pace * self._muon_rate)
            else:
                square.mul_(second).addcmul_(grad, grad, value=1 - second)
                size = (square / (1 - second**self._steps)).sqrt_().add_(1e-8)
                parameter.addcdiv_(
                    mean, size, value=-pace * self._adam_rate / (1 - first**self._steps)
                )


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push the singular values of each block of rows together, so that entries come near ±1.

    Blocks cost a fraction of the whole. The iteration runs on the small Gram matrix alone.
    """
    rows = len(matrix)
    count = ceil(rows / _BLOCK_ROWS)
    blocks = pad(matrix, (0, 0, 0, -rows % count)).unflatten(0, (count, -1))
    if tall := blocks.shape[1] > blocks.shape[2]:
        blocks = blocks.mT
    gram = blocks @ blocks.mT
    # A bound on its largest eigenvalue. A tiny gradient's needs doubles, which MPS lacks.
    wide = gram if gram.is_mps else gram.double()
    bound = wide.norm(dim=(1, 2), keepdim=True).clamp_min(1e-30).to(gram.dtype)
    gram /= bound
    a, b, c = _QUINTIC
    steps: list[Tensor] = []
    for _ in range(_ITERATIONS):
        gram = steps[-1] @ gram @ steps[-1] if steps else gram
        steps.append(torch.baddbmm(gram, gram, gram, beta=b, alpha=c))
        steps[-1].diagonal(dim1=1, dim2=2).add_(a)
    blocks = (reduce(torch.matmul, reversed(steps)) * (blocks.shape[2] / bound).sqrt()) @ blocks
    return (blocks.mT if tall else blocks).flatten(0, 1)[:rows]
