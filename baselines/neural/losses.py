"""The parts of an objective: distances between a batch's vectors, and losses on them."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from levbench import UserError

from .batches import Batch

# REχ² is unbounded below at one edit, and with a low floor those pairs crush the embedding's rank.
_CHI2_FLOOR = 0.5
_PNLL_FLOOR = 1e-3  # only keeps the logarithm finite
_SQRT_EPSILON = 1e-8  # the square root's gradient is infinite at 0


def squared_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """The squared error of each pair."""
    return (estimate - truth) ** 2


def absolute_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """The absolute error of each pair."""
    return (estimate - truth).abs()


def chi_squared(estimate: Tensor, truth: Tensor) -> Tensor:
    """REχ² (Guo, Liang and Hou 2022) for each pair. It is least at an estimate of `truth` - 2."""
    return estimate - (truth - 2) * _floored_log(estimate, _CHI2_FLOOR)


def poisson(estimate: Tensor, truth: Tensor) -> Tensor:
    """PNLL (Wei et al. 2023) for each pair: `truth` as a Poisson count whose mean is `estimate`."""
    return estimate - truth * _floored_log(estimate, _PNLL_FLOOR)


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": squared_error,
    "mae": absolute_error,
    "chi2": chi_squared,
    "pnll": poisson,
}


def _floored_log(estimate: Tensor, floor: float) -> Tensor:
    """The logarithm, which below the floor follows its tangent. That moves no loss's minimum."""
    return estimate.clamp_min(floor).log() - (floor - estimate).relu() / floor


def squared_distances(vectors: Tensor, batch: Batch) -> Tensor:
    """The squared Euclidean distance for each pair of the batch."""
    # One product of all rows with all is cheaper than gathering the two rows of every pair.
    products = vectors @ vectors.T
    squared_norms = products.diagonal()
    all_pairs = squared_norms[:, None] + squared_norms - 2 * products
    return all_pairs[batch.left, batch.right].clamp_min(0)  # rounding can leave one below 0


def distances(metric: str, vectors: Tensor, batch: Batch) -> Tensor:
    """The distance for each pair of the batch, under "l1", "l2", "sqeuclidean" or "cosine"."""
    if metric == "l1":
        return torch.cdist(vectors, vectors, p=1)[batch.left, batch.right]
    if metric == "l2":
        return (squared_distances(vectors, batch) + _SQRT_EPSILON).sqrt()
    if metric == "sqeuclidean":
        return squared_distances(vectors, batch)
    if metric == "cosine":
        return squared_distances(normalize(vectors), batch) / 2
    raise UserError(
        f"there is no gradient for the metric {metric!r}: choose l1, l2, sqeuclidean or cosine, "
        "or compute a smooth stand-in for it in the objective"
    )


def triplet(estimate: Tensor, truth: Tensor, batch: Batch) -> Tensor:
    """The batch's weighted mean triplet loss, from each pair's estimated and true distance.

    A triplet is two pairs with the same left read, its anchor. It costs nothing if their estimates
    are in the right order and at least as far apart as their true distances.
    """
    by_anchor = batch.left.argsort(stable=True)
    one, other = by_anchor[:-1], by_anchor[1:]
    true_gap = truth[other] - truth[one]
    estimated_gap = estimate[other] - estimate[one]
    shortfall = (true_gap.abs() - true_gap.sign() * estimated_gap).relu()
    same_anchor = batch.left[one] == batch.left[other]
    weight = batch.weight[one] * same_anchor
    return torch.dot(shortfall, weight) / weight.sum()
