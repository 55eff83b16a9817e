"""95% intervals for means over test pairs and seeds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import stdtrit

from levbench.report.ranking import RANKED_BY
from levbench.report.results import Results, Row

_RESAMPLES = 400  # enough for a standard deviation, which is all that is taken from them
_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
_NORMAL_QUANTILE = 1.96  # the standard normal's value there
_SMALLEST_WEIGHT = 1e-9  # spares a division by zero in a resample that has no pair of some kind
_DATA_SETS_KEPT = 8  # with their resamples, since a report goes back and forth among them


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


def has_graded_pairs(results: Results) -> bool:
    """False for a folder that was written before there were graded pairs."""
    return "graded_distance" in results.plan.arrays


def has_estimates(row: Row, metric: str) -> bool:
    """Whether the row has this error, from estimates that line up with the plan's test pairs."""
    return row.has(metric) and row.cell.same_pairs and bool(row.arrays("calibrated"))


def true_distances(results: Results, metric: str) -> np.ndarray:
    """The exact distance of each test pair. For `rel_all`, the graded pairs follow the others."""
    if metric == RANKED_BY:
        return np.concatenate([results.distance, results.plan.array("graded_distance")])
    return results.distance


def signed_errors(results: Results, row: Row, metric: str) -> np.ndarray:
    """Estimate less truth in edits, as (seed, pair), for the estimate that `metric` rests on."""
    if metric == RANKED_BY:
        estimates = np.hstack([row.arrays("calibrated"), row.arrays("calibrated_graded")])
    else:
        estimates = np.array(row.arrays("calibrated" if metric.endswith("_cal") else "native"))
    return estimates.astype(float) - true_distances(results, metric)


def interval(results: Results, values: np.ndarray, metric: str) -> Interval:
    """The mean of (seed, pair) values, with equal weight for each kind of pair in `metric`.

    The margin joins two independent noises: which clusters were tested, and which seeds were
    trained.
    """
    kinds = _kinds(results, metric)
    seed_means = np.mean([values[:, kind].mean(axis=1) for kind in kinds], axis=0)
    margin = np.hypot(_cluster_margin(results, values, kinds), _seed_margin(seed_means))
    return Interval(float(seed_means.mean()), float(margin))


def error_interval(results: Results, row: Row, metric: str) -> Interval:
    """The interval of a row's error, for a metric of which it `has_estimates`."""
    return interval(results, _pair_errors(results, row, metric, row.seeds), metric)


def shared_seeds(a: Row, b: Row) -> list[int]:
    """The seeds that have ended in both rows, on which the two can be compared."""
    return sorted(set(a.seeds) & set(b.seeds))


def difference(results: Results, a: Row, b: Row, metric: str, factor: float = 1) -> Interval:
    """`factor` times a's error, less b's, paired by test pair and by seed.

    The rows must share a seed.
    """
    seeds = shared_seeds(a, b)
    errors_a = _pair_errors(results, a, metric, seeds)
    errors_b = _pair_errors(results, b, metric, seeds)
    return interval(results, factor * errors_a - errors_b, metric)


def winner(results: Results, rows: list[Row], metric: str) -> str | None:
    """The record key of the best row, if a paired interval sets it apart from the runner-up.

    Rows that share a record count as one. A smoke run trains too little to have a winner.
    """
    distinct = {row.cell.record: row for row in rows if has_estimates(row, metric)}
    ranked = sorted(distinct.values(), key=lambda row: row.mean(metric))
    if len(ranked) < 2 or results.plan.budget == "smoke":
        return None
    best, runner_up = ranked[:2]
    if shared_seeds(best, runner_up) and difference(results, best, runner_up, metric).below_zero:
        return best.cell.record
    return None


def _kinds(results: Results, metric: str) -> list[np.ndarray]:
    """A mask for each kind of pair that the metric covers and the data set has."""
    homologous = results.homologous
    kinds = [homologous] if metric.startswith("ae_h") else [homologous, ~homologous]
    if metric == RANKED_BY:
        graded = np.arange(len(true_distances(results, metric))) >= len(homologous)
        kinds = [*(np.pad(kind, (0, int(graded.sum()))) for kind in kinds), graded]
    return [kind for kind in kinds if kind.any()]


def _pair_errors(results: Results, row: Row, metric: str, seeds: list[int]) -> np.ndarray:
    """What the metric averages, as (seed, pair): edits, or for `rel_all` a share of the truth."""
    positions = [row.seeds.index(seed) for seed in seeds]
    errors = np.abs(signed_errors(results, row, metric))[positions]
    return errors / true_distances(results, metric) if metric == RANKED_BY else errors


def _cluster_margin(results: Results, values: np.ndarray, kinds: list[np.ndarray]) -> float:
    """The margin from a bootstrap of the test clusters. `kinds` masks each kind of pair."""
    bootstrap, pair_means = _bootstrap(results), values.mean(axis=0)
    means_by_kind = []
    for pairs in map(np.flatnonzero, kinds):
        counts = bootstrap.sums(pairs, np.ones(len(pairs))).clip(_SMALLEST_WEIGHT)
        means_by_kind.append(bootstrap.sums(pairs, pair_means[pairs]) / counts)
    return _NORMAL_QUANTILE * np.mean(means_by_kind, axis=0).std()


def _seed_margin(seed_means: np.ndarray) -> float:
    """The margin from Student's t over the seeds. A single seed shows no spread."""
    count = len(seed_means)
    if count <= 1:
        return 0
    return stdtrit(count - 1, _UPPER_QUANTILE) * seed_means.std(ddof=1) / count**0.5


class _Bootstrap(NamedTuple):
    """Resamples of the test pairs.

    Pairs that share a cluster are not independent, so it is the clusters that are drawn, each a
    Poisson number of times. A pair from two clusters counts as the product of the two numbers.
    """

    copies: np.ndarray  # as (cluster, resample)
    left: np.ndarray  # the cluster on each side of each pair
    right: np.ndarray

    def sums(self, pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each resample, the sum of these pairs' values, each as often as it is held."""
        left, right, clusters = self.left[pairs], self.right[pairs], len(self.copies)
        apart, values = left != right, values.astype(np.float32)
        within = np.bincount(left[~apart], values[~apart], clusters).astype(np.float32)
        sums = within @ self.copies
        if apart.any():
            between = coo_array((values[apart], (left[apart], right[apart])), (clusters, clusters))
            sums += np.einsum("cr,cr->r", self.copies, between @ self.copies)
        return sums


@lru_cache(maxsize=_DATA_SETS_KEPT)
def _bootstrap(results: Results) -> _Bootstrap:
    labels = [results.plan.array(side) for side in ("left_cluster", "right_cluster")]
    if has_graded_pairs(results):  # both sides of a graded pair belong to its source's cluster
        labels = [np.concatenate([side, results.plan.array("graded_cluster")]) for side in labels]
    clusters, positions = np.unique(labels, return_inverse=True)
    copies = np.random.default_rng(0).poisson(size=(_RESAMPLES, len(clusters)))
    return _Bootstrap(copies.T.astype(np.float32, order="C"), *positions.reshape(2, -1))
