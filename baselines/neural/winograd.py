"""A stage's convolution by Winograd's minimal filtering, for wide networks on the CPU.

A stride-2 convolution is two plain ones, over the even and the odd positions. Each gives a tile of
m outputs from r taps with m + r - 1 matrix products, in place of m r. The price is a few sums of
positions before and after, which magnify rounding too much for any type coarser than float32.
"""

from functools import cache, cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..kernels.mixing import TERMS_AT_ONCE, mix_rows
from .products import product

# Where polynomials are evaluated, as (numerator, denominator). These keep rounding small.
_POINTS = np.array([(0, 1), (1, 0), (1, 1), (-1, 1), (2, 1), (-1, 2), (-2, 1)], float)
_LARGEST_TILE = 5  # the most outputs that so many points give from three taps
_ROUNDING = 1e-12  # an entry of an inverse that is smaller than this is truly zero


class _Sums:
    """Weighted sums along a tensor's first dimension: one for each row of a sparse matrix."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix, columns = matrix, matrix.shape[1]
        padded = np.pad(np.ascontiguousarray(matrix), ((0, 0), (0, -columns % TERMS_AT_ONCE)))
        zeros_last = np.argsort(padded == 0, stable=True)
        self._sources = zeros_last % columns
        self._weights = np.take_along_axis(padded, zeros_last, 1)

    def __call__(self, x: Tensor) -> Tensor:
        out, rows = (
            x.new_empty((len(self._matrix), *x.shape[1:])),
            x.contiguous().flatten(1).numpy(),
        )
        mix_rows(self._sources, self._weights.astype(rows.dtype), rows, out.flatten(1).numpy())
        return out

    @cached_property
    def transposed(self) -> _Sums:
        """The sums that take a gradient back through these."""
        return _Sums(self._matrix.T)


class _Scheme(NamedTuple):
    """The sums that surround the products. Rows of the products are ordered (product, tile)."""

    of_inputs: _Sums
    of_taps: _Sums
    of_products: _Sums


class Winograd(torch.autograd.Function):
    """Sum neighbours, then convolve with stride 2. Also hands back the two end positions."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
        ctx.scheme = scheme = _scheme(len(x) // 2, len(taps))
        weights = scheme.of_taps(taps)
        inputs = scheme.of_inputs(x).view(len(weights), -1, x.shape[2])
        products = product(inputs, weights).view(-1, x.shape[1], len(bias))
        ctx.save_for_backward(inputs, weights)
        return scheme.of_products(products).add_(bias), x[0].clone(), x[-1].clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor, first: Tensor, last: Tensor) -> tuple[Tensor, ...]:
        (inputs, weights), scheme = ctx.saved_tensors, ctx.scheme
        products_grad = scheme.of_products.transposed(grad).view(len(weights), -1, grad.shape[2])
        inputs_grad = product(products_grad, weights.mT).view(-1, *first.shape)
        x_grad = scheme.of_inputs.transposed(inputs_grad)
        x_grad[0] += first
        x_grad[-1] += last
        taps_grad = scheme.of_taps.transposed(product(inputs.mT, products_grad))
        return x_grad, taps_grad, grad.sum((0, 1))


@cache
def _scheme(outputs: int, taps: int) -> _Scheme:
    """The scheme with the fewest products for so many output positions."""
    tile = min(range(1, _LARGEST_TILE + 1), key=lambda m: ceil(outputs / m) * (2 * m + taps - 2))
    starts, positions = np.arange(0, outputs, tile), np.arange(2 * outputs)
    of_inputs, of_taps, of_products = [], [], []
    for parity in 0, 1:
        own_taps = np.eye(taps)[parity::2]
        for inputs, weights, results in zip(*_filtering(tile, len(own_taps)), strict=True):
            of_taps.append(weights @ own_taps)
            for start in starts:
                # Each input of the tile is the sum of a position and the next.
                lefts = 2 * (start + np.arange(len(inputs)))[:, None] + parity - taps // 2
                of_inputs.append(inputs @ ((positions == lefts) | (positions == lefts + 1)))
                of_products.append(results @ np.eye(tile, outputs, start))
    return _Scheme(*map(_Sums, (np.array(of_inputs), np.array(of_taps), np.array(of_products).T)))


def _filtering(outputs: int, taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each product of a plain convolution, its weights on the inputs, taps and outputs."""
    if taps == 1:  # there is nothing to save
        return np.eye(outputs), np.ones((outputs, 1)), np.eye(outputs)
    numerators, denominators = _POINTS[: outputs + taps - 1].T[..., None]

    def evaluation(terms: int) -> np.ndarray:
        return numerators ** np.arange(terms) * denominators ** np.arange(terms)[::-1]

    interpolation = np.linalg.inv(evaluation(len(numerators))).T
    interpolation[abs(interpolation) < _ROUNDING] = 0
    return interpolation, evaluation(taps), evaluation(outputs)
