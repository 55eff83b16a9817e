"""The figure of each learned method's loss as its training went on."""

from functools import partial
from math import ceil
from textwrap import fill
from typing import Any

from levbench.report.blocks import Figure
from levbench.report.formatting import panels
from levbench.report.plotting import distinct_rows, first_and_users
from levbench.report.results import Results, Row

_COLUMNS = 4
_MOST_PANELS = 8
_TITLE_LETTERS = 30  # on a line above one panel
_TICKS = 4


def training_curves(results: Results) -> list[Figure]:
    """One figure with a panel for each learned method, or nothing if no fit kept a curve."""
    learned = [row for row in distinct_rows(results) if row.arrays("training_curve")]
    rows = first_and_users(learned, _MOST_PANELS)
    if not rows:
        return []
    caption = (
        "The training loss of each learned method, with a line for each seed. A curve that is "
        "still falling at its end would gain from a larger budget. Each method has a loss of its "
        "own, so heights cannot be compared between panels."
    )
    if len(rows) < len(learned):
        caption += f" {len(rows)} of {len(learned)} are shown: the best, and any of your own."
    height = 0.6 + 2 * ceil(len(rows) / _COLUMNS)
    return [Figure("Training curves", partial(_draw, rows), caption, height)]


def _draw(rows: list[Row], figure: Any) -> None:
    for axes, row in zip(panels(figure, len(rows), _COLUMNS, share=False), rows, strict=True):
        for curve in row.arrays("training_curve"):
            sequences, loss = curve.T
            axes.plot(sequences / 1000, loss, color="C0", marker="." if len(loss) == 1 else "")
        axes.set_title(fill(row.label, _TITLE_LETTERS))
        axes.locator_params(nbins=_TICKS)
    figure.supxlabel("thousands of training sequences seen", fontsize="medium")
    figure.supylabel("training loss", fontsize="medium")
