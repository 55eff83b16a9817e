"""Objectives. Each gives one value for each pair, from its estimate e and true distance d."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .batches import Batch

# REχ² is unbounded below at d = 1, and with a low floor those pairs crush the embedding's rank.
_CHI2_FLOOR = 0.5
_PNLL_FLOOR = 1e-3

LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": lambda e, d: (e - d) ** 2,
    "mae": lambda e, d: (e - d).abs(),
    "chi2": lambda e, d: e - (d - 2) * _log(e, _CHI2_FLOOR),
    "pnll": lambda e, d: e - d * _log(e, _PNLL_FLOOR),
}


def _log(e: Tensor, floor: float) -> Tensor:
    """Below the floor it follows its tangent, which moves no loss's minimum."""
    return e.clamp_min(floor).log() - (floor - e).relu() / floor


def squared_distances(vectors: Tensor, batch: Batch) -> Tensor:
    """For each pair of the batch. One product of all with all is cheaper than gathering rows."""
    gram = vectors @ vectors.T
    norms = gram.diagonal()
    return (norms[:, None] + norms - 2 * gram)[batch.left, batch.right].clamp_min(0)


def distances(metric: str, vectors: Tensor, batch: Batch) -> Tensor:
    if metric == "l1":
        return torch.cdist(vectors, vectors, p=1)[batch.left, batch.right]
    if metric == "cosine":
        return squared_distances(normalize(vectors), batch) / 2
    squared = squared_distances(vectors, batch)
    return (squared + 1e-8).sqrt() if metric == "l2" else squared


def triplet(estimate: Tensor, truth: Tensor, batch: Batch) -> Tensor:
    """A hinge on two pairs that share a read, whose margin is the gap in their true distances."""
    order = batch.left.argsort(stable=True)
    one, other = order[:-1], order[1:]
    gap = truth[other] - truth[one]
    shortfall = (gap.abs() - gap.sign() * (estimate[other] - estimate[one])).relu()
    weight = batch.weight[one] * (batch.left[one] == batch.left[other])
    return torch.dot(shortfall, weight) / weight.sum()
