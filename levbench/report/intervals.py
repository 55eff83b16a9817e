"""95% intervals for means over test pairs and seeds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from levbench.report.results import Results, Row

_RESAMPLES = 400


class Interval(NamedTuple):
    mean: float
    margin: float

    @property
    def below_zero(self) -> bool:
        return self.mean + self.margin < 0

    @property
    def above_zero(self) -> bool:
        return self.mean - self.margin > 0

    def span(self, sign: str = "") -> str:
        return f"{self.mean - self.margin:{sign}.3f} to {self.mean + self.margin:{sign}.3f}"


def signed_errors(results: Results, row: Row, metric: str) -> np.ndarray:
    """Estimate less truth, as (seed, pair), for the estimate that `metric` is computed from."""
    estimates = row.arrays("calibrated" if metric.endswith("_cal") else "native")
    return np.array(estimates) - results.distance


def interval(results: Results, values: np.ndarray, metric: str) -> Interval:
    """The mean of (seed, pair) values over the pairs that `metric` covers.

    The margin joins two noises: that of resampling the test clusters, and Student's t over seeds.
    """
    near = results.homologous
    classes = [near] if metric.startswith("ae_h") else [near, ~near]
    weights, typical = _weights(results), values.mean(0).astype(np.float32)
    resampled = np.mean(
        [weights @ (typical * kept) / (weights @ kept.astype("f")).clip(1e-9) for kept in classes],
        0,
    )
    by_seed = np.mean([values[:, kept].mean(1) for kept in classes], 0)
    count = len(by_seed)
    training = stdtrit(count - 1, 0.975) * by_seed.std(ddof=1) / count**0.5 if count > 1 else 0
    return Interval(float(by_seed.mean()), float(np.hypot(1.96 * resampled.std(), training)))


def difference(results: Results, a: Row, b: Row, metric: str, factor: float = 1) -> Interval:
    """`factor` times a's error, less b's, paired by test pair and by seed."""
    shared = sorted(set(a.seeds) & set(b.seeds))
    ours, theirs = (
        np.abs(signed_errors(results, row, metric))[[row.seeds.index(seed) for seed in shared]]
        for row in (a, b)
    )
    return interval(results, factor * ours - theirs, metric)


def winner(results: Results, rows: list[Row], metric: str) -> str | None:
    """The record of the best row, if a paired interval sets it apart from the runner-up."""
    distinct = {row.cell.record: row for row in rows if row.has(metric)}
    ranked = sorted(distinct.values(), key=lambda row: row.mean(metric))
    if len(ranked) < 2 or results.plan.budget == "smoke":
        return None
    best, second = ranked[:2]
    clear = (
        set(best.seeds) & set(second.seeds) and difference(results, best, second, metric).below_zero
    )
    return best.cell.record if clear else None


@lru_cache(maxsize=1)
def _weights(results: Results) -> np.ndarray:
    """How often each resample holds each pair: as often as it holds the pair's clusters."""
    labels = [results.plan.array(side) for side in ("left_cluster", "right_cluster")]
    clusters, sides = np.unique(labels, return_inverse=True)
    a, b = sides.reshape(2, -1)
    drawn = np.random.default_rng(0).poisson(size=(_RESAMPLES, len(clusters))).astype(np.float32)
    return np.where(a == b, drawn[:, a], drawn[:, a] * drawn[:, b])
