"""The figures of error against cost, with the frontier of methods that none beats at both."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from levbench.protocol import LEAST_SPEEDUP
from levbench.report import terms
from levbench.report.blocks import Block, Figure
from levbench.report.formatting import amount
from levbench.report.intervals import has_graded_pairs
from levbench.report.marks import OTHER_RUN, OTHER_RUN_CAPTION, time_mark
from levbench.report.plotting import MOST_LINES, add_legend, distinct_rows, look
from levbench.report.ranking import RANKED_BY, speedup
from levbench.report.results import Results, Row
from levbench.report.standing import exact_rows, main_error
from levbench.tasks.leaderboard_report import ORACLE

_FRONTIER = "The grey line is the frontier: no method beats one on it at both."
_HOLLOW = "A hollow marker is a method with no rank."
_LEGEND_LINE_INCHES = 0.2
_OTHER_LEGEND_LINES = 4
_LEAST_HEIGHT = 4.2


class _Cost(NamedTuple):
    """What runs along a figure's horizontal axis."""

    metric: str
    label: str
    more_is_better: bool


_PAIRS = _Cost("pairs_per_s", "pairs compared a second", True)
_READS = _Cost("embed_per_s", "reads embedded a second", True)
_BYTES = _Cost("bytes_per_read", "bytes stored for each read", False)


def frontiers(results: Results) -> list[Block]:
    """Error against the rate of comparing, or else of embedding, and then against bytes."""
    rows = [row for row in distinct_rows(results) if row.has(main_error(results))]
    figures: list[Block] = []
    if has_graded_pairs(results) and any(row.has(_PAIRS.metric) for row in rows):
        caption = (
            "Each method's error against the number of pairs that it compares a second. Lower and "
            "further right is better. Exact distance has no error, so a method is worth using only "
            f"if it is faster: the shaded region is less than {LEAST_SPEEDUP} times as fast. "
            "Each point is placed by its speed-up over exact distance, timed beside it."
        )
        figures.append(_figure(results, rows, "Error against speed", _PAIRS, caption))
    elif any(row.has(_READS.metric) for row in rows):
        caption = "Lower and further right is better."
        figures.append(_figure(results, rows, "Error against embedding speed", _READS, caption))
    if sum(row.has(_BYTES.metric) for row in rows) > 1:
        caption = "Each method's error against its size. Lower and further left is better."
        figures.append(_figure(results, rows, "Error against size", _BYTES, caption))
    return figures


def _figure(results: Results, rows: list[Row], title: str, cost: _Cost, caption: str) -> Figure:
    series = _series([row for row in rows if row.has(cost.metric)], cost)
    sentences = [caption, _FRONTIER]
    if results.ranks:
        sentences.append(_HOLLOW)
    if any(label.endswith(OTHER_RUN) for label in series):
        sentences.append(OTHER_RUN_CAPTION)
    if has_graded_pairs(results):
        defined = terms.of_rel_all(results) + ([terms.RANK] if results.ranks else [])
    else:
        defined = [*terms.of_absolute_errors(results), terms.CALIBRATED, terms.ORACLE]
    height = max(_LEAST_HEIGHT, _LEGEND_LINE_INCHES * (len(series) + _OTHER_LEGEND_LINES))
    return Figure(
        title, partial(_draw, results, series, cost), " ".join(sentences), height, defined
    )


def _series(rows: list[Row], cost: _Cost) -> dict[str, list[Row]]:
    """The rows by their entry in the legend. In a crowd, a grid that is not the user's shares."""
    series: dict[str, list[Row]] = {}
    for row in rows:
        label = row.label
        if len(rows) > MOST_LINES and "[" in label and not row.cell.is_users:
            first_parameter = list(row.cell.params.values())[:1]
            label = ", ".join(map(str, [row.cell.name, *first_parameter]))
        mark = "" if cost is _BYTES else time_mark(row, cost.metric)
        series.setdefault(label + mark, []).append(row)
    return series


