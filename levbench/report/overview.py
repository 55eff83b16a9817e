"""The table that leads a report on several data sets, with a group of columns for each."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from levbench.report import standing, terms
from levbench.report.blocks import Table
from levbench.report.formatting import accuracy, best_first, figure_of, timing
from levbench.report.intervals import has_graded_pairs
from levbench.report.marks import source_mark, time_mark
from levbench.report.ranking import RANKED_BY
from levbench.report.results import Results, Row

_MOST_METRICS = 2  # of a task that this module does not know


class _Group(NamedTuple):
    """What the table shows of one data set.

    Attributes:
        rows: Its rows, in order.
        columns: For each column's heading, the function that gives a row's cell.
        terms: What those headings mean.
    """

    rows: list[Row]
    columns: dict[str, Callable[[Row], str]]
    terms: list[str]


def overview(data_sets: list[Results]) -> Table:
    """The suite's main figures for every row, in the order of the first data set."""
    groups = [_group(results) for results in data_sets]
    names: dict[str, str] = {}
    for row in (row for group in groups for row in group.rows):
        names.setdefault(row.label, row.label)
        if source_mark(row):
            names[row.label] = row.label + source_mark(row)
    body = [[name] for name in names.values()]
    for group in groups:
        rows = {row.label: row for row in group.rows}
        for line, label in zip(body, names, strict=True):
            line += [cell(rows[label]) if label in rows else "-" for cell in group.columns.values()]
    spans = [len(group.columns) for group in groups]
    return Table(
        "All data sets",
        ["method", *(heading for group in groups for heading in group.columns)],
        body,
        "Rows are in their order on the first data set.",
        groups=[("", 1), *zip(data_names(data_sets), spans, strict=True)],
        terms=[term for group in groups for term in group.terms],
    )


def data_names(data_sets: list[Results]) -> list[str]:
    """The name of each data set, with its number if another has the same name."""
    names = [results.plan.data.name for results in data_sets]
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]


def _group(results: Results) -> _Group:
    """The figures of the task that the suite leads with, or else the errors."""
    by_task = {"search": _search, "cluster": _cluster, "throughput": _throughput}
    first_section = next(iter(results.plan.sections), "")
    if first_section in by_task:
        return by_task[first_section](results)
    has_errors = any(row.has(standing.NEAR_ERROR) for row in results.rows)
    if has_errors and first_section not in results.plan.tasks.keys() - {"error"}:
        return _errors(results)
    return _any_task(results, first_section)


def _errors(results: Results) -> _Group:
    rows = standing.ranked(results) + standing.exact_rows(results)
    metric = standing.main_error(results)
    is_timed = any(row.has("exact_pairs_per_s") for row in rows)
    best = standing.ranked_winner(results) if is_timed else standing.validated_winner(results)

    def error(row: Row) -> str:
        return standing.starred(standing.error_with_margin(results, row, metric), row, best)

    margin = ["The figure after ± is the margin of a 95% interval.", terms.STAR]
    if not has_graded_pairs(results):
        defined = [*terms.of_absolute_errors(results), terms.CALIBRATED, *margin]
        return _Group(rows, {"cal. AE_h": error}, defined)
    columns: dict[str, Callable[[Row], str]] = {f"{RANKED_BY} %": error}
    defined = [*terms.of_rel_all(results), *margin]
    if is_timed:
        columns = {"#": lambda row: str(results.ranks.get(row.label, "-")), **columns}
        columns["speed"] = standing.speedup_of
        defined += ["# is the rank, and speed is a multiple of that of exact distance.", terms.RANK]
    return _Group(rows, columns, defined)


def _search(results: Results) -> _Group:
    rows = best_first(results.rows, quality="top1", cost="search_s")
    columns: dict[str, Callable[[Row], str]] = {
        "top 1": partial(accuracy, rivals=rows, metric="top1", digits=4),
        "total s": partial(timing, metric="search_s"),
    }
    meaning = (
        "Top 1 is the share of reads whose own reference is found first, and total s is the time "
        "in seconds to index the references and search for all test reads."
    )
    if results.plan.data.pairing != "clusters":
        columns = {"top 10": partial(accuracy, rivals=rows, metric="top10", digits=4), **columns}
        meaning += " In unclustered data, top k is the share that is found of the true k nearest."
    return _Group(rows, columns, [meaning])


def _cluster(results: Results) -> _Group:
    rows = best_first(results.rows, quality="a_0.9", cost="cluster_s")
    columns: dict[str, Callable[[Row], str]] = {
        "A_0.9": partial(accuracy, rivals=rows, metric="a_0.9", digits=3),
        "time s": partial(timing, metric="cluster_s"),
    }
    meaning = (
        "A_0.9 is the share of test clusters with at least 90% of their reads in one output "
        "cluster that holds no others, and time s is the time to cluster, in seconds."
    )
    return _Group(rows, columns, [meaning])


def _throughput(results: Results) -> _Group:
    columns: dict[str, Callable[[Row], str]] = {
        "reads/s": partial(timing, metric="embed_per_s"),
        "pairs/s": partial(timing, metric="pairs_per_s"),
    }
    meaning = "The rates are of reads embedded, and of pairs compared all against all, a second."
    return _Group(results.rows, columns, [meaning])


def _any_task(results: Results, task: str) -> _Group:
    """The first few metrics of this task, or of any task if it gave none."""
    if task in results.plan.tasks:
        results = results.of_task(task)
    records = [each.records.get(task, each.first) for each in results.outcomes]
    metrics = list(dict.fromkeys(name for record in records for name in record.metrics))

    def cell(row: Row, metric: str) -> str:
        return figure_of(row, metric, digits=3) + time_mark(row, metric)

    # With no metric at all, one column still says of each row that it failed or has not run.
    shown = metrics[:_MOST_METRICS] or ["result"]
    return _Group(results.rows, {metric: partial(cell, metric=metric) for metric in shown}, [])
