"""Pieces that many sections share: numbers as text, the order of rows, and grids of axes."""

from collections import defaultdict
from math import ceil
from typing import Any

import numpy as np

from levbench.report.blocks import Bold, Note, Table
from levbench.report.marks import name_of_row, time_mark
from levbench.report.results import Results, Row

TIMED_ALONE = "Each row is timed on one thread with nothing else running."


def figure_of(row: Row, metric: str, digits: int = 2) -> str:
    """Mean ± sd over seeds, or why there is none."""
    if row.failed:
        return "failed"
    if not row.has(metric):
        return "skipped" if row.skipped else "-" if row.outcomes else "not run"
    values = row.values(metric)
    spread = f" ± {values.std(ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"


def whole(row: Row, metric: str) -> str:
    """The mean over seeds as a whole number."""
    return f"{row.mean(metric):,.0f}" if row.has(metric) else "-"


def amount(value: float) -> str:
    """Three significant digits, which is all that a timing is good for."""
    if np.isnan(value):
        return "-"
    rounded = float(f"{value:.3g}")
    if rounded >= 1e6:
        return f"{rounded / 1e6:g}M"
    return f"{rounded:,.0f}" if rounded >= 100 else f"{value:.{1 if value >= 10 else 2}f}"


def percent(row: Row, metric: str) -> str:
    """The mean over seeds of a share, as a percentage with no sign."""
    return f"{100 * row.mean(metric):.1f}" if row.has(metric) else "-"


def mean_of(row: Row, metric: str, digits: int = 2) -> str:
    """The mean over seeds alone, for a table that has no room for its spread."""
    return f"{row.mean(metric):.{digits}f}" if row.has(metric) else "-"


def timing(row: Row, metric: str) -> str:
    """A time or a rate, with a mark if it was taken in another run."""
    return amount(row.mean(metric)) + time_mark(row, metric)


def accuracy(row: Row, rivals: list[Row], metric: str, digits: int) -> str:
    """As `figure_of`, and bold if it is the highest of some figures that are not all alike."""
    means = {round(each.mean(metric), digits) for each in rivals if each.has(metric)}
    is_highest = len(means) > 1 and round(row.mean(metric), digits) == max(means)
    return (Bold if is_highest else str)(figure_of(row, metric, digits))


def metrics_table(task: str, results: Results) -> Table:
    """Every metric of one task, for a task that lays out nothing of its own."""
    records = [each.records[task] for each in results.outcomes if task in each.records]
    metrics = list(dict.fromkeys(name for record in records for name in record.metrics))

    def shown(row: Row, metric: str) -> str:
        if not row.has(metric):
            return figure_of(row, metric)
        return f"{row.mean(metric):.4g}{time_mark(row, metric)}"

    body = [
        [name_of_row(results, row), *(shown(row, each) for each in metrics)] for row in results.rows
    ]
    return Table(task, ["method", *metrics], body, "Each figure is the mean over the seeds.")


def best_first(rows: list[Row], *, quality: str, cost: str) -> list[Row]:
    """By falling quality, then by rising cost. Rows with no figures come last."""
    return sorted(
        rows, key=lambda r: np.nan_to_num([-r.mean(quality), r.mean(cost)], nan=1).tolist()
    )


def indexes_used(rows: list[Row]) -> list[Note]:
    """A note that says which index served each row, where the records name one."""
    labels = defaultdict(list)
    for row in rows:
        for index in row.indexes:
            labels[index].append(row.label)
    uses = "; ".join(f"{index} for {', '.join(each)}" for index, each in sorted(labels.items()))
    return [Note(f"Indexes: {uses}.")] if labels else []


def panels(figure: Any, count: int, columns: int, share: bool = True) -> list[Any]:
    """Axes in rows of `columns`, with the same vertical scale if they `share`."""
    columns = min(columns, count)
    grid = list(figure.subplots(ceil(count / columns), columns, sharey=share, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def printable(text: str) -> str:
    """The text on one line, with a space in place of each control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with a blank line between each two."""
    return "\n\n".join(part for part in parts if part)
