"""The figures that describe a method's estimates on the three kinds of pair."""

from typing import NamedTuple

import numpy as np

from levbench import calibration
from levbench.contracts.method import Method
from levbench.data.dataset import Clusters, GradedPairs, Pairs
from levbench.model import compare, embed
from levbench.protocol import (
    BANDS,
    GRADED,
    GROSS_MISS_EDITS,
    GROSS_MISS_SHARE,
    HOMOLOGOUS,
    UNRELATED,
)

_MIDDLE = 0.2, 0.6  # of the distance between unrelated reads: 16 to 49 edits at 152 nt
_NARROW = 0.2  # the quartiles of unrelated pairs lie within this share of their median
_NEARLY_AS_WELL = 1.15
_NEXT_TO_NOTHING = 1.01  # times `rel_all`
_MOST_HALVINGS = 7


class Compared(NamedTuple):
    """A method's distance for each pair of one split, beside the truth.

    The split's own pairs come first, in their order, and then the graded ones.

    Attributes:
        distance: The method's.
        truth: The exact distance.
        kind: `HOMOLOGOUS`, `UNRELATED` or `GRADED`.
        u: The vector of each pair's first sequence.
        v: That of its second.
    """

    distance: np.ndarray
    truth: np.ndarray
    kind: np.ndarray
    u: np.ndarray
    v: np.ndarray

    def cuts(self) -> np.ndarray:
        """The calibration that these pairs give.

        Unrelated reads all lie at about one distance. At full weight they would claim every pair
        that a method can hardly tell from them, and reads 30 edits apart would be put at 80. So
        their weight is halved until the map serves the middle distances nearly as well as one
        fitted on graded pairs alone, and then for as long as that costs next to nothing.
        """
        distance, truth, kind = self.distance, self.truth, self.kind
        low, typical, high = np.quantile(truth[kind == UNRELATED], [0.25, 0.5, 0.75])
        start, end = np.multiply(_MIDDLE, typical)
        middle = (kind == GRADED) & (start <= truth) & (truth <= end)
        if high - low > _NARROW * typical or not middle.any():
            return calibration.calibrate(distance, truth)

        def middle_error(cuts: np.ndarray) -> float:
            return np.abs(calibration.apply(cuts, distance[middle]) - truth[middle]).mean()

        def overall_error(cuts: np.ndarray) -> float:
            return self.rel_all(calibration.apply(cuts, distance))

        least = middle_error(calibration.calibrate(distance[kind == GRADED], truth[kind == GRADED]))
        weights = (np.where(kind == UNRELATED, 0.5**n, 1) for n in range(_MOST_HALVINGS + 1))
        maps = (calibration.calibrate(distance, truth, weight) for weight in weights)
        for chosen in maps:
            if middle_error(chosen) <= _NEARLY_AS_WELL * least:
                break
        affordable = _NEXT_TO_NOTHING * overall_error(chosen)
        for lighter in maps:
            if overall_error(lighter) > affordable:
                break
            chosen = min(chosen, lighter, key=middle_error)
        return chosen

    def calibrated(self) -> np.ndarray:
        """Each pair's estimate under that calibration."""
        return calibration.apply(self.cuts(), self.distance)

    def rel_all(self, estimate: np.ndarray) -> float:
        """The error as a share of the truth, averaged within each kind and then over the kinds."""
        relative = np.abs(estimate.astype(float) - self.truth) / self.truth
        return float(np.mean([relative[self.kind == kind].mean() for kind in np.unique(self.kind)]))


def compare_pairs(method: Method, split: Clusters, pairs: Pairs, graded: GradedPairs) -> Compared:
    """Embed and compare all three kinds of pair, embedding no member of the split twice."""
    sides = np.concatenate([pairs.left, graded.source, pairs.right])
    members, place = np.unique(sides, return_inverse=True)
    vectors, count = embed(method, split.sequences[members]), len(pairs) + len(graded)
    u = vectors[place[:count]]
    v = np.concatenate([vectors[place[count:]], embed(method, graded.copies)])
    kind = np.concatenate(
        [np.where(pairs.homologous, HOMOLOGOUS, UNRELATED), np.full(len(graded), GRADED)]
    )
    truth = np.concatenate([pairs.distance, graded.distance])
    return Compared(compare(method, u, v), truth, kind, u, v)


def errors(
    compared: Compared,
    calibrated: np.ndarray,
    native: np.ndarray | None,
    overall: np.ndarray,
    length: float,
) -> dict[str, float]:
    """Every error that docs/protocol.md defines, by its column's name.

    Args:
        compared: The pairs.
        calibrated: The calibrated estimate of each.
        native: The method's own estimate of each, if it has one.
        overall: Marks the pairs over which %RMSE and Spearman's correlation are taken.
        length: The median length of a sequence.
    """
    truth, kind = compared.truth, compared.kind
    figures = {}
    for suffix, estimate in ("", native), ("_cal", calibrated):
        if estimate is not None:
            error = np.abs(estimate.astype(float) - truth)
            figures[f"ae_g{suffix}"] = error[kind != GRADED].mean()
            figures[f"ae_h{suffix}"] = error[kind == HOMOLOGOUS].mean()
            figures[f"rmse_percent{suffix}"] = 100 * np.sqrt(np.mean(error[overall] ** 2)) / length

    error = np.abs(calibrated.astype(float) - truth)
    figures["ae_graded"] = error[kind == GRADED].mean()
    figures["rel_all"] = compared.rel_all(calibrated)
    figures["relative_cal"] = (error / truth)[kind != GRADED].mean()
    figures["spearman"] = _spearman(compared.distance[overall], truth[overall])
    figures["gross_misses"] = np.mean(
        error > np.maximum(GROSS_MISS_EDITS, GROSS_MISS_SHARE * truth)
    )
    for band in BANDS:
        if (inside := (band.least <= truth) & (truth <= band.most)).any():
            figures[band.metric] = error[inside].mean()
    return figures


def absolute_errors(estimate: np.ndarray, pairs: Pairs, suffix: str = "") -> dict[str, float]:
    """The mean absolute error over all pairs, `ae_g`, and over the homologous ones, `ae_h`."""
    error = np.abs(estimate.astype(float) - pairs.distance)
    return {f"ae_g{suffix}": error.mean(), f"ae_h{suffix}": error[pairs.homologous].mean()}


def oracle(validation: Pairs, test: Pairs) -> np.ndarray:
    """Told only each test pair's class, answer with that class's median on the validation pairs."""
    homologous = np.median(validation.distance[validation.homologous])
    unrelated = np.median(validation.distance[~validation.homologous])
    return np.where(test.homologous, homologous, unrelated)


def spectrum(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Sorted eigenvalues of cov(u - v) over unrelated pairs, scaled to a mean of 1."""
    values = np.linalg.eigvalsh(np.atleast_2d(np.cov((u.astype(float) - v).T)))[::-1].clip(0)
    return values / max(values.mean(), np.finfo(float).tiny)


def _spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Written out, since importing SciPy's statistics would double the time of a small cell."""

    def ranks(values: np.ndarray) -> np.ndarray:
        _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(ties) - (ties - 1) / 2)[place]

    return float(np.corrcoef(ranks(a), ranks(b))[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0
