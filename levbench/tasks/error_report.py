"""Each method's error: the main table, the leaderboard and their figures."""

from typing import Any

import numpy as np

from levbench.contracts.section import Section
from levbench.report.blocks import Block, Figure, Table
from levbench.report.formatting import amount, figure_of, whole
from levbench.report.intervals import interval, signed_errors, winner
from levbench.report.parts import rows_laid_out
from levbench.report.results import Results, Row

ORACLE = "class-median oracle"
_MOST_LINES = 14
_FEWEST_PAIRS = 30  # at one true distance, for a point on a curve
_CALIBRATED = (
    "Calibrated errors follow one monotone map for each method, fitted on validation pairs. Rows "
    "are ranked by calibrated AE_h, and * marks a winner whose paired 95% interval excludes the "
    "runner-up. The oracle is unranked: it is told only whether a pair is homologous."
)


class Errors(Section):
    """Native and calibrated errors, for each row that no other section shows in full."""

    name = "errors"

    def report(self, results: Results) -> list[Block]:
        laid_out = rows_laid_out(results)
        rows = [row for row in ranked(results) if row.label not in laid_out]
        if not rows:
            return []
        best, oracle = winner(results, ranked(results), "ae_h_cal"), results.plan.data.oracle
        body = [
            [
                results.name(row) + " *" * (row.cell.record == best),
                *(figure_of(row, metric) for metric in ("ae_g", "ae_h", "ae_g_cal", "ae_h_cal")),
                *_costs(results, row),
            ]
            for row in rows
        ]
        costs = ["bytes", *results.times.values()]
        header = ["method", "AE_g", "AE_h", "cal. AE_g", "cal. AE_h", *costs]
        told = f"{oracle['ae_g']:.2f}", f"{oracle['ae_h']:.2f}"
        body.append([ORACLE, "-", "-", *told, *"-" * len(costs)])
        caption = (
            "AE_g is the mean absolute error over all test pairs, and AE_h over the homologous ones. "
            f"Native errors are on a method's own estimate, where it has one. {_CALIBRATED}"
        )
        return [Table("Errors", header, body, caption)]


class Leaderboard(Section):
    """Calibrated errors with their intervals, from best to worst."""

    name = "leaderboard"

    def report(self, results: Results) -> list[Block]:
        rows, oracle = ranked(results), results.plan.data.oracle
        best = winner(results, rows, "ae_h_cal")

        def with_margin(row: Row, metric: str) -> str:
            if not row.has(metric):
                return figure_of(row, metric)
            found = interval(results, np.abs(signed_errors(results, row, metric)), metric)
            return f"{row.mean(metric):.3f} ± {found.margin:.3f}"

        body = [
            [
                results.name(row) + " *" * (row.cell.record == best),
                with_margin(row, "ae_h_cal"),
                with_margin(row, "ae_g_cal"),
                amount(100 * row.mean("relative_cal")),
                amount(row.mean("rmse_percent_cal")),
                *_costs(results, row),
            ]
            for row in rows
        ]
        rest = ["rel. %", "%RMSE", "bytes", *results.times.values()]
        header = ["method", "cal. AE_h", "cal. AE_g", *rest]
        body.append([ORACLE, f"{oracle['ae_h']:.3f}", f"{oracle['ae_g']:.3f}", *"-" * len(rest)])
        caption = (
            "Here ± is a 95% interval. AE_h is the mean absolute error over homologous pairs, and AE_g "
            "over all. Rel. is the mean error as a share of the true distance, and %RMSE the "
            f"root-mean-square error as a share of the read length. {_CALIBRATED}"
        )
        return [Table("Leaderboard", header, body, caption)]


