"""The tables that the docs take from `results/reference`.

`python -m benchmarks.reference` writes each table between its two markers, wherever they stand.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd
from levbench_suites.paper.claims import Claims
from levbench_suites.paper.esd import sweep_table
from levbench_suites.paper.sweep import sweeps
from levbench_suites.paper.table1 import (
    LOSSES,
    GridKey,
    grid_of,
    network_label,
    published,
    published_networks,
)
from scipy.stats import kendalltau

from benchmarks.esd_study import PARTS, STORED, read_table
from levbench.report.blocks import Table
from levbench.report.formatting import amount, whole
from levbench.report.intervals import winner
from levbench.report.ranking import speedup
from levbench.report.report import Report
from levbench.report.results import Results, Row
from levbench.report.standing import by_error, ranked

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))
READS = {"fountain-sim": "simulated", "lcrc": "LCRC", "cnr-part": "CNR"}
# The leaderboard's data sets, in the order of its command.
LEADERBOARD_DATA = ("simulated", "LCRC", "CNR", "16S", "12% errors", "60 nt")
_SEARCH_POOL, _SEARCH_ERRORS, _RECALLS = 100_000, (2, 6, 12, 18, 24, 30), (0.9, 0.98, 0.99, 0.995)
_RECIPE_CLASS_WEIGHT = 2 / 3  # which the stored Table 1 gave every loss
_PARTS_SEQUENCES = 150_000  # the budget at which the study tries every part of the recipes
_MARKED_TABLE = re.compile(
    r"(?P<start><!-- reference: (?P<name>\w+) -->\n).*?(?P<end><!-- end -->)", re.DOTALL
)

Lines = list[list[str]]  # a header, then rows


@cache
def load(suite: str, data: str = "fountain-sim") -> Results:
    """The stored results of one suite on one set of reads."""
    return Results.load(ROOT / "results" / "reference" / suite / data)


@cache
def standings() -> dict[str, Results]:
    """The stored leaderboard on each of its data sets."""
    report = Report.load(ROOT / "results" / "reference" / "leaderboard")
    return dict(zip(LEADERBOARD_DATA, report.data_sets, strict=True))


def table1() -> Lines:
    """The measured errors of Table 1, each with the published one in brackets."""
    grid = grid_of(load("table1"))
    lines = [["network", "seeds", *(f"AE_h, {name}" for name in LOSSES.values()), "AE_g, PNLL"]]
    for net, dim in published_networks():
        keys = [GridKey(net, dim, loss) for loss in LOSSES]
        if seeds := min(len(grid[key].values("ae_h")) for key in keys):
            ae_h = [_beside_published(key, "ae_h") for key in keys]
            ae_g = _beside_published(GridKey(net, dim, "pnll"), "ae_g")
            lines.append([network_label(net, dim), str(seeds), *ae_h, ae_g])
    return lines


def verdicts() -> Lines:
    """The verdict on each of the paper's claims, as the report of Table 1 gives it."""
    [table] = Claims().report(load("table1"))
    assert isinstance(table, Table)
    return [table.header, *table.rows]


def weights() -> Lines:
    """CNN-5 (120) at each weight of the homologous pairs, with Table 1's row at the recipe's."""
    rows = {
        (row.cell.params["near"], row.cell.params["loss"]): row for row in load("class-weight").rows
    }
    grid = grid_of(load("table1"))
    rows |= {(_RECIPE_CLASS_WEIGHT, loss): grid[GridKey("cnn5", 120, loss)] for loss in LOSSES}
    lines = [["`near`", "seeds", *LOSSES.values()]]
    for weight in sorted({weight for weight, _ in rows}):
        by_loss = [rows[weight, loss] for loss in LOSSES]
        errors = [f"{row.mean('ae_g'):.2f} / {row.mean('ae_h'):.2f}" for row in by_loss]
        lines.append([f"{weight:.2f}", str(len(by_loss[0].seeds)), *errors])
    return lines


def esd() -> Lines:
    """The ranks and errors at each dimension of each recipe's sweep."""
    lines = []
    for sweep in sweeps(load("esd")):
        table = sweep_table(load("esd"), sweep)
        lines += [[f"`{sweep.params['recipe']}`", *row] for row in table.rows]
    return [["recipe", *table.header], *lines]


def parts() -> Lines:
    """The rank under each recipe, with one part at a time taken from the other."""
    fits = read_table(STORED).query("sequences == @_PARTS_SEQUENCES").groupby(["recipe", "change"])
    recipes = "published", "levbench"
    headings = [text for recipe in recipes for text in (f"rank from `{recipe}`", "fall", "AE_g")]
    lines = [["part taken from the other recipe", *headings]]
    for part in "", *PARTS:
        cells = [
            cell for recipe in recipes for cell in _study_cells(fits.get_group((recipe, part)))
        ]
        lines.append([part or "none", *cells])
    return lines


