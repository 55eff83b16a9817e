"""Objectives. Each gives one value for each pair, from its estimate e and true distance d."""

from collections.abc import Callable

import torch
from torch import Tensor

from .batches import Batch

FLOOR = 1e-3  # inside the logarithm: REχ² is unbounded below at d = 1 without it

LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": lambda e, d: (e - d) ** 2,
    "mae": lambda e, d: (e - d).abs(),
    "chi2": lambda e, d: e - (d - 2) * e.clamp_min(FLOOR).log(),
    "pnll": lambda e, d: e - d * e.clamp_min(FLOOR).log(),
}


def squared_distances(vectors: Tensor, batch: Batch) -> Tensor:
    """For each pair of the batch. One product of all with all is cheaper than gathering rows."""
    gram = vectors @ vectors.T
    norms = gram.diagonal()
    return (norms[:, None] + norms - 2 * gram)[batch.left, batch.right].clamp_min(0)


def euclidean_distances(vectors: Tensor, batch: Batch) -> Tensor:
    return (squared_distances(vectors, batch) + 1e-8).sqrt()


def triplet(estimate: Tensor, truth: Tensor, batch: Batch) -> Tensor:
    """A hinge on two pairs that share a read, whose margin is the gap in their true distances."""
    order = batch.left.argsort(stable=True)
    one, other = order[:-1], order[1:]
    gap = truth[other] - truth[one]
    shortfall = (gap.abs() - gap.sign() * (estimate[other] - estimate[one])).relu()
    weight = batch.weight[one] * (batch.left[one] == batch.left[other])
    return torch.dot(shortfall, weight) / weight.sum()
