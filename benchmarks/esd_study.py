"""Which part of the training decides the rank of the paper's embedding."""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from levbench_baselines.esd_rule import effective_rank, read_rank
from levbench_baselines.neural.trainer import RECIPES, Recipe
from levbench_baselines.siamese import Siamese

from levbench import Dataset, load_dataset
from levbench.model import embed_pairs
from levbench.runs.fitting import FitConditions, Fitter
from levbench.scoring import absolute_errors, spectrum

# The parts in which the two recipes differ, each as the fields of `Recipe` that make it up.
PARTS = {
    "optimiser": ("adam_rate", "muon_rate"),
    "pairs": ("batches",),
    "size": ("size",),
    "calls": ("calls",),
    "schedule": ("pace",),
    "start": ("bias_gain", "weight_gain"),
    "weight": ("near",),
}
OTHER = {"levbench": "published", "published": "levbench"}
_CALIBRATION_PAIRS = 300  # few, since only native errors are reported
_PROBE_READS = 2048  # on which units are seen to be dead or alive
_EDGE = 5  # the fall is measured from this many eigenvalues before the rank to as many after it


class Trial(NamedTuple):
    recipe: str
    change: str = ""
    sequences: int = 2_000_000
    net: str = "cnn5"
    dim: int = 200
    seed: int = 0


class Changed(Siamese):
    """The paper's network under a recipe with some parts changed."""

    change: str = ""

    def training_recipe(self) -> Recipe:
        recipe, other = super().training_recipe(), RECIPES[OTHER[self.recipe]]
        fields: dict[str, Any] = {}
        for change in self.change.split():
            if change in PARTS:
                fields |= {field: getattr(other, field) for field in PARTS[change]}
            else:
                field, value = change.split("=")
                fields[field] = int(value) if value.isdigit() else float(value)
        return replace(recipe, **fields)


def fit(trial: Trial, data: Dataset, device: str) -> Any:
    """The trial's fitted method."""
    params = {"recipe": trial.recipe, "change": trial.change, "net": trial.net, "dim": trial.dim}
    conditions = FitConditions("", trial.seed, trial.sequences, _CALIBRATION_PAIRS, device)
    return Fitter(data, conditions).fit(lambda: Changed(**params)).method


def measure(method: Any, data: Dataset) -> dict[str, Any]:
    """A fitted method's rank, errors and live units, all on validation reads."""
    pairs = data.validation_pairs
    u, v = embed_pairs(method, data.validation, pairs)
    eigenvalues = spectrum(u[~pairs.homologous], v[~pairs.homologous])
    rank, is_sharp = read_rank(eigenvalues)
    before, after = eigenvalues.take([rank - _EDGE, rank - 1 + _EDGE], mode="clip")

    reads = data.validation.sequences[pairs.left[:_PROBE_READS]]
    features = method.network.trunk(reads.padded(data.width))
    hidden = method.network.head[0](features)
    return {
        "rank": rank,
        "is_sharp": is_sharp,
        "fall": before / max(after, np.finfo(np.float32).eps),
        "effective_rank": effective_rank(eigenvalues),
        "live_features": int((features > 0).any(dim=0).sum()),
        "live_hidden": int((hidden > 0).any(dim=0).sum()),
    } | absolute_errors(method.distance(u, v), pairs)
