"""Settings of the other learned methods, by calibrated AE_h on validation pairs.

python -m benchmarks.tuning [SELECTOR ...] [--data NAME|PATH] [--sequences N] [--near WEIGHT ...]
"""

import argparse
from dataclasses import replace
from unittest.mock import patch

from tabulate import tabulate

from benchmarks.ratios import as_in_a_cell, fitted
from levbench import Dataset, Method, load_dataset
from levbench.calibration import apply, calibrate
from levbench.model import embed_pairs
from levbench.registry import Registry
from levbench.scoring import absolute_errors
from levbench.selector import Selector

SELECTORS = "cnn-ed[layers=2|3|4|5]", "neuroseed", "gru-euclidean[triplet=1|30]"
VALIDATION_PAIRS = 10_000
# Each is a field of the recipe, and a value to try for it.
CHANGES = [("muon_rate", rate) for rate in (2e-4, 7e-4, 2e-3, 6e-3)]
CHANGES += [("near", weight) for weight in (0.15, 0.33, 0.67, 0.9)]


def homologous_error(
    method: Method, data: Dataset, sequences: int, key: str, value: float
) -> float:
    """The calibrated AE_h on validation pairs, with one field of the method's recipe changed."""
    recipe = replace(method.training_recipe(), **{key: value})  # type: ignore[attr-defined]
    with patch.object(type(method), "training_recipe", lambda self: recipe):
        method = fitted(method, data, sequences).method
    pairs = data.validation_pairs.head(VALIDATION_PAIRS)
    distance = method.distance(*embed_pairs(method, data.validation, pairs))
    return absolute_errors(apply(calibrate(distance, pairs.distance), distance), pairs)["ae_h"]


if __name__ == "__main__":
    as_in_a_cell()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("selectors", nargs="*", default=SELECTORS)
    parser.add_argument("--data", default="fountain-sim")
    parser.add_argument("--sequences", type=int, default=30_000)
    parser.add_argument("--near", type=float, nargs="+", default=[], help="try only these weights")
    given = parser.parse_args()
    changes = [("near", weight) for weight in given.near] or CHANGES
    dataset = load_dataset(given.data)
    lines = []
    for text in given.selectors:
        for selector in Selector.parse(text).grid():
            errors = []
            for key, value in changes:
                method = Registry().create("method", selector)
                errors.append(homologous_error(method, dataset, given.sequences, key, value))
            lines.append([str(selector), *errors])
    headings = ["", *(f"{key}={value}" for key, value in changes)]
    print(tabulate(lines, headings, "pipe", floatfmt=".3f"))
