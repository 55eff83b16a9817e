"""Candidate recipes on validation pairs, for all four losses.

python -m benchmarks.recipes [NAME ...]

The score is the geometric mean of the eight native errors, so that every loss weighs the same.
All losses get the candidate's own class weight. `benchmarks.tuning` compares weights for each loss.
"""

import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from levbench_baselines.neural.losses import LOSSES
from levbench_baselines.neural.trainer import RECIPES
from levbench_baselines.siamese import Siamese
from tabulate import tabulate

from benchmarks.ratios import as_in_a_cell, fitted, validation_errors
from levbench import load_dataset

SEQUENCES = 100_000  # the training budget of each fit
OURS = RECIPES["levbench"]
CANDIDATES = {
    "levbench": OURS,
    "with half the Muon rate": replace(OURS, muon_rate=OURS.muon_rate / 2),
    "with twice the Muon rate": replace(OURS, muon_rate=OURS.muon_rate * 2),
    "with Adam at 3e-3 alone": replace(OURS, adam_rate=3e-3, muon_rate=0),
    "published": RECIPES["published"],
}

if __name__ == "__main__":
    as_in_a_cell()
    data, lines = load_dataset(), []
    for name in sys.argv[1:] or CANDIDATES:
        with patch.dict(RECIPES, levbench=CANDIDATES[name]):
            methods = (Siamese(loss=loss, near=CANDIDATES[name].near) for loss in LOSSES)
            models = (fitted(method, data, SEQUENCES) for method in methods)
            errors = [validation_errors(model.method, data) for model in models]
        score = np.exp(np.log(errors).mean())
        lines.append([name, *(f"{ae_g:.2f} / {ae_h:.3f}" for ae_g, ae_h in errors), f"{score:.3f}"])
    print(tabulate(lines, ["recipe (AE_g / AE_h)", *LOSSES, "score"], "pipe"))
