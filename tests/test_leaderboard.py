"""Ranks, grids, several data sets, `--with`, saved models, and the calibration in the middle."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import levbench
from levbench import UserError, calibration
from levbench.protocol import GRADED, HOMOLOGOUS, UNRELATED
from levbench.records import Cell
from levbench.report import ranking
from levbench.report.results import Outcome, Row
from levbench.scoring import Compared, errors
from tests.conftest import TINY

OTHER = "fountain-sim[oligos=150,length=80,substitution=0.02]"

CHEAT = """
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

class Stores(Method):
    name = "stores"

    def embed(self, sequences):
        return sequences.padded(160)

    def distance(self, u, v):
        sides = ([row.tobytes().rstrip(b"\\5") for row in side] for side in (u, v))
        return cpdist(*sides, scorer=Levenshtein.distance)

class Remembers(Stores):
    name = "remembers"

    def distance_all(self, u, v):
        known, key = vars(self).setdefault("known", {}), (u.tobytes(), v.tobytes())
        if key not in known:
            known[key] = super().distance_all(u, v)
        return known[key]
"""


def compared(distance, truth, kind):
    return Compared(*map(np.array, (distance, truth, kind)), None, None)


def test_each_error_on_a_worked_case():
    kind = [HOMOLOGOUS, UNRELATED, HOMOLOGOUS, UNRELATED, GRADED, GRADED, GRADED]
    pairs = compared([1, 9, 1, 7, 3, 8, 4], [1, 80, 2, 50, 4, 20, 10], kind)
    estimate, overall = np.array([2, 80, 2, 60, 4, 40, 9]), pairs.kind != GRADED
    found = errors(pairs, estimate, None, overall, length=100)
    assert found == pytest.approx(
        {
            "ae_g_cal": 11 / 4,
            "ae_h_cal": 1 / 2,
            "rmse_percent_cal": (101 / 4) ** 0.5,
            "ae_graded": 21 / 3,
            "rel_all": (1 / 2 + 0.2 / 2 + 1.1 / 3) / 3,
            "relative_cal": 1.2 / 4,
            "spearman": spearmanr([1, 9, 1, 7], [1, 80, 2, 50]).statistic,
            "gross_misses": 1 / 7,
            "ae_1_3": 0.5, "ae_4_8": 0, "ae_9_15": 1, "ae_16_30": 20, "ae_31_50": 10, "ae_51_up": 0,
        }
    )  # fmt: skip


@pytest.mark.parametrize("saturates_at", [20, 35, 200])
def test_unrelated_pairs_do_not_claim_the_middle_distances(saturates_at):
    rng = np.random.default_rng(0)
    graded = np.exp(rng.uniform(0, np.log(80), 3000)).astype(int)
    truth = np.r_[rng.integers(1, 4, 3000), rng.integers(77, 86, 3000), graded]
    distance = np.minimum(truth * rng.uniform(0.8, 1.2, 9000), saturates_at)
    pairs = compared(distance, truth, np.repeat([HOMOLOGOUS, UNRELATED, GRADED], 3000))
    best = calibration.apply(calibration.calibrate(distance[6000:], graded), distance)
    middle, error = (truth >= 16) & (truth <= 50), np.abs(pairs.calibrated() - truth)
    assert error[middle].mean() <= 1.25 * np.abs(best - truth)[middle].mean()
    assert saturates_at < 200 or error[pairs.kind == UNRELATED].mean() < 2.5


def row(label, test, validation, speedup=10):
    metrics = {"rel_all": test, "val_rel_all": validation}
    metrics |= {"pairs_per_s": speedup, "exact_pairs_per_s": 1}
    cell = Cell(method=label, name=label, seed=0, records={})
    return Row(label, cell, [Outcome(cell, {}, metrics, set())])


def test_a_grids_winner_is_chosen_on_validation_and_only_fast_methods_are_ranked():
    grid = [row("m[k=1]", 0.1, 0.5), row("m[k=2]", 0.4, 0.3), row("m[k=3]", 0, 0, speedup=1)]
    rows = [*grid, row("other", 0.2, 0.9, speedup=2), row("slow", 0.01, 0.01, speedup=1.9)]
    assert ranking.ranks(rows) == {"other": 1, "m[k=2]": 2}
    assert ranking.reasons_for_no_rank(rows)["slow"] == ranking.TOO_SLOW


def test_a_plugin_that_stores_the_read_gets_no_rank(bench):
    bench.extend(CHEAT)
    table = bench.run("stores", "remembers", "minhash-bytes", suite="leaderboard")
    table = table.set_index("method")
    assert table.rel_all["stores"] < 0.01 and table.rel_all["exact"] == 0
    assert table["rank"].dropna().to_dict() == {"minhash-bytes": 1}
    assert table.pairs_per_s.notna().all() and table.bytes_per_read["exact"] == 38
    twins = [name for name in table if re.match(r"ae_|rel|rmse|spearman|gross", name)]
    assert len(twins) > 12 and all(f"val_{name}" in table for name in twins)


def test_several_data_sets_are_one_run_and_one_table(bench, cli):
    status, shown, _ = cli(*bench.command("counts", "cgk"), "--data", OTHER)
    table = pd.read_csv(bench.out / "results.csv")
    assert status == 0 and table.dataset.tolist() == [TINY, TINY, OTHER, OTHER]
    assert table.ae_h[2] == pytest.approx(bench.run("counts", data=OTHER, out="alone").ae_h[0])
    assert "\\multicolumn" in (bench.out / "report.tex").read_text()
    assert cli("report", bench.out)[:2] == (0, shown) and len(bench.fits()) == 2
    with pytest.raises(UserError, match="the same reads"):
        bench.run("counts", data=[TINY, levbench.load_dataset(TINY)])
    assert cli("fit", "cgk", "--data", TINY, "--data", OTHER, "--out", "m")[0] == 2


def test_with_sets_a_plugin_beside_stored_rows_and_refits_none(bench, cli):
    suite = bench.write("s.toml", 'methods = ["counts[k=2]", "cgk"]\nsections = ["leaderboard"]')
    published = bench.run(suite=suite, out="published").set_index("method")
    before = {path: path.read_bytes() for path in Path("published").rglob("*.*")}
    bench.fits()
    mine = bench.write("mine.py", bench.plugin.read_text().replace('"counts"', '"mine"'))
    suite.write_text(suite.read_text().replace('"counts[k=2]", ', ""))

    table = bench.run(suite=suite, plugin=mine, with_="published").set_index("method")
    assert bench.fits() == ["mine 1 0"] and set(table.index) == {"mine", "counts[k=2]", "cgk"}
    assert table.rel_all["cgk"] == published.rel_all["cgk"] and table["from"]["cgk"] == "published"
    marked = table.times_from_another_run
    assert marked["mine"] == "" and "pairs_per_s" in marked["cgk"] and "fit_s" in marked["cgk"]
    assert {path: path.read_bytes() for path in Path("published").rglob("*.*")} == before

    together = cli("report", "published", bench.out, "--format", "csv")[1]
    assert [line.split(",")[0] for line in together.splitlines()[1:]] == [
        "counts[k=2]",
        "cgk",
        "mine",
    ]
    Path("published").rename("gone")
    assert "cgk" in cli("report", bench.out)[1]
    for options, cause in ({"data": OTHER}, "other reads"), ({"out": "gone"}, "never changes"):
        with pytest.raises(UserError, match=cause):
            bench.run("counts", with_="gone", **options)


def test_a_row_on_other_pairs_does_not_stand_in_for_the_suites_own(bench):
    suite = bench.write("s.toml", 'methods = ["cgk"]\nsections = ["leaderboard"]')
    bench.run(suite=suite, out="tried", budget="smoke")
    table = bench.run(suite=suite, with_="tried", budget="quick")
    assert {"cgk", "cgk@tried"} <= set(table.method)


def test_times_of_an_earlier_run_into_the_same_folder_are_marked(bench):
    bench.write("suite.toml", 'sections = ["errors"]')
    assert bench.run("counts").times_from_another_run[0] == ""
    assert bench.run("counts").times_from_another_run[0] == ""
    earlier, later = bench.run("counts", "counts[k=2]").times_from_another_run
    assert "embed_per_s" in earlier and later == ""


def test_a_saved_model_is_a_row_with_no_new_fit(bench, cli):
    assert (
        cli("fit", "counts", "--plugin", bench.plugin, "--data", OTHER, "--out", "sim.model")[0]
        == 0
    )
    model, _ = levbench.load_model("sim.model", plugins=[bench.plugin]), bench.fits()
    table = bench.run("sim.model", model, seeds=2)
    assert table.method.tolist() == ["sim.model", "counts@fountain-sim"] and bench.fits() == []
    assert (
        table.ae_g[0] == table.ae_g[1]
        and "fitted on fountain-sim" in (bench.out / "report.md").read_text()
    )
    assert (
        cli("fit", "counts[k=3]", "--plugin", bench.plugin, "--data", OTHER, "--out", "sim.model")[
            0
        ]
        == 0
    )
    assert bench.run("sim.model").ae_g[0] != table.ae_g[0]


def test_a_number_is_a_budget_and_each_fit_has_its_training_curve(bench, cli):
    assert bench.run("siamese[dim=8]", budget=3000).status[0] == "ok"
    results = levbench.Results.load(bench.out)
    [curve] = results.rows[0].arrays("training_curve")
    assert results.plan.sequences == 3000 and 2000 < curve[-1, 0] <= 3000
    assert "30,000 training" in cli(*bench.command("cgk"), "--budget", "3e4", "--dry-run")[2]
    assert cli(*bench.command("cgk"), "--budget", "0")[0] == 2
