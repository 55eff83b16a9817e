"""The tables of the leaderboard."""

from collections.abc import Callable
from functools import partial

from levbench.protocol import BANDS
from levbench.report import standing, terms
from levbench.report.blocks import Block, Bold, Table
from levbench.report.formatting import amount, mean_of, percent, timing, whole
from levbench.report.intervals import has_graded_pairs
from levbench.report.marks import short_name
from levbench.report.ranking import RANKED_BY, not_chosen, reasons_for_no_rank
from levbench.report.results import Results, Row

ORACLE = "class-median oracle"

_Columns = dict[str, Callable[[Row], str]]  # for each heading, the function that gives a cell


def leaderboard(results: Results) -> list[Block]:
    """The ranking and the two tables beside it, or one table if there are no graded pairs."""
    if not has_graded_pairs(results):
        return [_without_graded_pairs(results)]
    groups = _groups(results)
    methods = [row for rows in groups.values() for row in rows if row.is_method]
    return [_ranking(results, groups), _bands(results, methods), _further(results, methods)]


def _groups(results: Results) -> dict[str, list[Row]]:
    """The rows in order, by the line that stands above them. The ranked rows have none."""
    reasons = reasons_for_no_rank(results.rows)
    groups = {"": [], "The answer itself": standing.exact_rows(results)}
    for row in standing.ranked(results):
        reason = reasons.get(row.label)
        groups.setdefault(f"No rank: {reason}" if reason else "", []).append(row)
    return {line: rows for line, rows in groups.items() if rows}


def _ranking(results: Results, groups: dict[str, list[Row]]) -> Table:
    rows: list[Row] = []
    dividers = {}
    for line, members in groups.items():
        if line:
            dividers[len(rows)] = line
        rows += members
    best = standing.ranked_winner(results)

    def error(row: Row) -> str:
        text = standing.error_with_margin(results, row, RANKED_BY)
        return Bold(text) if row is best else text

    columns: _Columns = {
        "method": lambda row: standing.starred(short_name(results, row), row, best)
    }
    caption = "Every error here is calibrated, and ± gives the margin of a 95% interval."
    defined = [*terms.of_rel_all(results), terms.RANK, terms.STAR]
    if parameters := list(dict.fromkeys(name for row in rows for name in row.chosen)):
        columns["chosen"] = partial(_chosen, with_names=len(parameters) > 1)
        caption += f" Chosen is what validation pairs preferred for {' and '.join(parameters)}."
    labels = len(columns)
    columns |= {"rank": lambda row: str(results.ranks.get(row.label, "-")), "rel_all %": error}
    if not_chosen(results.rows):
        columns["val. %"] = partial(percent, metric=f"val_{RANKED_BY}")
        defined.append(terms.VALIDATION)
    columns |= {
        "AE_graded": partial(mean_of, metric="ae_graded"),
        "AE_h": partial(mean_of, metric="ae_h_cal"),
        "AE_g": partial(mean_of, metric="ae_g_cal"),
        "pairs/s": partial(timing, metric="pairs_per_s"),
        "speed-up": standing.speedup_of,
        "bytes": partial(whole, metric="bytes_per_read"),
    }
    defined += [terms.AE_GRADED, *terms.of_absolute_errors(results), terms.SPEED, terms.BYTES]
    body = _body(rows, columns)
    return Table("Leaderboard", [*columns], body, caption, labels, dividers=dividers, terms=defined)


def _chosen(row: Row, with_names: bool) -> str:
    return " ".join(f"{k}={v}" if with_names else str(v) for k, v in row.chosen.items())


def _bands(results: Results, rows: list[Row]) -> Table:
    bands = [band for band in BANDS if any(row.has(band.metric) for row in rows)]
    columns: _Columns = {"method": partial(short_name, results)}
    columns |= {band.label: partial(mean_of, metric=band.metric) for band in bands}
    columns["gross misses %"] = partial(percent, metric="gross_misses")
    return Table(
        "Error by band of true distance",
        [*columns],
        _body(rows, columns),
        "The mean absolute error of the calibrated estimate, in edits, over all the test pairs "
        "whose true distance lies in each band.",
        groups=[("", 1), ("true distance", len(bands)), ("", 1)] if bands else [],
        terms=[terms.GROSS_MISS],
    )


def _further(results: Results, rows: list[Row]) -> Table:
    columns: _Columns = {
        "method": partial(short_name, results),
        "native %RMSE": partial(mean_of, metric="rmse_percent"),
        "cal. %RMSE": partial(mean_of, metric="rmse_percent_cal"),
        "Spearman": partial(mean_of, metric="spearman", digits=3),
        **_times(results),
    }
    defined = [*terms.of_rmse(results), terms.NATIVE, terms.SPEARMAN, *terms.of_times(results)]
    return Table("Further measures", [*columns], _body(rows, columns), terms=defined)


def _without_graded_pairs(results: Results) -> Table:
    best = standing.ranked_winner(results)
    columns: _Columns = {
        "method": lambda row: standing.starred(short_name(results, row), row, best),
        "cal. AE_h": partial(standing.error_with_margin, results, metric="ae_h_cal"),
        "cal. AE_g": partial(standing.error_with_margin, results, metric="ae_g_cal"),
        "rel. %": lambda row: amount(100 * row.mean("relative_cal")),
        "%RMSE": lambda row: amount(row.mean("rmse_percent_cal")),
        "bytes": partial(whole, metric="bytes_per_read"),
        **_times(results),
    }
    oracle = [ORACLE, *(f"{results.plan.data.oracle[name]:.3f}" for name in ("ae_h", "ae_g"))]
    body = [
        *_body(standing.ranked(results), columns),
        oracle + ["-"] * (len(columns) - len(oracle)),
    ]
    caption = (
        "Rows are in order of calibrated AE_h, and ± gives the margin of a 95% interval. Rel. is "
        "the mean error as a percentage of the true distance."
    )
    defined = [*terms.of_absolute_errors(results), terms.CALIBRATED, *terms.of_rmse(results)]
    defined += [terms.BYTES, *terms.of_times(results), terms.STAR, terms.ORACLE]
    return Table("Leaderboard", [*columns], body, caption, terms=defined)


def _times(results: Results) -> _Columns:
    return {heading: partial(timing, metric=metric) for metric, heading in results.times.items()}


def _body(rows: list[Row], columns: _Columns) -> list[list[str]]:
    return [[cell(row) for cell in columns.values()] for row in rows]
