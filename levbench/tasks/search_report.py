"""The tables and figures of the search task."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from levbench.report.blocks import Block, Figure, Note, Table
from levbench.report.formatting import (
    TIMED_ALONE,
    accuracy,
    best_first,
    figure_of,
    panels,
    timing,
    whole,
)
from levbench.report.marks import OTHER_RUN_CAPTION, short_name, time_mark
from levbench.report.results import Results, Row
from levbench.tasks import search_unverified_report

_POINT_OF_SWEEP = re.compile(r"n(\d+)_e(\d+)_(?:curve|left_out)")
_PANEL_COLUMNS, _PANEL_INCHES, _LEGEND_INCHES = 3, 2.8, 0.8


def report(results: Results) -> list[Block]:
    """The data set's own reads, then each pool of the sweep, then the settings that were chosen."""
    if any(row.arrays("recall_curve") for row in results.rows if not row.cell.borrowed_from):
        return search_unverified_report.report(results)
    is_clustered = results.plan.data.pairing == "clusters"
    rows = best_first(results.rows, quality="top1" if is_clustered else "top10", cost="search_s")
    blocks: list[Block] = [_own_reads(results, rows, is_clustered)]
    if any(row.arrays("curve") for row in rows):
        blocks.append(_curves("Recall against speed", rows, {"the data set's own reads": ""}))
    for pool, prefixes in _sweep(rows).items():
        blocks.append(_curves(f"Recall against speed among {pool:,} references", rows, prefixes))
        blocks += _pool_tables(results, rows, pool, prefixes)
    return blocks + _settings(results, rows)


def _own_reads(results: Results, rows: list[Row], is_clustered: bool) -> Table:
    header = ["method", "top 1", "unverified", "top 5", "top 10", "build s", "reads/s", "total s"]
    shares = "top1", "top1_unverified", "top5", "top10"
    body = [
        [
            short_name(results, row),
            *(accuracy(row, rows, metric, digits=3) for metric in shares),
            *(timing(row, metric) for metric in ("setup_s", "queries_per_s", "search_s")),
            whole(row, "memory_mb"),
        ]
        for row in rows
    ]
    measured = next((row for row in rows if row.has("top1")), None)
    if measured is None:
        return Table("Search", [*header, "peak MB"], body)
    references, test_reads = whole(measured, "references"), whole(measured, "test_reads")
    meaning = (
        f"Top k is the share of sampled test reads whose reference is in the first k of "
        f"{references}, with ties counted against the row."
        if is_clustered
        else f"Top k is the share that is found of a test sequence's true k nearest among "
        f"{references}, with ties counted as right."
    )
    caption = (
        f"{meaning} Candidates are verified by exact distance, as many as validation reads prefer. "
        "Unverified is the top 1 of the first candidate alone. Building embeds and indexes the "
        f"references. The total is that plus all {test_reads} test reads, projected from the "
        "sample's pace. Peak memory is an outside program's own, or else that of the whole Python "
        f"process with its libraries and data. {TIMED_ALONE}"
    )
    return Table("Search", [*header, "peak MB"], body, caption)


def _sweep(rows: list[Row]) -> dict[int, dict[str, str]]:
    """For each size of pool, the prefix of each error rate's figures by that rate's heading."""
    matches = (_POINT_OF_SWEEP.fullmatch(name) for row in rows for name in row.settings)
    pools: dict[int, dict[str, str]] = {}
    for pool, percent in sorted({(int(each[1]), int(each[2])) for each in matches if each}):
        pools.setdefault(pool, {})[f"{percent}% errors"] = f"n{pool}_e{percent}_"
    return pools


