"""A change to the harness that moves an error must raise the protocol version.

Keys cover no harness code, so otherwise users would be served stored figures that are out of date.
After raising it, `python -m tests.test_protocol_version` adds the new version's figures.
"""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from levbench import Context, Method, calibration
from levbench.data.split import make_dataset
from levbench.keys import PROTOCOL_VERSION
from levbench.metrics import METRICS
from levbench.runs import describe
from levbench.runs.fitting import FitConditions, Fitter
from levbench.tasks.error import ErrorTask

GOLDEN = Path(__file__).with_name("golden.json")


class Witness(Method):
    """Its vectors depend on everything that the harness hands to a method."""

    name = "witness"
    compared_by: str = "l1"

    @property
    def metric(self):
        return self.compared_by

    def fit(self, training):
        pairs, train = training.validation_pairs, training.train
        told = training.width + training.budget + training.seed + len(pairs) + pairs.distance.sum()
        told += train.sequences.codes.sum() + train.labels.sum() + train.take(np.arange(3)).sizes[2]
        self.width = training.width
        self.weights = 1 + np.random.randint(3, size=36) + random.randrange(3) + int(told) % 7

    def embed(self, sequences):
        strands = sequences.padded(self.width), sequences.reverse_complement().padded(self.width)
        dimers = np.hstack([codes[:, :-1] * 6 + codes[:, 1:] for codes in strands])
        return (dimers[..., None] == np.arange(36)).sum(1) * self.weights

    def estimate(self, distance):
        return distance / 10


def clusters():
    """Made here, so that no change to the simulator moves them."""
    rng = random.Random(0)

    def noisy(read):
        return "".join(rng.choices([b, "", b + "A", "N", "G"], [90, 3, 3, 1, 3])[0] for b in read)

    references = ["".join(rng.choices("ACGT", k=60)) for _ in range(80)]
    return [(reference, [noisy(reference) for _ in range(5)]) for reference in references]


def figures():
    data, found = make_dataset(clusters()), {}
    for metric, subset in [*((metric, None) for metric in METRICS), ("l1", 50)]:
        fitter = Fitter(data, FitConditions(data.digest, seed=3, sequences=1000, subset=subset))
        model = fitter.fit(lambda metric=metric: Witness(compared_by=metric))
        measured = ErrorTask().measure(model, Context(data, subset, 3, None, None))
        values = measured.metrics | {name: a.std() for name, a in measured.arrays.items()}
        values |= {f"oracle_{k}": v for k, v in describe.data(data, subset)[0].oracle.items()}
        values["estimate"] = model.estimate(data.test[0], data.test[0][::-1]).sum()
        found |= {f"{metric}/{subset or 'all'}/{k}": float(f"{v:.7g}") for k, v in values.items()}
    return found


def check():
    golden = json.loads(GOLDEN.read_text())
    assert str(PROTOCOL_VERSION) in golden, "run `python -m tests.test_protocol_version`"
    expected = pytest.approx(golden[str(PROTOCOL_VERSION)], rel=1e-5)
    assert figures() == expected, "a figure moved: raise PROTOCOL_VERSION in levbench/keys"


def test_no_figure_has_moved_under_this_protocol_version():
    check()


def test_a_moved_figure_is_noticed(monkeypatch):
    apply = calibration.apply
    monkeypatch.setattr(calibration, "apply", lambda cuts, distance: apply(cuts, distance * 1.01))
    with pytest.raises(AssertionError, match="raise PROTOCOL_VERSION"):
        check()


if __name__ == "__main__":
    if str(PROTOCOL_VERSION) in (json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}):
        raise SystemExit("This version has its figures already. Raise PROTOCOL_VERSION first.")
    GOLDEN.write_text(json.dumps({PROTOCOL_VERSION: figures()}, indent=1) + "\n")
