"""docs/networks.md: its example works, and a newcomer's usual mistakes are explained."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from levbench_baselines.learned import Learned
from levbench_baselines.levsketch import LevSketch
from levbench_baselines.neural import batches
from levbench_baselines.neural.trainer import Recipe

from levbench import UserError
from levbench.model import embed_pairs
from levbench.runs.choice import in_memory
from levbench.runs.fitting import FitConditions, Fitter
from levbench.scoring import compare_pairs
from tests.conftest import TINY
from tests.test_networks import training_on

PAGE = (Path(__file__).parents[1] / "docs" / "networks.md").read_text()
(EXAMPLE,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(COMMANDS,) = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
CONVERSION = "one_hot(codes, like=next(self.parameters()))"


def example(old="", new=""):
    """The page's method, with one piece of its text replaced."""
    assert old in EXAMPLE
    names = {"__name__": __name__, "batches": batches}
    exec(EXAMPLE.replace(old, new), names)
    return names["SmallCnn"]()


def test_the_pages_commands_work(bench, cli):
    bench.write("small_cnn.py", EXAMPLE)
    check, run = (shlex.split(line)[1:] for line in COMMANDS.splitlines())
    assert cli(*check)[0] == 0
    status, shown, _ = cli(*run, "--data", TINY)
    assert status == 0 and "small-cnn" in shown


def test_a_short_training_of_the_example_learns(tiny):
    def errors(budget):
        method, pairs = example(), tiny.test_pairs
        method.fit(training_on(tiny, budget))
        edits = method.estimate(method.distance(*embed_pairs(method, tiny.test, pairs)))
        off = np.abs(edits - pairs.distance)
        return off[pairs.homologous].mean(), off[~pairs.homologous].mean()

    (homologous_before, unrelated_before), (homologous, unrelated) = errors(0), errors(10_000)
    assert homologous < homologous_before / 2 and unrelated < unrelated_before / 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (CONVERSION, "codes.long()", "NumPy array of codes, not a tensor"),
        (CONVERSION, "codes.size(0)", "NumPy array of codes, not a tensor"),
        (CONVERSION, "nn.Embedding(6, 5)(codes)", "NumPy array of codes, not a tensor"),
        (CONVERSION, "nn.functional.one_hot(codes)", "NumPy array of codes, not a tensor"),
        (CONVERSION, "self.layers(codes)", "NumPy array of codes, not a tensor"),
        ("self.layers(x.transpose(1, 2))", "x", r"shape \(reads, dimensions\)"),
        ("return Network(", "Network(", "build must return a torch.nn.Module"),
        ("@ batch.weight", "* batch.weight", "holds one number"),
        ("errors.abs()", "errors.abs().detach()", "no gradient"),
        ('"sqeuclidean"', '"hamming"', "no gradient for the metric 'hamming'"),
        ("size=64", "size=2", "size must be 4 or more"),
        ("size=64", "batches=batches.families, size=4", "no room for a second family"),
        ("size=64", "graded=2", "graded must be from 0 to 1"),
        ("size=64", "near=2", "near must be from 0 to 1"),
    ],
)
def test_a_usual_mistake_is_explained(tiny, old, new, message):
    with pytest.raises(UserError, match=message):
        example(old, new).fit(training_on(tiny, 0))


def test_other_errors_in_forward_are_left_as_they_are(tiny):
    with pytest.raises(AttributeError, match="misspelt"):
        example("return self.layers", "return self.misspelt").fit(training_on(tiny, 0))


@pytest.mark.parametrize("kind", ["grouped", "paired", "families"])
@pytest.mark.parametrize("size", [10, 65])
def test_the_example_trains_on_every_kind_of_batch(tiny, kind, size):
    method = example("size=64", f"batches=batches.{kind}, size={size}, calls=2")
    method.fit(training_on(tiny, 400))
    assert np.isfinite(method.embed(tiny.test.sequences[:4])).all()


@pytest.mark.parametrize("metric", ["l1", "l2", "sqeuclidean", "cosine"])
def test_the_trained_distance_is_the_scored_one(tiny, metric):
    method = type("Any", (Learned,), {"metric": metric})()
    batch = next(batches.grouped(tiny.train, np.random.default_rng(0), 16, "cpu", 0.5))
    vectors = torch.randn(16, 8)
    scored = method.distance(vectors[batch.left].numpy(), vectors[batch.right].numpy())
    assert method.pair_distances(vectors, batch).numpy() == pytest.approx(scored, abs=1e-4)


def test_the_pages_defaults_are_the_recipes():
    recipe = Recipe()
    for field in "size", "muon_rate", "adam_rate":
        assert f"| `{field}` | {getattr(recipe, field)} |" in PAGE
    assert f"| {recipe.weight_gain}, {recipe.bias_gain} |" in PAGE


class Custom(LevSketch):
    """It changes its network after training, and keeps a state that is not an array."""

    name = "custom"

    def fit(self, training):
        super().fit(training)
        self.network.table.data *= 1.1
        self.words = [self.training_pairs]

    def state(self):
        return super().state() | {"words": np.frombuffer(self.words[0].encode(), np.uint8)}

    def load_state(self, state):
        super().load_state(state)
        self.words = [bytes(state["words"]).decode()]


def test_auto_becomes_the_better_of_two_cached_fits(tiny, bench):
    def fitted(training_pairs):
        fitter = Fitter(tiny, FitConditions(tiny.digest, 0, 3000), must_save=True)
        return fitter.fitted(in_memory("method", Custom(training_pairs=training_pairs))).method

    def rel_all(method):
        compared = compare_pairs(
            method, tiny.validation, tiny.validation_pairs, tiny.validation_graded
        )
        return compared.rel_all(compared.calibrated())

    new, cached = fitted("auto"), fitted("auto")
    best = min(fitted("clusters"), fitted("graded"), key=rel_all)
    assert len(list(bench.folder.glob("cache/models/*.safetensors"))) == 3
    for method in new, cached:
        assert method.choices() == {"training_pairs": best.training_pairs} and not best.choices()
        assert method.training_pairs == "auto" and method.words == [best.training_pairs]
        assert (method.embed(tiny.test.sequences) == best.embed(tiny.test.sequences)).all()
        assert (method.training_curve() == best.training_curve()).all()
