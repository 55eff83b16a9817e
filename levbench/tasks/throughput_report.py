"""The table of the throughput task."""

import numpy as np

from levbench.report.blocks import Block, Table
from levbench.report.formatting import TIMED_ALONE, timing, whole
from levbench.report.marks import OTHER_RUN, name_of_row
from levbench.report.results import Results, Row


def report(results: Results) -> list[Block]:
    """Each row's rates, and the size of pool from which a method beats the fastest tool."""
    tools = [row for row in results.rows if not row.is_method and row.has("pairs_per_s")]
    fastest_tool = max((row.mean("pairs_per_s") for row in tools), default=np.nan)

    def speed(row: Row, metric: str) -> str:
        if row.failed or row.skipped:
            return "failed" if row.failed else "skipped"
        spread = f" ({row.mean(f'{metric}_spread'):.0%})" if row.has(metric) else ""
        return timing(row, metric) + spread

    def overtakes(row: Row) -> str:
        if not (row.has("embed_per_s") and row.has("pairs_per_s") and tools):
            return "-"
        pool = break_even(row.mean("embed_per_s"), row.mean("pairs_per_s"), fastest_tool)
        is_mixed = any(each.is_from_other_run("pairs_per_s") for each in (row, *tools))
        return ("never" if np.isinf(pool) else f"{pool:,.0f}") + (OTHER_RUN if is_mixed else "")

    body = [
        [
            name_of_row(results, row),
            *(speed(row, metric) for metric in ("embed_per_s", "paired_per_s", "pairs_per_s")),
            whole(row, "bytes_per_read"),
            overtakes(row),
        ]
        for row in results.rows
    ]
    header = ["method", "reads/s", "given pairs/s", "all pairs/s", "bytes", "overtakes at"]
    caption = (
        "Reads embedded a second; pairs compared a second, from a given list and all against all; "
        "and bytes per read. Each is the median of several calls after a warm-up, with their range "
        "in brackets. The last column is the pool size from which embedding every read and "
        "comparing all pairs beats the fastest row that uses no embedding. All pairs fills the "
        "whole matrix of the distance that was scored, refinement included. Fitting is not "
        f"counted. {TIMED_ALONE}"
    )
    return [Table("Throughput", header, body, caption)]


def break_even(embedded: float, compared: float, exact: float) -> float:
    """The n at which n embeddings and n(n - 1)/2 comparisons cost what the exact ones do.

    The three arguments are rates: reads embedded, pairs compared and exact pairs, each a second.
    """
    saved_on_a_pair = 1 / exact - 1 / compared
    return float(np.ceil(1 + 2 / (embedded * saved_on_a_pair))) if saved_on_a_pair > 0 else np.inf
