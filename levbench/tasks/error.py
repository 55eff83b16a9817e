"""Approximation error on the test pairs, native and calibrated."""

import numpy as np

from levbench import calibration
from levbench.arrays import rounded
from levbench.data.dataset import Pairs
from levbench.model import Model, compare, embed_pairs, native_estimate
from levbench.spectrum import spectrum
from levbench.tasks.task import Measurement, Setting

_WIDEST_SPECTRUM = 1024
STORED_BITS = 9  # of each pair's estimate: they are most of a record, and its means are exact


def measure(model: Model, setting: Setting) -> Measurement:
    data, method = setting.dataset, model.method
    pairs = data.test_pairs.head(setting.subset)
    u, v = embed_pairs(method, data.test, pairs)
    distance = compare(method, u, v)
    calibrated = calibration.apply(model.cuts, distance)
    off = calibrated - pairs.distance.astype(float)

    result = Measurement(absolute_errors(calibrated, pairs, "_cal"), {"calibrated": calibrated})
    result.metrics |= {
        "relative_cal": np.mean(np.abs(off) / pairs.distance),
        "rmse_percent_cal": 100 * np.sqrt(np.mean(off**2)) / np.median(data.test.sequences.lengths),
        "dimensions": u.shape[1],
        "bytes_per_read": u.shape[1] * u.itemsize,
    }
    if (native := native_estimate(method, distance)) is not None:
        result.metrics |= absolute_errors(native, pairs)
        result.arrays["native"] = rounded(native, STORED_BITS)
    if method.metric != "hamming" and u.shape[1] <= _WIDEST_SPECTRUM:
        result.arrays["spectrum"] = spectrum(u[~pairs.homologous], v[~pairs.homologous])
    return result


def absolute_errors(estimate: np.ndarray, pairs: Pairs, suffix: str = "") -> dict[str, float]:
    """The paper's equations 22 and 23."""
    error = np.abs(estimate.astype(float) - pairs.distance)
    return {f"ae_g{suffix}": error.mean(), f"ae_h{suffix}": error[pairs.homologous].mean()}


def oracle(validation: Pairs, test: Pairs) -> np.ndarray:
    """Told only each test pair's class, answer with that class's median on the validation pairs."""
    near, far = (np.median(validation.distance[validation.homologous == c]) for c in (True, False))
    return np.where(test.homologous, near, far)