def _draw(results: Results, series: dict[str, list[Row]], cost: _Cost, figure: Any) -> None:
    axes = figure.subplots()
    point = partial(_point, results, cost)
    lines = []
    for position, (label, rows) in enumerate(series.items()):
        is_hollow = results.ranks and not any(row.label in results.ranks for row in rows)
        style = look(position) | {"linestyle": "", "label": label, "markeredgewidth": 1.5}
        style |= {"markersize": 11, "zorder": 3} if rows[0].cell.is_users else {"markersize": 7}
        costs, errors = zip(*map(point, rows), strict=True)
        lines += axes.plot(costs, errors, fillstyle="none" if is_hollow else "full", **style)

    points = [point(row) for rows in series.values() for row in rows]
    costs, errors = zip(*_frontier(points, cost), strict=True)
    lines += axes.plot(costs, errors, "0.6", zorder=1, drawstyle="steps-pre", label="frontier")
    if has_graded_pairs(results):
        lines += _mark_exact(axes, results, cost)
        axes.set_ylabel("relative error, rel_all (%)")
    else:
        oracle = results.plan.data.oracle["ae_h"]
        lines.append(axes.axhline(oracle, label=ORACLE, color="black", linestyle=":"))
        axes.set_ylabel("calibrated AE_h (edits)")
    axes.set(xlabel=cost.label, ylim=(0, 1.08 * axes.get_ylim()[1]))
    _logarithmic_costs(axes)
    if cost is _PAIRS and (rate := _exact_cost(results, cost)):
        limits = axes.get_xlim()
        axes.axvspan(limits[0], LEAST_SPEEDUP * rate, color="0.94", zorder=0)
        axes.set_xlim(limits)
    add_legend(figure, lines, loc="outside right upper")


def _point(results: Results, cost: _Cost, row: Row) -> tuple[float, float]:
    """A row's cost and its error."""
    metric, value = main_error(results), row.mean(cost.metric)
    if cost is _PAIRS and speedup(row) > 0:
        # The speed-up decides the rank. Its own rate could fall on the wrong side of the line.
        value = speedup(row) * _exact_cost(results, cost) or value
    return value, row.mean(metric) * (100 if metric == RANKED_BY else 1)


def _exact_cost(results: Results, cost: _Cost) -> float:
    """What exact distance costs, or 0 if that is not known."""
    values = [row.mean(cost.metric) for row in exact_rows(results) if row.has(cost.metric)]
    if not values and cost is _PAIRS:
        timed = [row for row in results.rows if row.has("exact_pairs_per_s")]
        own = [row for row in timed if not row.is_from_other_run("exact_pairs_per_s")]
        values = [row.mean("exact_pairs_per_s") for row in own or timed]
    return float(np.median(values)) if values else 0


def _mark_exact(axes: Any, results: Results, cost: _Cost) -> list[Any]:
    if not (exact := _exact_cost(results, cost)):
        return []
    lines = axes.plot(exact, 0, "k*", markersize=13, clip_on=False, label="exact distance")
    if cost is _PAIRS:
        label = f"{LEAST_SPEEDUP}× as fast as exact"
        lines.append(axes.axvline(LEAST_SPEEDUP * exact, color="k", linestyle="--", label=label))
    return lines


def _logarithmic_costs(axes: Any) -> None:
    """A logarithmic axis with plain numbers, which are also far quicker to set than powers."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    steps = (1,) if high / low > 1000 else (1, 2, 5)
    ticks = [step * 10**power for power in powers for step in steps]
    ticks = [tick for tick in ticks if low <= tick <= high]
    if len(ticks) < 2:  # the costs are all much alike
        ticks = [low, high]
    axes.set_xticks(ticks, [amount(tick) if tick >= 1000 else f"{tick:.3g}" for tick in ticks])
    axes.minorticks_off()


def _frontier(points: list[tuple[float, float]], cost: _Cost) -> list[tuple[float, float]]:
    """In order of rising error, each point that is cheaper than all before it."""
    sign = 1 if cost.more_is_better else -1
    frontier: list[tuple[float, float]] = []
    for value, error in sorted(points, key=lambda point: point[1]):
        if not frontier or sign * value > sign * frontier[-1][0]:
            frontier.append((value, error))
    return frontier