def _pool_tables(
    results: Results, rows: list[Row], pool: int, prefixes: dict[str, str]
) -> list[Table]:
    def cells(row: Row, show: Callable[[str], str]) -> list[str]:
        return [
            "left out" if f"{prefix}left_out" in row.settings else show(prefix)
            for prefix in prefixes.values()
        ]

    def recalls(row: Row) -> list[str]:
        def show(prefix: str) -> str:
            if not row.has(f"{prefix}top1"):
                return figure_of(row, f"{prefix}top1")
            return f"{row.mean(f'{prefix}top1'):.3f} ({row.mean(f'{prefix}top1_unverified'):.2f})"

        return [short_name(results, row), *cells(row, show)]

    def costs(row: Row) -> list[str]:
        rates = cells(row, lambda prefix: timing(row, f"{prefix}queries_per_s"))
        built = timing(row, f"{noisiest}setup_s"), whole(row, f"{noisiest}memory_mb")
        return [short_name(results, row), *rates, *built]

    noisiest = list(prefixes.values())[-1]
    rows = best_first(rows, quality=f"{noisiest}top1", cost=f"{noisiest}setup_s")
    return [
        Table(
            f"Top 1 among {pool:,} references",
            ["method", *prefixes],
            [recalls(row) for row in rows],
            "The references are random, and the errors are independent. Each figure is at the "
            "setting that validation reads prefer, with the unverified top 1 in brackets.",
        ),
        Table(
            f"Reads a second among {pool:,} references",
            ["method", *prefixes, "build s", "peak MB"],
            [costs(row) for row in rows],
            "At the same settings, with embedding and verification counted. The build time and "
            "the memory are those at the highest error rate.",
        ),
    ]


def _curves(title: str, rows: list[Row], prefixes: dict[str, str]) -> Figure:
    def draw(figure: Any) -> None:
        lines = {}
        grid = panels(figure, len(prefixes), _PANEL_COLUMNS)
        for axes, (heading, prefix) in zip(grid, prefixes.items(), strict=True):
            for number, row in enumerate(rows):
                for points in row.arrays(f"{prefix}curve")[:1]:
                    *_, recall, rate = points.T
                    style = "o-" if row.is_method else "s--"
                    label = row.label + time_mark(row, "search_s")
                    [lines[label]] = axes.plot(recall, rate, style, color=f"C{number}", ms=4)
            axes.set(title=heading, xlabel="recall", ylabel="reads a second", yscale="log")
        if lines:
            figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=5)

    caption = (
        "Higher and further right is better. Each point is a setting and a number of verified "
        "candidates that no other beat on validation reads. It is scored on test reads, under the "
        "first seed. Tools have dashed lines."
    )
    if any(row.is_from_other_run("search_s") for row in rows):
        caption += f" {OTHER_RUN_CAPTION}"
    height = _PANEL_INCHES * np.ceil(len(prefixes) / _PANEL_COLUMNS) + _LEGEND_INCHES
    return Figure(title, draw, caption, height=float(height))


def _settings(results: Results, rows: list[Row]) -> list[Block]:
    """What validation chose at each point, or why the point was left out."""
    places = {"own reads": ""} | {
        f"{pool:,} at {heading}": prefix
        for pool, prefixes in _sweep(rows).items()
        for heading, prefix in prefixes.items()
    }
    body, notes = [], list[Block]()
    for row in rows:
        for place, prefix in places.items():
            if reason := row.settings.get(f"{prefix}left_out"):
                notes.append(Note(f"{row.label} is left out of {place}: {reason}."))
            elif settings := row.settings.get(f"{prefix}curve"):
                counts = (whole(row, prefix + name) for name in ("candidates", "queries"))
                body.append([short_name(results, row), place, settings.split("; ")[-1], *counts])
        if reasons := row.settings.get("indexes_left_out"):
            notes.append(Note(f"{row.label}: {reasons}"))
    header = ["method", "problem", "index or setting", "candidates", "test reads"]
    caption = "A slow row is scored on fewer reads. The settings are those of the first seed."
    tables = [Table("What validation chose", header, body, caption, labels=3)] if body else []
    return [*notes, *tables]
