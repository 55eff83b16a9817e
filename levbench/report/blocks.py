"""What a report is made of. Every string here is plain text, which each format escapes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from levbench.report.results import Row


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    labels: int = 1  # leading columns of words: the rest are figures

    @property
    def align(self) -> list[str]:
        return ["left" if i < self.labels else "right" for i in range(len(self.header))]


@dataclass
class Figure:
    title: str
    draw: Callable[[Any], None]  # takes a matplotlib figure
    caption: str
    height: float = 4.2


@dataclass
class Note:
    text: str
    warning: bool = False


Block = Table | Figure | Note


def figure_of(row: Row, metric: str, digits: int = 2) -> str:
    """Mean ± sd over seeds, or why there is none."""
    if row.failed:
        return "failed"
    if not row.has(metric):
        return "-" if row.outcomes else "not run"
    values = row.values(metric)
    spread = f" ± {values.std(ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"


def whole(row: Row, metric: str) -> str:
    return f"{row.mean(metric):,.0f}" if row.has(metric) else "-"


def amount(value: float) -> str:
    """Three significant digits, which is all that a timing is good for."""
    if np.isnan(value):
        return "-"
    rounded = float(f"{value:.3g}")
    if rounded >= 1e6:
        return f"{rounded / 1e6:g}M"
    return f"{rounded:,.0f}" if rounded >= 100 else f"{value:.{1 if value >= 10 else 2}f}"


def panels(figure: Any, count: int, columns: int, share: bool = True) -> list[Any]:
    """Axes in rows of `columns`, with the same vertical scale if they `share`."""
    columns = min(columns, count)
    grid = list(figure.subplots(-(-count // columns), columns, sharey=share, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]
