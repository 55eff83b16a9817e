"""The figure of error and bias against the true distance."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np

from levbench.protocol import KIND_NAMES
from levbench.report import terms
from levbench.report.blocks import Block, Figure
from levbench.report.intervals import has_estimates, has_graded_pairs, signed_errors, true_distances
from levbench.report.plotting import add_legend, distinct_rows, first_and_users, look
from levbench.report.results import Results, Row
from levbench.report.standing import main_error
from levbench.tasks.leaderboard_report import ORACLE

_FEWEST_PAIRS = 30  # for a point on a curve
_MOST_POINTS = 24  # on a curve over the whole range
_LEGEND_COLUMNS = 4
_LONG_LABEL = 28  # letters, beyond which only half as many columns fit
_TICKS = 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000


def error_by_distance(results: Results) -> list[Block]:
    """One figure of the best methods and the user's, or nothing if there are too few pairs."""
    metric = main_error(results)
    scored = [row for row in distinct_rows(results) if has_estimates(row, metric)]
    rows, groups = first_and_users(scored), _groups_of_pairs(results)
    if not rows or not groups:
        return []
    if has_graded_pairs(results):
        pairs, defined = "test pairs of all three kinds", [terms.GRADED]
    else:
        pairs, defined = f"{KIND_NAMES[results.plan.data.pairing][0]} test pairs", [terms.ORACLE]
    caption = (
        f"The error and the bias of the calibrated estimate, on {pairs}. Each point stands for at "
        f"least {_FEWEST_PAIRS} pairs of about that distance. Nearer to zero is better."
    )
    if len(rows) < len(scored):
        caption += f" {len(rows)} of {len(scored)} rows are shown: the best, and any of your own."
    is_long = any(len(row.label) > _LONG_LABEL for row in rows)
    columns = _LEGEND_COLUMNS // 2 if is_long else _LEGEND_COLUMNS
    height = 4 + 0.2 * ceil(len(rows) / columns)
    draw = partial(_draw, results, rows, groups, columns)
    return [Figure("Error by true distance", draw, caption, height, [terms.CALIBRATED, *defined])]


def _groups_of_pairs(results: Results) -> list[np.ndarray]:
    """The positions of the pairs behind each point."""
    truth = true_distances(results, main_error(results))
    if has_graded_pairs(results):
        # Graded pairs thin out as the distance grows, so each group is wider than the last.
        edges = np.unique(np.geomspace(1, int(truth.max()) + 1, _MOST_POINTS).round())
        group = np.digitize(truth, edges)
        masks = [group == each for each in np.unique(group)]
    else:
        masks = [results.homologous & (truth == distance) for distance in np.unique(truth)]
    return [np.flatnonzero(mask) for mask in masks if mask.sum() >= _FEWEST_PAIRS]


def _draw(
    results: Results, rows: list[Row], groups: list[np.ndarray], columns: int, figure: Any
) -> None:
    metric = main_error(results)
    truth = true_distances(results, metric)
    distances = [truth[group].mean() for group in groups]
    error_axes, bias_axes = figure.subplots(1, 2)

    def plot(label: str, errors: np.ndarray, **style: Any) -> Any:
        bias_axes.plot(distances, [errors[:, group].mean() for group in groups], **style)
        sizes = [np.abs(errors[:, group]).mean() for group in groups]
        return error_axes.plot(distances, sizes, label=label, **style)[0]

    lines = []
    for position, row in enumerate(rows):
        weight = {"linewidth": 2.4, "zorder": 3} if row.cell.is_users else {"linewidth": 1.1}
        errors = signed_errors(results, row, metric)
        lines.append(plot(row.label, errors, markersize=3.5, **look(position), **weight))
    if has_graded_pairs(results):
        ticks = [tick for tick in _TICKS if tick <= truth.max()]
        for axes in error_axes, bias_axes:
            axes.set_xscale("log")
            axes.set_xticks(ticks, list(map(str, ticks)))
            axes.minorticks_off()
    else:
        oracle_errors = results.plan.array("oracle").astype(float) - truth
        lines.append(plot(ORACLE, oracle_errors[np.newaxis], color="black", linestyle=":"))
    error_axes.set(xlabel="true distance (edits)", ylabel="mean absolute error (edits)")
    bias_axes.set(xlabel="true distance (edits)", ylabel="mean estimate less truth (edits)")
    add_legend(figure, lines, loc="outside lower center", ncols=columns)
