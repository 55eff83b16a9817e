"""Approximation error on the test pairs, native and calibrated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from levbench import calibration
from levbench.arrays import rounded
from levbench.contracts.task import Context, Measurement, Task
from levbench.model import Model, compare, embed_pairs, native_estimate
from levbench.records import ESTIMATE_BITS
from levbench.scoring import absolute_errors, spectrum

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_WIDEST_SPECTRUM = 1024  # dimensions, beyond which the eigenvalues take too long


class ErrorTask(Task):
    """How far each method's estimates are from the exact distances of the test pairs."""

    name = "error"

    def measure(self, model: Model, context: Context) -> Measurement:
        data, method = context.dataset, model.method
        pairs = data.test_pairs.head(context.subset)
        u, v = embed_pairs(method, data.test, pairs)
        distance = compare(method, u, v)
        calibrated = calibration.apply(model.cuts, distance)
        error = calibrated - pairs.distance.astype(float)
        read_length = np.median(data.test.sequences.lengths)

        result = Measurement(absolute_errors(calibrated, pairs, "_cal"), {"calibrated": calibrated})
        result.metrics |= {
            "relative_cal": np.mean(np.abs(error) / pairs.distance),
            "rmse_percent_cal": 100 * np.sqrt(np.mean(error**2)) / read_length,
            "dimensions": u.shape[1],
            "bytes_per_read": u.shape[1] * u.itemsize,
        }
        if (native := native_estimate(method, distance)) is not None:
            result.metrics |= absolute_errors(native, pairs)
            result.arrays["native"] = rounded(native, ESTIMATE_BITS)
        if method.metric != "hamming" and u.shape[1] <= _WIDEST_SPECTRUM:
            result.arrays["spectrum"] = spectrum(u[~pairs.homologous], v[~pairs.homologous])
        return result

    def report(self, results: Results) -> list[Block]:
        return []  # a suite chooses among the sections in `error_report`
