"""How the methods stand by their error: their order, the winner, and the cells that show them."""

import numpy as np

from levbench.report.blocks import Bold
from levbench.report.formatting import figure_of
from levbench.report.intervals import error_interval, has_estimates, has_graded_pairs, winner
from levbench.report.marks import time_mark
from levbench.report.ranking import RANKED_BY, not_chosen, speedup
from levbench.report.results import Results, Row

NEAR_ERROR = "ae_h_cal"  # every folder has it, so it orders those that lack graded pairs


def main_error(results: Results) -> str:
    """The metric by which these results are ordered."""
    return RANKED_BY if has_graded_pairs(results) else NEAR_ERROR


def by_error(results: Results) -> list[Row]:
    """The methods from the least error to the most, and then those that lack a figure.

    A method that ended well under tasks that give no errors is left out.
    """
    methods = [
        row
        for row in results.rows
        if row.is_method and (row.has(NEAR_ERROR) or row.failed or row.skipped or not row.outcomes)
    ]
    metrics = main_error(results), NEAR_ERROR
    return sorted(
        methods, key=lambda row: np.nan_to_num([row.mean(m) for m in metrics], nan=np.inf).tolist()
    )


def ranked(results: Results) -> list[Row]:
    """As `by_error`, but with the methods that have a rank before those that have none."""
    return sorted(by_error(results), key=lambda row: row.label not in results.ranks)


def exact_rows(results: Results) -> list[Row]:
    """The rows of tools that stand for exact distance, which have a rate and no error."""
    return [row for row in results.rows if not row.is_method and row.mean(RANKED_BY) == 0]


def ranked_winner(results: Results) -> Row | None:
    """The best of the methods that have a rank, if it is clearly the best."""
    rows = by_error(results)
    if has_graded_pairs(results):
        rows = [row for row in rows if row.label in results.ranks]
    return _winner_among(results, rows)


def validated_winner(results: Results) -> Row | None:
    """The best of the settings that validation chose, however slow, if it is clearly the best."""
    passed_over = not_chosen(results.rows)
    return _winner_among(results, [r for r in by_error(results) if r.label not in passed_over])


def starred(text: str, row: Row, best: Row | None) -> str:
    """The text of a row's cell, which is bold and has a star if the row is the winner."""
    return Bold(f"{text} *") if row is best else text


def error_with_margin(results: Results, row: Row, metric: str) -> str:
    """An error ± the margin of its 95% interval, or why the row has none.

    `rel_all` is shown as a percentage. A row with no estimates of the plan's pairs has no margin.
    """
    if not row.has(metric):
        return figure_of(row, metric)
    scale, digits = (100, 2) if metric == RANKED_BY else (1, 3)
    text = f"{scale * row.mean(metric):.{digits}f}"
    if row.is_method and has_estimates(row, metric):
        text += f" ± {scale * error_interval(results, row, metric).margin:.{digits}f}"
    return text


def speedup_of(row: Row) -> str:
    """How many times as fast as exact distance a row compares pairs."""
    if not row.is_method:
        return "1.0" if row.has("pairs_per_s") else "-"
    if np.isnan(speedup(row)):
        return "-"
    # Rounded down, so that a method just too slow for a rank does not appear to be fast enough.
    return f"{np.floor(10 * speedup(row)) / 10:.1f}{time_mark(row, 'pairs_per_s')}"


def _winner_among(results: Results, rows: list[Row]) -> Row | None:
    record = winner(results, rows, main_error(results))
    return next((row for row in rows if row.cell.record == record), None)
