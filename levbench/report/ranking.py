"""Which rows get a rank, and in what order."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from levbench.protocol import LEAST_SPEEDUP

if TYPE_CHECKING:
    from levbench.report.results import Row

RANKED_BY = "rel_all"

# Why a method has no rank.
NO_ERRORS = "no error on graded pairs"
OTHER_PAIRS = "scored on other pairs"
NOT_CHOSEN = "validation prefers another setting"
NOT_TIMED = "its comparisons were not timed"
TOO_SLOW = "not twice as fast as exact distance"


def ranks(rows: list[Row]) -> dict[str, int]:
    """The rank of each method that has one, by label. Equal errors share a rank."""
    unranked = reasons_for_no_rank(rows)
    errors = {r.label: r.mean(RANKED_BY) for r in rows if r.is_method and r.label not in unranked}
    return {
        label: 1 + sum(other < own for other in errors.values()) for label, own in errors.items()
    }


def reasons_for_no_rank(rows: list[Row]) -> dict[str, str]:
    """For each method that has no rank, by label, the first reason why."""
    passed_over = not_chosen(rows)
    reasons = {}
    for row in filter(lambda row: row.is_method, rows):
        if not row.has(RANKED_BY):
            reasons[row.label] = NO_ERRORS
        elif not row.cell.same_pairs:
            reasons[row.label] = OTHER_PAIRS
        elif row.label in passed_over:
            reasons[row.label] = NOT_CHOSEN
        elif not (row.has("pairs_per_s") and row.has("exact_pairs_per_s")):
            reasons[row.label] = NOT_TIMED
        elif not _is_fast(row):
            reasons[row.label] = TOO_SLOW
    return reasons


def not_chosen(rows: list[Row]) -> set[str]:
    """The labels of the rows that lose to another setting of the same method on validation pairs.

    Otherwise a large grid would win by the luck of the test pairs. A setting that is fast enough
    for a rank comes before any that is not.
    """
    grids = defaultdict(list)
    for row in rows:
        if row.is_method and row.cell.same_pairs and row.has(f"val_{RANKED_BY}"):
            grids[row.label.partition("[")[0]].append(row)
    passed_over = set()
    for grid in grids.values():
        best = min(grid, key=lambda row: (not _is_fast(row), row.mean(f"val_{RANKED_BY}")))
        passed_over |= {row.label for row in grid if row is not best}
    return passed_over


def speedup(row: Row) -> float:
    """Its pairs a second over those of exact distance, timed beside it. NaN if untimed."""
    return row.mean("pairs_per_s") / row.mean("exact_pairs_per_s")


def _is_fast(row: Row) -> bool:
    return speedup(row) >= LEAST_SPEEDUP
