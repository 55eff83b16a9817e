"""The figures that describe estimates and vectors on a set of pairs."""

import numpy as np

from levbench.data.dataset import Pairs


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
