"""Which part of the training decides the rank of the paper's embedding.

    python -m benchmarks.esd_study OUT.csv [--up-to SEQUENCES] [--jobs N] [--device cuda]

It repeats the trials of `results/reference/esd-study.csv`, shortest first, and adds a row to
OUT.csv as each one ends. A study that was stopped carries on. docs/esd.md has the findings.
"""

import argparse
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config
from levbench_baselines.esd_rule import effective_rank, read_rank
from levbench_baselines.neural.trainer import RECIPES, Recipe
from levbench_baselines.siamese import Siamese

from levbench import Dataset, load_dataset
from levbench.model import embed_pairs
from levbench.runs.fitting import FitConditions, Fitter
from levbench.scoring import absolute_errors, spectrum

STORED = Path(__file__).parents[1] / "results" / "reference" / "esd-study.csv"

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
DECIMALS = 3
_CALIBRATION_PAIRS = 300  # few, since only native errors are reported
_PROBE_READS = 2048  # on which units are seen to be dead or alive
_EDGE = 5  # the fall is measured from this many eigenvalues before the rank to as many after it


class Trial(NamedTuple):
    """One fit of the paper's network with PNLL.

    Attributes:
        recipe: The recipe that it starts from.
        change: Words that change the recipe. One of `PARTS` takes that part from the other recipe,
            and one such as `adam_rate=1e-4` sets a field of `Recipe`.
        sequences: The training budget.
        net: The network, as `siamese` names it.
        dim: The length of a vector.
        seed: The seed of the initial weights and the batches.
    """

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
        """The named recipe, with each word of `change` applied."""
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


def read_table(path: Path) -> pd.DataFrame:
    """The rows of a study's file, in which an empty `change` stays text."""
    return pd.read_csv(path, keep_default_na=False)


def trials_in(path: Path) -> list[Trial]:
    """The trials that a study's file lists, or none if there is no such file."""
    if not path.exists():
        return []
    return [Trial(**row) for row in read_table(path)[list(Trial._fields)].to_dict("records")]


def run_trial(trial: Trial, data: str, device: str) -> dict[str, Any]:
    """The trial's row in the study's file."""
    dataset = load_dataset(data)
    return trial._asdict() | {"device": device} | measure(fit(trial, dataset, device), dataset)


def run_study(trials: list[Trial], out: Path, data: str, jobs: int, device: str) -> None:
    """Add a row to `out` for each trial that it lacks."""
    finished = set(trials_in(out))
    missing = sorted((each for each in trials if each not in finished), key=attrgetter("sequences"))
    with parallel_config("loky", inner_max_num_threads=1):
        dispatch = Parallel(jobs, return_as="generator_unordered")
        for row in dispatch(delayed(run_trial)(trial, data, device) for trial in missing):
            table = pd.DataFrame([row]).round(DECIMALS)
            table.to_csv(out, mode="a", header=not out.exists(), index=False)


def main() -> None:
    """Run the study that the command line describes."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="the CSV file to add rows to")
    parser.add_argument("--trials", type=Path, default=STORED, help="a CSV file that lists them")
    parser.add_argument("--up-to", type=float, default=np.inf, help="skip longer trainings")
    parser.add_argument("--data", default="fountain-sim")
    parser.add_argument("--jobs", type=int, default=cpu_count())
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    trials = [trial for trial in trials_in(given.trials) if trial.sequences <= given.up_to]
    if not trials:
        parser.error(f"{given.trials} lists no trial to run")
    run_study(trials, given.out, given.data, given.jobs, given.device)


if __name__ == "__main__":
    main()
