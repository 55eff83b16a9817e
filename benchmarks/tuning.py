"""Settings of the other learned methods, by calibrated AE_h on validation pairs.

python -m benchmarks.tuning [--data NAME|PATH] [SELECTOR ...]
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
from levbench.selector import Selector
from levbench.tasks.error import absolute_errors

SEQUENCES = 30_000
SELECTORS = "cnn-ed[layers=2|3|4|5]", "neuroseed", "gru-euclidean[triplet=1|30]"
CHANGES = [("muon_rate", rate) for rate in (2e-4, 7e-4, 2e-3, 6e-3)]
CHANGES += [("near", weight) for weight in (0.15, 0.33, 0.67, 0.9)]


def error(method: Method, data: Dataset, key: str, value: float) -> float:
    recipe = replace(method.training_recipe(), **{key: value})  # type: ignore[attr-defined]
    with patch.object(type(method), "training_recipe", lambda self: recipe):
        method = fitted(method, data, SEQUENCES).method
    pairs = data.validation_pairs.head(10_000)
    distance = method.distance(*embed_pairs(method, data.validation, pairs))
    return absolute_errors(apply(calibrate(distance, pairs.distance), distance), pairs)["ae_h"]


if __name__ == "__main__":
    as_in_a_cell()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("selectors", nargs="*", default=SELECTORS)
    parser.add_argument("--data", default="fountain-sim")
    given = parser.parse_args()
    dataset = load_dataset(given.data)
    lines = [
        [str(selector), *(error(Registry().create(selector)[1], dataset, *c) for c in CHANGES)]
        for text in given.selectors
        for selector in Selector.parse(text).grid()
    ]
    print(
        tabulate(lines, ["", *(f"{key}={value}" for key, value in CHANGES)], "pipe", floatfmt=".3f")
    )