class ByDistance(Section):
    """Error and bias at each true distance."""

    name = "by-distance"

    def report(self, results: Results) -> list[Block]:
        rows = _distinct(results)[:_MOST_LINES]
        near = results.distance[results.homologous]
        values, counts = np.unique(near, return_counts=True)
        shown = values[counts >= _FEWEST_PAIRS]

        def draw(figure: Any) -> None:
            size, bias = figure.subplots(1, 2)
            lines = [
                (r.label, signed_errors(results, r, "ae_h_cal"), {"marker": "."}) for r in rows
            ]
            told = results.plan.array("oracle") - results.distance
            lines.append((ORACLE, told[None], {"color": "black", "linestyle": ":"}))
            for label, off, style in lines:
                at = [off[:, results.homologous][:, near == d] for d in shown]
                size.plot(shown, [np.abs(each).mean() for each in at], label=label, **style)
                bias.plot(shown, [each.mean() for each in at], **style)
            size.set(xlabel="true distance", ylabel="mean absolute error (edits)")
            bias.set(xlabel="true distance", ylabel="mean estimate less truth (edits)")
            figure.legend(loc="outside lower center", ncols=3)

        caption = (
            f"Calibrated error and bias on homologous test pairs, for the best {len(rows)} methods, at "
            f"each distance that has {_FEWEST_PAIRS} pairs or more. Nearer to zero is better."
        )
        return [Figure("Error by true distance", draw, caption, 5)] if rows and len(shown) else []


class Frontier(Section):
    """Error against the speed of embedding."""

    name = "frontier"

    def report(self, results: Results) -> list[Block]:
        rows = [row for row in _distinct(results) if row.has("embed_per_s")]
        points = [(row.mean("embed_per_s"), row.mean("ae_h_cal")) for row in rows]
        # Rows come best first, so a row is on the frontier if it is faster than all before it.
        edge = [p for i, p in enumerate(points) if all(p[0] > other[0] for other in points[:i])]

        def draw(figure: Any) -> None:
            axes = figure.subplots()
            is_crowded = len(rows) > _MOST_LINES
            groups: dict[str, list[tuple[float, float]]] = {}
            for row, point in zip(rows, points, strict=True):
                label = _family(row) if is_crowded and "[" in row.label else row.label
                groups.setdefault(label, []).append(point)
            for i, (label, members) in enumerate(groups.items()):
                axes.plot(*zip(*members, strict=True), "osD^vP"[i % 6], label=label, markersize=7)
            speeds, misses = zip(*edge, strict=True)
            axes.plot(
                speeds, misses, color="grey", zorder=0, drawstyle="steps-pre", label="frontier"
            )
            axes.axhline(
                results.plan.data.oracle["ae_h"], color="black", linestyle=":", label=ORACLE
            )
            axes.set(
                xscale="log", xlabel="reads embedded a second", ylabel="calibrated AE_h (edits)"
            )
            axes.set_ylim(bottom=0)
            figure.legend(loc="outside right upper")

        caption = "Lower and further right is better. No method beats one on the frontier at both."
        return [Figure("Accuracy against throughput", draw, caption)] if rows else []


def _family(row: Row) -> str:
    """One legend entry for the rows of a grid that share their first parameter."""
    return ", ".join(map(str, [row.cell.name, *list(row.cell.params.values())[:1]]))


def _costs(results: Results, row: Row) -> list[str]:
    return [whole(row, "bytes_per_read"), *(amount(row.mean(time)) for time in results.times)]


def ranked(results: Results) -> list[Row]:
    """The methods from best to worst, less any that ended well under tasks that give no errors."""
    methods = [
        row
        for row in results.rows
        if row.is_method and (row.has("ae_h_cal") or row.failed or row.skipped or not row.outcomes)
    ]
    return sorted(methods, key=lambda row: np.nan_to_num(row.mean("ae_h_cal"), nan=np.inf))


def _distinct(results: Results) -> list[Row]:
    """The ranked rows that have figures, with a preset standing for the cell that it shares."""
    rows: dict[str, Row] = {}
    for row in ranked(results):
        if row.has("ae_h_cal"):
            rows.setdefault(row.cell.record, row)
    return list(rows.values())
