"""Each method's error: the main table, the leaderboard and their figures."""

from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from levbench.contracts.section import Section
from levbench.report.blocks import Block, Figure, Table
from levbench.report.formatting import amount, figure_of, whole
from levbench.report.intervals import error_interval, signed_errors, winner
from levbench.report.parts import rows_laid_out
from levbench.report.results import Results, Row

ORACLE = "class-median oracle"
_RANKED_BY = "ae_h_cal"
_MOST_LINES = 14  # that a reader can tell apart in one figure
_MARKERS = "osD^vP"
_ORACLE_STYLE = {"color": "black", "linestyle": ":"}
_FEWEST_PAIRS = 30  # at one true distance, for a point on a curve
_CALIBRATION_CAPTION = (
    "Calibrated errors follow one monotone map for each method, fitted on validation pairs. Rows "
    "are ranked by calibrated AE_h, and * marks a winner whose paired 95% interval excludes the "
    "runner-up. The oracle is unranked: it is told only whether a pair is homologous."
)


class Errors(Section):
    """Native and calibrated errors, for each row that no other section shows in full."""

    name = "errors"

    def report(self, results: Results) -> list[Block]:
        """One table that ends with the oracle, or nothing if no row is left to show."""
        laid_out = rows_laid_out(results)
        rows = [row for row in ranked(results) if row.label not in laid_out]
        if not rows:
            return []
        best = winner(results, ranked(results), _RANKED_BY)
        body = [
            [
                _starred_name(results, row, best),
                *(figure_of(row, metric) for metric in ("ae_g", "ae_h", "ae_g_cal", "ae_h_cal")),
                *_costs(results, row),
            ]
            for row in rows
        ]
        header = ["method", "AE_g", "AE_h", "cal. AE_g", "cal. AE_h", *_cost_headings(results)]
        oracle = results.plan.data.oracle
        body.append(
            _padded([ORACLE, "-", "-", f"{oracle['ae_g']:.2f}", f"{oracle['ae_h']:.2f}"], header)
        )
        caption = (
            "AE_g is the mean absolute error over all test pairs, and AE_h over the homologous "
            "ones. Native errors are on a method's own estimate, where it has one. "
            f"{_CALIBRATION_CAPTION}"
        )
        return [Table("Errors", header, body, caption)]


class Leaderboard(Section):
    """Calibrated errors with their intervals, from best to worst."""

    name = "leaderboard"

    def report(self, results: Results) -> list[Block]:
        """One table, with a row for each method and a last one for the oracle."""
        rows = ranked(results)
        best = winner(results, rows, _RANKED_BY)
        body = [
            [
                _starred_name(results, row, best),
                error_with_margin(results, row, "ae_h_cal"),
                error_with_margin(results, row, "ae_g_cal"),
                amount(100 * row.mean("relative_cal")),
                amount(row.mean("rmse_percent_cal")),
                *_costs(results, row),
            ]
            for row in rows
        ]
        header = ["method", "cal. AE_h", "cal. AE_g", "rel. %", "%RMSE", *_cost_headings(results)]
        oracle = results.plan.data.oracle
        body.append(_padded([ORACLE, f"{oracle['ae_h']:.3f}", f"{oracle['ae_g']:.3f}"], header))
        caption = (
            "Here ± is a 95% interval. AE_h is the mean absolute error over homologous pairs, and "
            "AE_g over all. Rel. is the mean error as a share of the true distance, and %RMSE the "
            f"root-mean-square error as a share of the read length. {_CALIBRATION_CAPTION}"
        )
        return [Table("Leaderboard", header, body, caption)]


class ByDistance(Section):
    """Error and bias at each true distance."""

    name = "by-distance"

    def report(self, results: Results) -> list[Block]:
        """One figure of the best methods, or nothing if no distance has enough pairs."""
        rows = _distinct(results)[:_MOST_LINES]
        distances, counts = np.unique(results.distance[results.homologous], return_counts=True)
        distances = distances[counts >= _FEWEST_PAIRS]
        if not rows or not len(distances):
            return []
        caption = (
            f"Calibrated error and bias on homologous test pairs, for the best {len(rows)} "
            f"methods, at each distance that has {_FEWEST_PAIRS} pairs or more. Nearer to zero is "
            "better."
        )
        draw = partial(_draw_by_distance, results, rows, distances)
        return [Figure("Error by true distance", draw, caption, height=5)]


