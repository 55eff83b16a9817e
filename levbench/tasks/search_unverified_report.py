"""The report of stored search records that have no sweep, and whose top k is unverified."""

from typing import Any

import numpy as np

from levbench.report.blocks import Block, Figure, Table
from levbench.report.formatting import TIMED_ALONE, accuracy, best_first, indexes_used, timing
from levbench.report.marks import OTHER_RUN_CAPTION, name_of_row, time_mark
from levbench.report.results import Results, Row


def report(results: Results) -> list[Block]:
    """Each row's accuracy and time, the most accurate first."""
    rows = best_first(results.rows, quality="top1", cost="search_s")
    measured = [row for row in rows if row.has("top1")]
    body = [
        [
            name_of_row(results, row),
            *(accuracy(row, rows, f"top{k}", digits=4) for k in (1, 5, 10)),
            *(timing(row, metric) for metric in ("setup_s", "queries_per_s", "search_s")),
        ]
        for row in rows
    ]
    header = ["method", "top 1", "top 5", "top 10", "set-up s", "reads/s", "total s"]
    if not measured:
        return [Table("Search", header, body)]
    queries, references, test_reads = (
        f"{measured[0].mean(name):,.0f}" for name in ("queries", "references", "test_reads")
    )
    caption = (
        f"Top k is the share of {queries} sampled test reads whose reference is in the first k of "
        f"{references}, with ties counted against the method. Set-up embeds and indexes the "
        f"references. The total is set-up plus all {test_reads} test reads, projected from the "
        "sample's pace. An index proposes 20 references, perhaps approximately, and the method's "
        f"own distance puts them in order. {TIMED_ALONE}"
    )
    return [Table("Search", header, body, caption), *indexes_used(rows), _recall(measured)]


def _recall(rows: list[Row]) -> Figure:
    def draw(figure: Any) -> None:
        by_count, by_time = figure.subplots(1, 2, sharey=True)
        for row in rows:
            verified, recall, seconds = np.mean(row.arrays("recall_curve"), axis=0).T
            style = {"marker": "."} if row.is_method else {"marker": "*", "markersize": 11}
            label = row.label + time_mark(row, "search_s")
            [line] = by_time.plot(seconds, recall, label=label, **style)
            if row.is_method:
                by_count.plot(verified, recall, color=line.get_color(), **style)
        by_count.set(xscale="log", xlabel="candidates verified for each read", ylabel="recall")
        by_time.set(xscale="log", xlabel="seconds for all test reads, with embedding and indexing")
        figure.legend(loc="outside lower center", ncols=5)

    caption = (
        "The share of reads for which a verified candidate is as near as the read's own reference. "
        "Higher and further left is better. A star is a tool's first answer."
    )
    if any(row.is_from_other_run("search_s") for row in rows):
        caption += f" {OTHER_RUN_CAPTION}"
    return Figure("Recall", draw, caption, height=4.8)
