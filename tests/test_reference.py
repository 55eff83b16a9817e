"""The published records, and the tables that the docs take from them."""

import re
import shlex
import shutil

import pandas as pd
import pytest
from levbench_suites.paper.table1 import LOSSES, NETWORKS, grid_of, published_esd

from benchmarks.reference import PAGES, ROOT, TABLES, filled, load
from levbench.report import text as render
from levbench.report.report import Report

REFERENCE = ROOT / "results" / "reference"
FOLDERS = sorted(path.parent for path in REFERENCE.rglob("results.csv"))


def stored_files():
    made_on_demand = {".html", ".tex", ".pdf"}  # by `levbench report`, and git ignores them
    files = (path for folder in FOLDERS for path in folder.rglob("*") if path.is_file())
    return [
        path
        for path in files
        if path.suffix not in made_on_demand
        and (path.parent.name != "figures" or "error-against-speed" in path.name)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_in_the_docs_are_those_of_the_records(page):
    text = page.read_text("utf-8")
    assert text == filled(text), "run `python -m benchmarks.reference`"


def test_a_changed_figure_in_the_readme_is_noticed():
    text = (ROOT / "README.md").read_text("utf-8")
    figure = f"{grid_of(load('table1'))['cnn5', 120, 'pnll'].mean('ae_g'):.2f} ("
    edited = text.replace(figure, "9.99 (")
    assert edited != text and filled(edited) == text


def test_every_table_stands_once():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert sorted(re.findall(r"<!-- reference: (\w+) -->", text)) == sorted(TABLES)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: str(path.relative_to(REFERENCE)))
def test_each_set_is_whole_and_renders_as_published(folder):
    report = Report.load(folder)
    assert report.succeeded
    assert render.markdown(report, with_figures=True) == (folder / "report.md").read_text("utf-8")


def test_three_commands_take_a_plugin_to_a_table_beside_the_published_rows(
    cli, tmp_path, monkeypatch
):
    def block(page, language):
        return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "dimers.py").write_text(block("plugins.md", "python"))
    shutil.copytree(REFERENCE / "leaderboard", "results/reference/leaderboard")
    commands = block("publishing.md", "sh").replace("\\\n", "").splitlines()
    assert len(commands) == 3
    for command in commands:
        status, shown, _ = cli(*shlex.split(command.partition(" > ")[0])[1:])
        assert status == 0
    first_table = shown.partition("\\end{tabular}")[0]
    assert first_table.count("\\multicolumn") >= 3
    assert "dimers" in first_table and "cnn-pnll" in first_table
    assert set(pd.read_csv("paper/results.csv").query("`from`.isna()").method) == {
        "dimers",
        "exact",
    }


def test_table1_has_every_cell_with_its_seeds():
    results = load("table1")
    seeds = {place: len(row.seeds) for place, row in grid_of(results).items()}
    assert results.plan.budget == "full"
    assert seeds == {
        (net, dim, loss): 5 if net in ("cnn5", "cnn10") else 1
        for net in NETWORKS
        for dim in (80, published_esd(net))
        for loss in LOSSES
    }


def test_the_sets_are_small_and_hold_no_reads_or_paths():
    files = stored_files()
    assert 0 < sum(path.stat().st_size for path in files) < 15_000_000
    for path in (path for path in files if path.suffix != ".svg"):
        text = re.sub(r'"arrays": \{.*?\}', "", path.read_text("utf-8"), flags=re.DOTALL)
        assert not re.search(r"[ACGTN]{20}|[\s\"']/\w+/", text), path