class Frontier(Section):
    """Error against the speed of embedding."""

    name = "frontier"

    def report(self, results: Results) -> list[Block]:
        """One figure, or nothing if no method's embedding was timed."""
        rows = [row for row in _distinct(results) if row.has("embed_per_s")]
        if not rows:
            return []
        caption = "Lower and further right is better. No method beats one on the frontier at both."
        draw = partial(_draw_frontier, results, rows)
        return [Figure("Accuracy against throughput", draw, caption)]


def ranked(results: Results) -> list[Row]:
    """The methods from best to worst calibrated AE_h, and then those that lack a figure.

    A method that ended well under tasks that give no errors is left out.
    """
    methods = [
        row
        for row in results.rows
        if row.is_method and (row.has(_RANKED_BY) or row.failed or row.skipped or not row.outcomes)
    ]
    return sorted(methods, key=lambda row: np.nan_to_num(row.mean(_RANKED_BY), nan=np.inf))


def error_with_margin(results: Results, row: Row, metric: str) -> str:
    """A mean absolute error ± the margin of its 95% interval, or why the row has none."""
    if not row.has(metric):
        return figure_of(row, metric)
    return f"{row.mean(metric):.3f} ± {error_interval(results, row, metric).margin:.3f}"


def _distinct(results: Results) -> list[Row]:
    """The ranked rows that have figures, with a preset standing for the cell that it shares."""
    rows: dict[str, Row] = {}
    for row in ranked(results):
        if row.has(_RANKED_BY):
            rows.setdefault(row.cell.record, row)
    return list(rows.values())


def _starred_name(results: Results, row: Row, best: str | None) -> str:
    return results.name(row) + (" *" if row.cell.record == best else "")


def _cost_headings(results: Results) -> list[str]:
    return ["bytes", *results.times.values()]


def _costs(results: Results, row: Row) -> list[str]:
    return [whole(row, "bytes_per_read"), *(amount(row.mean(time)) for time in results.times)]


def _padded(cells: list[str], header: list[str]) -> list[str]:
    return cells + ["-"] * (len(header) - len(cells))


def _draw_by_distance(
    results: Results, rows: list[Row], distances: np.ndarray, figure: Any
) -> None:
    error_axes, bias_axes = figure.subplots(1, 2)
    curves = [(row.label, signed_errors(results, row, _RANKED_BY), {"marker": "."}) for row in rows]
    oracle_errors = results.plan.array("oracle") - results.distance
    curves.append((ORACLE, oracle_errors[np.newaxis], _ORACLE_STYLE))  # as if from one seed
    for label, errors, style in curves:
        groups = [errors[:, results.homologous & (results.distance == d)] for d in distances]
        error_axes.plot(distances, [np.abs(each).mean() for each in groups], label=label, **style)
        bias_axes.plot(distances, [each.mean() for each in groups], **style)
    error_axes.set(xlabel="true distance", ylabel="mean absolute error (edits)")
    bias_axes.set(xlabel="true distance", ylabel="mean estimate less truth (edits)")
    figure.legend(loc="outside lower center", ncols=3)


class _Point(NamedTuple):
    speed: float
    error: float


def _draw_frontier(results: Results, rows: list[Row], figure: Any) -> None:
    axes = figure.subplots()
    points = [_Point(row.mean("embed_per_s"), row.mean(_RANKED_BY)) for row in rows]
    is_crowded = len(rows) > _MOST_LINES
    groups: dict[str, list[_Point]] = {}
    for row, point in zip(rows, points, strict=True):
        label = _family(row) if is_crowded and "[" in row.label else row.label
        groups.setdefault(label, []).append(point)
    for (label, members), marker in zip(groups.items(), cycle(_MARKERS)):
        speeds, errors = zip(*members, strict=True)
        axes.plot(speeds, errors, marker, label=label, markersize=7)

    speeds, errors = zip(*_pareto_frontier(points), strict=True)
    axes.plot(speeds, errors, color="grey", zorder=0, drawstyle="steps-pre", label="frontier")
    axes.axhline(results.plan.data.oracle["ae_h"], label=ORACLE, **_ORACLE_STYLE)
    axes.set(xscale="log", xlabel="reads embedded a second", ylabel="calibrated AE_h (edits)")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")


def _pareto_frontier(points: list[_Point]) -> list[_Point]:
    """Of points in order of rising error, each that is faster than all before it."""
    frontier: list[_Point] = []
    for point in points:
        if not frontier or point.speed > frontier[-1].speed:
            frontier.append(point)
    return frontier


def _family(row: Row) -> str:
    """One legend entry for the rows of a grid that share their first parameter."""
    first_parameter = list(row.cell.params.values())[:1]
    return ", ".join(map(str, [row.cell.name, *first_parameter]))
