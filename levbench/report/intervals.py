"""95% intervals for means over test pairs and seeds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from levbench.report.results import Results, Row

_RESAMPLES = 400  # enough for a standard deviation, which is all that is taken from them
_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
_NORMAL_QUANTILE = 1.96  # the standard normal's value there
_SMALLEST_WEIGHT = 1e-9  # spares a division by zero in a resample that has no pair of some kind


class Interval(NamedTuple):
    """A 95% interval, from `mean - margin` to `mean + margin`."""

    mean: float
    margin: float

    @property
    def below_zero(self) -> bool:
        """Whether the whole interval is negative."""
        return self.mean + self.margin < 0

    @property
    def above_zero(self) -> bool:
        """Whether the whole interval is positive."""
        return self.mean - self.margin > 0

    def span(self, sign: str = "") -> str:
        """Its two ends as text. With `sign="+"`, a positive end shows its sign too."""
        return f"{self.mean - self.margin:{sign}.3f} to {self.mean + self.margin:{sign}.3f}"


def signed_errors(results: Results, row: Row, metric: str) -> np.ndarray:
    """Estimate less truth, as (seed, pair), for the estimate that `metric` is computed from."""
    estimates = row.arrays("calibrated" if metric.endswith("_cal") else "native")
    return np.array(estimates) - results.distance


def interval(results: Results, values: np.ndarray, metric: str) -> Interval:
    """The mean of (seed, pair) values over the pairs that `metric` covers.

    An `ae_h` metric covers the homologous pairs. Any other gives equal weight to the homologous
    and the unrelated ones. The margin joins two independent noises: which clusters were tested,
    and which seeds were trained.
    """
    homologous = results.homologous
    kinds = [homologous] if metric.startswith("ae_h") else [homologous, ~homologous]
    seed_means = np.mean([values[:, kind].mean(axis=1) for kind in kinds], axis=0)
    margin = np.hypot(_cluster_margin(results, values, kinds), _seed_margin(seed_means))
    return Interval(float(seed_means.mean()), float(margin))


def error_interval(results: Results, row: Row, metric: str) -> Interval:
    """The interval of a row's mean absolute error, for a metric that the row has."""
    return interval(results, np.abs(signed_errors(results, row, metric)), metric)


def shared_seeds(a: Row, b: Row) -> list[int]:
    """The seeds that have ended in both rows, on which the two can be compared."""
    return sorted(set(a.seeds) & set(b.seeds))


def difference(results: Results, a: Row, b: Row, metric: str, factor: float = 1) -> Interval:
    """`factor` times a's error, less b's, paired by test pair and by seed.

    The rows must share a seed.
    """
    seeds = shared_seeds(a, b)
    errors_a = _absolute_errors(results, a, metric, seeds)
    errors_b = _absolute_errors(results, b, metric, seeds)
    return interval(results, factor * errors_a - errors_b, metric)


def winner(results: Results, rows: list[Row], metric: str) -> str | None:
    """The record key of the best row, if a paired interval sets it apart from the runner-up.

    Rows that share a record count as one. A smoke run trains too little to have a winner.
    """
    distinct = {row.cell.record: row for row in rows if row.has(metric)}
    ranked = sorted(distinct.values(), key=lambda row: row.mean(metric))
    if len(ranked) < 2 or results.plan.budget == "smoke":
        return None
    best, runner_up = ranked[:2]
    if shared_seeds(best, runner_up) and difference(results, best, runner_up, metric).below_zero:
        return best.cell.record
    return None


def _absolute_errors(results: Results, row: Row, metric: str, seeds: list[int]) -> np.ndarray:
    positions = [row.seeds.index(seed) for seed in seeds]
    return np.abs(signed_errors(results, row, metric))[positions]


def _cluster_margin(results: Results, values: np.ndarray, kinds: list[np.ndarray]) -> float:
    """The margin from a bootstrap of the test clusters. `kinds` masks each kind of pair."""
    weights = _bootstrap_weights(results)
    pair_means = values.mean(axis=0).astype(np.float32)
    means_by_kind = []
    for kind in kinds:
        total_weight = (weights @ kind.astype(np.float32)).clip(_SMALLEST_WEIGHT)
        means_by_kind.append(weights @ (pair_means * kind) / total_weight)
    return _NORMAL_QUANTILE * np.mean(means_by_kind, axis=0).std()


def _seed_margin(seed_means: np.ndarray) -> float:
    """The margin from Student's t over the seeds. A single seed shows no spread."""
    count = len(seed_means)
    if count <= 1:
        return 0
    return stdtrit(count - 1, _UPPER_QUANTILE) * seed_means.std(ddof=1) / count**0.5


@lru_cache(maxsize=1)
def _bootstrap_weights(results: Results) -> np.ndarray:
    """How often each resample holds each pair, as (resample, pair).

    Pairs that share a cluster are not independent, so it is the clusters that are drawn, each a
    Poisson number of times. A pair from two clusters counts as the product of the two numbers.
    """
    labels = [results.plan.array(side) for side in ("left_cluster", "right_cluster")]
    clusters, positions = np.unique(labels, return_inverse=True)
    left, right = positions.reshape(2, -1)
    copies = np.random.default_rng(0).poisson(size=(_RESAMPLES, len(clusters))).astype(np.float32)
    return np.where(left == right, copies[:, left], copies[:, left] * copies[:, right])
