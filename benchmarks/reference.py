"""The tables and the figure that the docs take from `results/reference`.

`python -m benchmarks.reference` writes each table between its two markers, wherever they stand.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from levbench_suites.paper.claims import Claims
from levbench_suites.paper.esd import sweep_table, sweeps
from levbench_suites.paper.table1 import LOSSES, NETWORKS, grid_of, published, published_esd
from scipy.stats import kendalltau

from levbench.report.blocks import Figure, Table
from levbench.report.formatting import amount, whole
from levbench.report.intervals import interval, signed_errors, winner
from levbench.report.page import picture
from levbench.report.results import Results, Row
from levbench.tasks.error_report import ORACLE, ranked

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))
READS = {"fountain-sim": "simulated", "lcrc": "LCRC", "cnr-part": "CNR"}
_BLOCK = re.compile(r"(<!-- reference: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

Lines = list[list[str]]  # a header, then rows


@cache
def load(suite: str, data: str = "fountain-sim") -> Results:
    return Results.load(ROOT / "results" / "reference" / suite / data)


def table1() -> Lines:
    results = load("table1")
    grid = grid_of(results)

    def cell(net: str, dim: int, loss: str, metric: str) -> str:
        row, rivals = grid[net, dim, loss], [grid[net, dim, other] for other in LOSSES]
        bold = "**" * (metric == "ae_h" and winner(results, rivals, metric) == row.cell.record)
        theirs = published().loc[(net, dim, loss, metric), "mean"]
        return f"{bold}{row.mean(metric):.2f}{bold} ({theirs:.2f})"

    lines = [["network", "seeds", *(f"AE_h, {name}" for name in LOSSES.values()), "AE_g, PNLL"]]
    for net, name in NETWORKS.items():
        for dim in 80, published_esd(net):
            if seeds := min(len(grid[net, dim, loss].values("ae_h")) for loss in LOSSES):
                near = [cell(net, dim, loss, "ae_h") for loss in LOSSES]
                lines.append([f"{name} ({dim})", str(seeds), *near, cell(net, dim, "pnll", "ae_g")])
    return lines


def verdicts() -> Lines:
    [table] = Claims().report(load("table1"))
    assert isinstance(table, Table)
    return [table.header, *table.rows]


def weights() -> Lines:
    """CNN-5 (120) at each weight of the homologous pairs, with Table 1's row at the recipe's."""
    rows = {(r.cell.params["near"], r.cell.params["loss"]): r for r in load("class-weight").rows}
    rows |= {(2 / 3, loss): grid_of(load("table1"))["cnn5", 120, loss] for loss in LOSSES}

    def line(near: float) -> list[str]:
        cells = [rows[near, loss] for loss in LOSSES]
        errors = [f"{row.mean('ae_g'):.2f} / {row.mean('ae_h'):.2f}" for row in cells]
        return [f"{near:.2f}", str(len(cells[0].seeds)), *errors]

    return [["`near`", "seeds", *LOSSES.values()], *map(line, sorted({near for near, _ in rows}))]


def esd() -> Lines:
    [sweep] = sweeps(load("esd"))
    table = sweep_table(load("esd"), sweep)
    return [table.header, *table.rows]


def leaderboard() -> Lines:
    def error(results: Results, row: Row) -> list[str]:
        place = ranked(results).index(row) + 1
        return [f"{row.mean('ae_h_cal'):.3f} ± {_margin(results, row):.3f}", str(place)]

    lines = _across("leaderboard", ["AE_h", "rank"], error)
    sizes = [whole(row, "bytes_per_read") for row in ranked(load("leaderboard"))]
    oracle = [load("leaderboard", data).plan.data.oracle["ae_h"] for data in READS]
    return [
        *([*line, size] for line, size in zip(lines, ["bytes", *sizes], strict=True)),
        [ORACLE, *(text for value in oracle for text in (f"{value:.3f}", "")), ""],
    ]


def search() -> Lines:
    def cells(_: Results, row: Row) -> list[str]:
        return [f"{row.mean('top1'):.4f}", amount(row.mean("search_s"))]

    return _across("search", ["top 1", "s"], cells)


def cluster() -> Lines:
    def cells(_: Results, row: Row) -> list[str]:
        return [f"{row.mean('a_0.9'):.3f}", amount(row.mean("cluster_s"))]

    return _across("cluster", ["A_0.9", "s"], cells)


def agreement() -> Lines:
    """Kendall's τ between the methods' orders on each two sets of reads."""
    methods = [row.label for row in load("leaderboard").rows]
    orders = {
        "calibrated AE_h": ("leaderboard", "ae_h_cal"),
        "search, top 1": ("search", "top1"),
        "search time": ("search", "search_s"),
        "clustering, A_0.9": ("cluster", "a_0.9"),
        "clustering time": ("cluster", "cluster_s"),
    }
    lines = [["order by", *(f"{a} and {b}" for a, b in combinations(READS.values(), 2))]]
    for name, (suite, metric) in orders.items():
        values = [[_row(load(suite, data), m).mean(metric) for m in methods] for data in READS]
        taus = [kendalltau(a, b).statistic for a, b in combinations(values, 2)]
        lines.append([name, *("all tie" if np.isnan(tau) else f"{tau:.2f}" for tau in taus)])
    return lines


TABLES = {
    make.__name__: make
    for make in (table1, verdicts, weights, esd, leaderboard, search, cluster, agreement)
}


def filled(page: str) -> str:
    """The page, with each marked table as the records give it."""

    def table(found: re.Match[str]) -> str:
        header, *rows = TABLES[found[2]]()
        lines = (f"| {' | '.join(line)} |\n" for line in (header, ["---"] * len(header), *rows))
        return found[1] + "".join(lines) + found[3]

    return _BLOCK.sub(table, page)


def draw_standing(figure: Any) -> None:
    methods = [row.label for row in ranked(load("leaderboard"))][::-1]
    titles = "simulated Fountain reads", "Illumina reads (LCRC)", "nanopore reads (part of CNR)"
    for axes, data, title in zip(figure.subplots(1, 3, sharey=True), READS, titles, strict=True):
        results = load("leaderboard", data)
        rows = [_row(results, method) for method in methods]
        means, margins = [r.mean("ae_h_cal") for r in rows], [_margin(results, r) for r in rows]
        colours = ["C1" if method == "cnn-pnll" else "C0" for method in methods]
        axes.barh(methods, means, 0.7, xerr=margins, color=colours, error_kw={"linewidth": 1})
        oracle = axes.axvline(results.plan.data.oracle["ae_h"], color="black", linestyle=":")
        axes.set(title=title, xlabel="calibrated AE_h (edits)")
        axes.grid(False, axis="y")
    paper = axes.patches[methods.index("cnn-pnll")]
    figure.legend(
        [paper, oracle], ["the paper's method", ORACLE], loc="outside lower center", ncols=2
    )


def _across(suite: str, names: list[str], cells: Callable[[Results, Row], list[str]]) -> Lines:
    """Each set of reads side by side: methods in the simulated leaderboard's order, then rivals."""
    labels = [row.label for row in ranked(load("leaderboard"))]
    labels += [row.label for row in load(suite).rows if row.label not in labels]
    sets = [load(suite, data) for data in READS]
    header = [text for reads in READS.values() for text in (f"{reads}, {names[0]}", *names[1:])]
    return [
        ["method", *header],
        *([f"`{m}`", *(c for each in sets for c in cells(each, _row(each, m)))] for m in labels),
    ]


def _row(results: Results, label: str) -> Row:
    return next(row for row in results.rows if row.label == label)


def _margin(results: Results, row: Row) -> float:
    return interval(results, np.abs(signed_errors(results, row, "ae_h_cal")), "ae_h_cal").margin


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
    (ROOT / "docs" / "standing.svg").write_bytes(picture(Figure("", draw_standing, "", 3.8)))
