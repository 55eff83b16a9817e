"""Learned methods on validation pairs, with one field of their recipe changed at a time.

python -m benchmarks.tuning SELECTOR ... [--data NAME|PATH] [--sequences N]
                            [--near WEIGHT ...] [--graded WEIGHT ...] [--muon-rate RATE ...]

With no field given, each method is fitted as it is. "Mean" is the geometric mean of the native
AE_g and AE_h. The last column is the calibrated error on pairs 16 to 50 edits apart.
"""

import argparse
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from levbench_baselines.learned import Learned
from tabulate import tabulate

from benchmarks.ratios import as_in_a_cell, fitted
from levbench import Dataset, load_dataset
from levbench.registry import Registry
from levbench.scoring import absolute_errors, compare_pairs
from levbench.selector import Selector

FIELDS = "near", "graded", "muon_rate"  # of the recipe
HEADINGS = "method", "change", "AE_g", "AE_h", "mean", "rel_all", "16 to 50"
MIDDLE = range(16, 51)  # edits


def validation_figures(
    method: Learned, data: Dataset, sequences: int, change: dict[str, float]
) -> list[float]:
    """The figures that `HEADINGS` names, after a fit with these fields of the recipe changed."""
    recipe = replace(method.training_recipe(), **change)  # type: ignore[arg-type]
    with patch.object(type(method), "training_recipe", lambda self: recipe):
        trained = fitted(method, data, sequences).method
    pairs = data.validation_pairs
    compared = compare_pairs(trained, data.validation, pairs, data.validation_graded)
    native, calibrated = trained.estimate(compared.distance), compared.calibrated()
    ae_g = ae_h = np.nan
    if native is not None:
        ae_g, ae_h = absolute_errors(native[: len(pairs)], pairs).values()
    middle = np.abs(calibrated - compared.truth)[np.isin(compared.truth, MIDDLE)].mean()
    return [ae_g, ae_h, np.sqrt(ae_g * ae_h), compared.rel_all(calibrated), middle]


if __name__ == "__main__":
    as_in_a_cell()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("selectors", nargs="+")
    parser.add_argument("--data", default="fountain-sim")
    parser.add_argument("--sequences", type=int, default=150_000)
    for field in FIELDS:
        parser.add_argument("--" + field.replace("_", "-"), type=float, nargs="+", default=[])
    given = parser.parse_args()
    changes = [{field: value} for field in FIELDS for value in getattr(given, field)] or [{}]
    dataset = load_dataset(given.data)
    lines = []
    for text in given.selectors:
        for selector in Selector.parse(text).grid():
            for change in changes:
                method = Registry().create("method", selector)
                if method.training_pairs == "auto":  # it would cache fits of the changed recipe
                    parser.error("give training_pairs=clusters|graded, and not auto")
                figures = validation_figures(method, dataset, given.sequences, change)
                label = ", ".join(f"{field}={value:g}" for field, value in change.items())
                lines.append([str(selector), label, *figures])
    print(tabulate(lines, HEADINGS, "pipe", floatfmt=".4g"))
