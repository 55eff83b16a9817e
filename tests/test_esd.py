import re
import shlex
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from levbench_baselines import esd
from levbench_baselines.esd_rule import effective_rank, find_esd
from levbench_suites.paper.appendix import has_pattern
from levbench_suites.paper.diagnostics import edited
from rapidfuzz.distance import Levenshtein

from levbench import Method, load_dataset
from levbench.report import text
from levbench.report.report import Report
from levbench.runs.budgets import budget_named
from levbench.runs.suite import load_suite
from levbench.scoring import spectrum
from levbench.selector import Selector
from tests.made import made


def planted(scales, dim, noise=0.0, seed=0):
    """The spectrum of an embedding with these standard deviations along hidden axes."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(dim, dim)))[0][: len(scales)]
    vectors = (rng.normal(size=(2, 4000, len(scales))) * scales) @ axes
    return spectrum(*vectors + noise * rng.normal(size=vectors.shape))


@pytest.mark.parametrize("rank", [1, 7, 66, 120, 179])
@pytest.mark.parametrize("noise", [0, 0.05, 0.2])
@pytest.mark.parametrize("slope", [1, 0.7])
def test_a_planted_rank_is_found_exactly(rank, noise, slope):
    if rank < 10:
        noise /= 10  # or the many unused dimensions would together outweigh the few used ones
    scales = np.linspace(1, slope, rank)
    values, control = planted(scales, 180, noise, seed=0), planted(scales, 180, noise, seed=1)
    assert find_esd(values, control, 4000)[:2] == ("dimension", rank)


@pytest.mark.parametrize(
    "variances",
    [np.exp(-np.arange(160) / tau) for tau in (3, 15, 60)]
    + [1 / np.arange(1, 161), np.linspace(1, 0.001, 160), np.ones(160)]
    + [1 - np.linspace(0, 1, 160) ** 2, np.cos(np.linspace(0, 1.57, 160))],
)
def test_a_smooth_decay_has_no_sharp_drop(variances):
    values = planted(variances**0.5, 160)
    assert find_esd(values, values, 4000).answer == "no sharp drop"


def test_a_rank_that_still_grows_or_is_unchecked_is_not_converged():
    values = planted(np.ones(83), 120)
    assert find_esd(values, planted(np.ones(66), 120), 4000)[:3] == ("not converged", 83, 66)
    assert find_esd(values, None, 4000).answer == "not converged"
    assert find_esd(values, values, 100).answer == "not converged"  # too few clusters to tell


def test_unit_variance_elements_have_eigenvalues_near_one():
    values = planted(np.ones(20), 20)
    assert values == pytest.approx(1, abs=0.2) and effective_rank(values) == pytest.approx(20, 0.01)


def report_of(sweeps, **options):
    """The text for each recipe's spectra at 200 dimensions, after all and a quarter of a budget."""
    spectra = {
        f"siamese[recipe={recipe},dim=200{share}]": values
        for recipe, both in sweeps.items()
        for share, values in zip(("", ",share=0.25"), both, strict=True)
    }
    results = made(dict.fromkeys(spectra, 1), spectra=spectra, sections=["esd"], **options)
    return " ".join(text.terminal(Report([results])).split())


def cliffs(*ranks):
    return [np.arange(200) < rank for rank in ranks]


SMOOTH = [np.linspace(1, 0.001, 200)] * 2


def test_a_report_without_an_esd_gives_the_effective_rank_and_a_command():
    shown = report_of({"levbench": cliffs(90, 70)})
    assert "not converged" in shown and "effective rank 90" in shown
    assert "levbench run --suite esd --data data --budget paper" in shown
    assert "belongs to" not in shown  # one recipe cannot tell