def trials() -> Lines:
    """The study's other trials."""
    table = read_table(STORED)
    is_in_parts = table.change.isin(["", *PARTS]) & (table.sequences == _PARTS_SEQUENCES)
    lines = [["recipe", "change", "sequences", "rank", "fall", "AE_g"]]
    for trial, fits in table[~is_in_parts].groupby(["recipe", "change", "sequences"]):
        recipe, change, sequences = trial
        lines.append([f"`{recipe}`", change or "none", f"{sequences:,}", *_study_cells(fits)])
    return lines


def leaderboard() -> Lines:
    """Each method's `rel_all` and rank on each data set, and its costs on the first."""
    lines = [["method", *standings(), "× exact", "bytes"]]
    for row in ranked(standings()["simulated"]):
        errors = [_error_and_rank(results, row.label) for results in standings().values()]
        costs = [amount(speedup(row)), whole(row, "bytes_per_read")]
        lines.append([f"`{row.label}`", *errors, *costs])
    return lines


def search() -> Lines:
    """Each row's top 1 and its reads a second, at each error rate, among 100,000 references."""
    lines = [["", *(f"{percent}% errors" for percent in _SEARCH_ERRORS)]]
    for row in load("search").rows:
        points = (f"n{_SEARCH_POOL}_e{percent}_" for percent in _SEARCH_ERRORS)
        cells = (
            f"{row.mean(f'{point}top1'):.3f} ({amount(row.mean(f'{point}queries_per_s'))})"
            for point in points
        )
        lines.append([f"`{row.label}`", *cells])
    return lines


def curves() -> Lines:
    """The quickest rate at which each row reaches each top 1, at 18% errors."""
    lines = [["", *(f"top 1 of {recall}" for recall in _RECALLS)]]
    for row in load("search").rows:
        [curve] = row.arrays(f"n{_SEARCH_POOL}_e18_curve")
        _, _, recalls, rates = curve.T
        reaching = (rates[recalls.round(3) >= recall] for recall in _RECALLS)
        lines.append([f"`{row.label}`", *(amount(r.max()) if len(r) else "-" for r in reaching)])
    return lines


def cluster() -> Lines:
    """The clustering accuracy and the time of each method and tool, on each set of reads."""
    return _side_by_side("cluster", ["A_0.9", "s"], _cluster_cells)


def agreement() -> Lines:
    """Kendall's τ between the methods' orders by `rel_all` on each two data sets."""
    methods = [row.label for row in by_error(standings()["simulated"])]
    errors = {
        name: [_row(results, method).mean("rel_all") for method in methods]
        for name, results in standings().items()
    }
    lines = [["", *errors]]
    for name, own in errors.items():
        taus = (kendalltau(own, other).statistic for other in errors.values())
        lines.append([name, *(f"{tau:.2f}" for tau in taus)])
    return lines


TABLES = {
    make.__name__: make
    for make in (
        table1,
        verdicts,
        weights,
        esd,
        parts,
        trials,
        leaderboard,
        search,
        curves,
        cluster,
        agreement,
    )
}


def filled(page: str) -> str:
    """The page, with each marked table as the records give it."""
    return _MARKED_TABLE.sub(_fill_table, page)


def _fill_table(marked: re.Match[str]) -> str:
    header, *rows = TABLES[marked["name"]]()
    rule = ["---"] * len(header)
    table = "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))
    return marked["start"] + table + marked["end"]


def _beside_published(key: GridKey, metric: str) -> str:
    """A cell's error and the paper's. An AE_h is bold if it clearly beats the other losses'."""
    results = load("table1")
    grid = grid_of(results)
    row, rivals = grid[key], [grid[key._replace(loss=loss)] for loss in LOSSES]
    measured = f"{row.mean(metric):.2f}"
    if metric == "ae_h" and winner(results, rivals, metric) == row.cell.record:
        measured = f"**{measured}**"
    return f"{measured} ({published().loc[(*key, metric), 'mean']:.2f})"


def _study_cells(fits: pd.DataFrame) -> list[str]:
    """Each seed's rank, and their mean fall and AE_g."""
    ranks = ", ".join(map(str, fits.sort_values("seed")["rank"]))
    return [ranks, f"{fits.fall.mean():.0f}×", f"{fits.ae_g.mean():.2f}"]


def _error_and_rank(results: Results, label: str) -> str:
    rank = results.ranks.get(label)
    return f"{100 * _row(results, label).mean('rel_all'):.1f}" + (f" ({rank})" if rank else "")


def _cluster_cells(_: Results, row: Row) -> list[str]:
    return [f"{row.mean('a_0.9'):.3f}", amount(row.mean("cluster_s"))]


def _side_by_side(
    suite: str, headings: list[str], cells_of: Callable[[Results, Row], list[str]]
) -> Lines:
    """Columns for each set of reads: the methods, and then the tools."""
    labels = [row.label for row in load(suite).rows]
    header, lines = ["method"], [[f"`{label}`"] for label in labels]
    for data, reads in READS.items():
        results = load(suite, data)
        header += [f"{reads}, {headings[0]}", *headings[1:]]
        for label, line in zip(labels, lines, strict=True):
            line.extend(cells_of(results, _row(results, label)))
    return [header, *lines]


def _row(results: Results, label: str) -> Row:
    return next(row for row in results.rows if row.label == label)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
