"""The published records, and the tables that the docs take from them."""

import re
import shutil

import pytest
from levbench_suites.paper.table1 import LOSSES, NETWORKS, grid_of, published_esd

from benchmarks.reference import PAGES, READS, ROOT, TABLES, filled, load

REFERENCE = ROOT / "results" / "reference"
SETS = [
    *((suite, "fountain-sim") for suite in ("table1", "class-weight", "esd", "diagnostics")),
    *((suite, data) for suite in ("leaderboard", "search", "cluster") for data in READS),
]


def stored_files():
    pages = {"report.html", "report.tex"}  # `levbench report` makes them, and git ignores them
    return [
        path for path in REFERENCE.glob("*/*/**/*") if path.is_file() and path.name not in pages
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


@pytest.mark.parametrize(("suite", "data"), SETS)
def test_each_set_is_whole_and_renders_as_published(suite, data, cli, tmp_path):
    copy = shutil.copytree(REFERENCE / suite / data, tmp_path / "copy")
    (copy / "report.md").unlink()
    status, _, _ = cli("report", copy)
    assert status == 0 and load(suite, data).succeeded
    assert (copy / "report.md").read_bytes() == (
        REFERENCE / suite / data / "report.md"
    ).read_bytes()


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
    assert 0 < sum(path.stat().st_size for path in files) < 10_000_000
    for path in files:
        text = re.sub(r'"arrays": \{.*?\}', "", path.read_text("utf-8"), flags=re.DOTALL)
        assert not re.search(r"[ACGTN]{20}|[\s\"']/\w+/", text), path
