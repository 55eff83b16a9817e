"""The sections on each method's error, and the tables of the plainest one."""

from levbench.contracts.section import Section
from levbench.report import standing, terms
from levbench.report.blocks import Block, Table
from levbench.report.formatting import figure_of, mean_of, percent, timing, whole
from levbench.report.intervals import has_graded_pairs
from levbench.report.marks import name_of_row, short_name
from levbench.report.parts import rows_laid_out
from levbench.report.ranking import RANKED_BY, not_chosen
from levbench.report.results import Results, Row
from levbench.report.standing import error_with_margin, ranked
from levbench.tasks.distance_report import error_by_distance
from levbench.tasks.frontier_report import frontiers
from levbench.tasks.leaderboard_report import ORACLE, leaderboard

__all__ = [
    "ORACLE",
    "ByDistance",
    "Errors",
    "Frontier",
    "Leaderboard",
    "error_with_margin",
    "ranked",
]

_ERRORS = {"ae_g": "AE_g", "ae_h": "AE_h", "ae_g_cal": "cal. AE_g", "ae_h_cal": "cal. AE_h"}


class Errors(Section):
    """Native and calibrated errors, for each row that no other section shows in full."""

    name = "errors"

    def report(self, results: Results) -> list[Block]:
        """A table of errors and one of costs, or nothing if no row is left to show."""
        laid_out = rows_laid_out(results)
        rows = [row for row in standing.by_error(results) if row.label not in laid_out]
        return [_errors_table(results, rows), _costs_table(results, rows)] if rows else []


class Leaderboard(Section):
    """The methods by rank, with exact distance and the unranked methods below them."""

    name = "leaderboard"

    def report(self, results: Results) -> list[Block]:
        """The ranking, the error in each band of distance, and further measures."""
        return leaderboard(results)


class ByDistance(Section):
    """Error and bias at each true distance."""

    name = "by-distance"

    def report(self, results: Results) -> list[Block]:
        """One figure of the best methods, or nothing if no distance has enough pairs."""
        return error_by_distance(results)


class Frontier(Section):
    """Error against speed, and against the size of a vector."""

    name = "frontier"

    def report(self, results: Results) -> list[Block]:
        """A figure for each of the two costs that was measured."""
        return frontiers(results)


def _errors_table(results: Results, rows: list[Row]) -> Table:
    caption = "Where there are several seeds, ± gives the standard deviation over them."
    graded: dict[str, str] = {}  # the heading of each metric that is shown as a percentage
    defined = []
    if has_graded_pairs(results):
        graded[RANKED_BY] = "rel_all %"
        defined += [*terms.of_rel_all(results), terms.AE_GRADED]
        caption += " Rows are in order of rel_all."
    else:
        caption += " Rows are in order of calibrated AE_h."
    if not_chosen(results.rows):
        graded[f"val_{RANKED_BY}"] = "val. %"
        defined.append(terms.VALIDATION)
        caption += " Of a method's settings, only the one that validation chose can win."
    defined += [*terms.of_absolute_errors(results), terms.NATIVE, terms.CALIBRATED]

    best = standing.validated_winner(results)
    body = [
        [
            standing.starred(short_name(results, row), row, best),
            *(percent(row, metric) for metric in graded),
            *([mean_of(row, "ae_graded")] if graded else []),
            *(figure_of(row, metric) for metric in _ERRORS),
        ]
        for row in rows
    ]
    header = ["method", *graded.values(), *(["AE_graded"] if graded else []), *_ERRORS.values()]
    oracle = [f"{results.plan.data.oracle[metric]:.2f}" for metric in ("ae_g", "ae_h")]
    body.append([ORACLE, *["-"] * (len(header) - 1 - len(oracle)), *oracle])
    return Table("Errors", header, body, caption, terms=[*defined, terms.STAR, terms.ORACLE])


def _costs_table(results: Results, rows: list[Row]) -> Table:
    header = ["method", "bytes", *results.times.values()]
    defined = [terms.BYTES, *terms.of_times(results)]
    body = [
        [name_of_row(results, row), whole(row, "bytes_per_read")]
        + [timing(row, metric) for metric in results.times]
        for row in rows
    ]
    if any(row.has("pairs_per_s") for row in rows):
        header += ["pairs/s", "speed-up"]
        defined.append(terms.SPEED)
        for line, row in zip(body, rows, strict=True):
            line += [timing(row, "pairs_per_s"), standing.speedup_of(row)]
    is_tuned = any(row.chosen for row in rows)
    caption = "The settings beside a name were chosen on validation pairs." if is_tuned else ""
    return Table("Costs", header, body, caption, terms=defined)