@pytest.mark.parametrize("spectra", [cliffs(90, 70), SMOOTH], ids=["growing", "smooth"])
@pytest.mark.parametrize("sequences", [150_000, 750_000, 2_000_000, 3_000_000, 50_000_000])
def test_the_advice_asks_for_longer_training_under_the_same_recipe(spectra, sequences):
    shown = report_of({"published": spectra}, sequences=sequences)
    words = shlex.split(re.search(r"levbench run --suite esd .*?\]'", shown)[0])
    options = dict(zip(words[2::2], words[3::2], strict=True))
    assert budget_named(options["--budget"]).sequences >= 4 * sequences
    assert re.fullmatch(r"siamese\[recipe=published,dim=\d+,share=1\|0.25\]", options["--method"])


@pytest.mark.parametrize(
    ("ours", "published", "conclusions"),
    [
        (cliffs(150, 130), cliffs(60, 60), ["rank belongs to the training", "at least 150"]),
        (cliffs(120, 119), cliffs(118, 118), ["settled at 120", "may belong to the network"]),
        (cliffs(120, 90), cliffs(118, 118), ["no ESD, so it may belong to either"]),
        (SMOOTH, cliffs(60, 60), ["sharp drop belongs to the training, as only published"]),
    ],
)
def test_two_recipes_tell_the_network_from_the_training(ours, published, conclusions):
    shown = report_of({"levbench": ours, "published": published})
    assert all(conclusion in shown for conclusion in conclusions)


def test_the_suite_sweeps_both_recipes():
    _, suite = load_suite("esd")
    recipes = {Selector.parse(method).params.get("recipe", "levbench") for method in suite.methods}
    assert recipes == {"levbench", "published"}


class Planted(Method):
    """An embedding that uses `rank` of its `dim` dimensions, and errs least at 80."""

    name = "planted"

    def embed(self, sequences):
        rng = np.random.default_rng(0)
        return np.pad(
            rng.normal(size=(len(sequences), self.rank)), ((0, 0), (0, self.dim - self.rank))
        )

    def distance(self, u, v):
        return np.full(len(u), 50 + abs(self.dim - 80))


@pytest.mark.parametrize(
    ("early_rank", "dims", "chosen", "note"),
    [(50, [200, 200, 60], 60, "The ESD is 50"), (30, [200, 200, 40, 60, 80], 80, "not converged")],
)
def test_the_search_takes_few_trainings(early_rank, dims, chosen, note):
    asked, data = [], load_dataset("fountain-sim[oligos=1000]")

    def fit(dim, share):
        asked.append(dim)
        method = Planted()
        method.dim, method.rank = dim, min(dim, 50 if share == 1 else early_rank)
        return method

    training = SimpleNamespace(validation=data.validation, validation_pairs=data.validation_pairs)
    method, actual_note = esd.search(fit, training, 1.0)
    assert asked == dims and method.dim == chosen and note in actual_note


def test_dim_esd_reuses_the_sweeps_fits_and_says_what_it_chose(bench):
    assert set(bench.run("siamese", suite="esd", plugin=[]).status) == {"ok"}
    models = {path: path.stat().st_mtime_ns for path in bench.folder.glob("cache/models/*")}
    table = bench.run("cnn-pnll[dim=esd]")
    assert (
        f"so it uses {table.dimensions[0]:.0f} dimensions" in (bench.out / "report.md").read_text()
    )
    assert len(models) == 10 and len(list(bench.folder.glob("cache/models/*"))) == 11
    assert all(path.stat().st_mtime_ns == time for path, time in models.items())


def test_diagnostics_runs_and_draws_each_figure(bench):
    assert bench.run("siamese[dim=8]", suite="diagnostics").status.tolist() == ["ok"]
    assert (bench.out / "report.html").read_text().count("<img") == 4  # with the training curve
    assert "2dM/n" in (bench.out / "report.md").read_text()


def test_edits_and_the_homopolymer_pattern():
    rng = Random(0)
    for d in [1, 2, 3] * 20:
        assert Levenshtein.distance("ACGTTTA", edited("ACGTTTA", d, 8, rng)) == d
    assert has_pattern("GATTTTC", "ATTTTC") and has_pattern("AGGGGGG", "ACGGGGGG")
    assert not has_pattern("GATTTTC", "GATTTT") and not has_pattern("GATCTTC", "ATCTTC")
