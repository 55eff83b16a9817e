"""Approximation error on the test pairs, native and calibrated."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from levbench import calibration
from levbench.arrays import rounded
from levbench.contracts.task import Context, Measurement, Task
from levbench.data.dataset import Clusters, GradedPairs, Pairs
from levbench.model import Model, native_estimate
from levbench.protocol import GRADED, UNRELATED, Pairing
from levbench.records import ESTIMATE_BITS
from levbench.scoring import Compared, compare_pairs, errors, spectrum

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_WIDEST_SPECTRUM = 1024  # dimensions, beyond which the eigenvalues take too long


class ErrorTask(Task):
    """How far each method's estimates are from the exact distances of the held-out pairs."""

    name = "error"

    def measure(self, model: Model, context: Context) -> Measurement:
        data, subset = context.dataset, context.subset
        length = float(np.median(data.test.sequences.lengths))
        test = _Scored.of(
            model, data.test, data.test_pairs.head(subset), data.test_graded.head(subset)
        )
        pairs, graded = data.validation_pairs.head(subset), data.validation_graded.head(subset)
        validation = _Scored.of(model, data.validation, pairs, graded)

        u, v, kind = test.compared.u, test.compared.v, test.compared.kind
        metrics = test.errors(data.pairing, length)
        metrics |= {"dimensions": u.shape[1], "bytes_per_read": u.shape[1] * u.itemsize}
        metrics |= {
            f"val_{k}": value for k, value in validation.errors(data.pairing, length).items()
        }
        arrays = {
            "calibrated": test.calibrated[kind != GRADED],
            "calibrated_graded": test.calibrated[kind == GRADED],
        }
        if test.native is not None:
            arrays["native"] = rounded(test.native[kind != GRADED], ESTIMATE_BITS)
        if "hamming" not in model.method.metric and u.shape[1] <= _WIDEST_SPECTRUM:
            arrays["spectrum"] = spectrum(u[kind == UNRELATED], v[kind == UNRELATED])
        if curve := model.about.get("curve"):
            arrays["training_curve"] = np.array(curve)
        return Measurement(metrics, arrays)

    def report(self, results: Results) -> list[Block]:
        return []  # a suite chooses among the sections in `error_report`


class _Scored(NamedTuple):
    """One split's pairs, with a model's estimates of them."""

    compared: Compared
    calibrated: np.ndarray
    native: np.ndarray | None

    @classmethod
    def of(cls, model: Model, split: Clusters, pairs: Pairs, graded: GradedPairs) -> _Scored:
        compared = compare_pairs(model.method, split, pairs, graded)
        calibrated = calibration.apply(model.cuts, compared.distance)
        return cls(compared, calibrated, native_estimate(model.method, compared.distance))

    def errors(self, pairing: Pairing, length: float) -> dict[str, float]:
        # Published figures on unclustered sequences are taken over random pairs alone.
        kind = self.compared.kind
        overall = kind == UNRELATED if pairing == "unclustered" else kind != GRADED
        return errors(self.compared, self.calibrated, self.native, overall, length)
