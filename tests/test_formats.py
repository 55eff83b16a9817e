"""Files that users have stored must keep opening. Never regenerate those under `format1`."""

import json
from pathlib import Path

import pandas as pd
import pytest

from levbench import UserError, load_model
from levbench.records import FORMAT, Plan
from levbench.report import text
from levbench.report.report import Report
from levbench.report.results import Results

STORED = Path(__file__).parent / "format1"


def test_stored_results_open_whole():
    results, expected = (
        Results.load(STORED / "results"),
        pd.read_csv(STORED / "results/results.csv"),
    )
    figures = expected.columns.drop("reason")
    pd.testing.assert_frame_equal(results.table()[figures], expected[figures])
    assert "CNN-5 (2)" in text.markdown(Report([results]))


def test_a_stored_search_still_shows_its_figures():
    stored, report = pd.read_csv(STORED / "search/results.csv"), Report.load(STORED / "search")
    assert report.table().top1.tolist() == pytest.approx(stored.top1.tolist())
    assert f"{stored.top1[0]:.4f}" in text.markdown(report)


@pytest.mark.parametrize("name", ["cgk", "cnn-pnll", "levsketch"])
def test_stored_models_open_and_give_the_answers_saved_in_them(name):
    model, read = load_model(STORED / f"{name}.model"), "ACGTTGCA" * 19
    near, far = model.estimate([read, read], [read[:-1], "GAT" * 50])
    assert model.method.name == name and near < far


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (path := tmp_path / "plan.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(UserError, match="upgrade"):
        Plan.load(path)
