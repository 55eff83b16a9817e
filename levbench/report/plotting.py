"""Which rows a plot shows, and the look that each keeps from one plot to the next."""

from typing import Any

from levbench.report.results import Results, Row
from levbench.report.standing import NEAR_ERROR, ranked

MOST_LINES = 16  # that a reader can tell apart in one figure
_MARKERS = "osD^vPX"


def distinct_rows(results: Results) -> list[Row]:
    """The methods that have errors, best first, with a preset standing for the cell it shares."""
    rows, records = [], set()
    for row in ranked(results):
        if row.has(NEAR_ERROR) and (row.cell.is_users or row.cell.record not in records):
            rows.append(row)
            records.add(row.cell.record)
    return rows


def first_and_users(rows: list[Row], most: int = MOST_LINES) -> list[Row]:
    """All of the user's own rows, and as many of the first others as there is room for."""
    room = max(most - sum(row.cell.is_users for row in rows), most // 2)
    others = [row.label for row in rows if not row.cell.is_users][:room]
    return [row for row in rows if row.cell.is_users or row.label in others]


def look(position: int) -> dict[str, Any]:
    """The colour and marker of the series at this position in a legend."""
    return {"color": f"C{position}", "marker": _MARKERS[position % len(_MARKERS)]}


def add_legend(figure: Any, lines: list[Any], **options: Any) -> None:
    """A legend of these lines. Naming them keeps any whose label starts with an underscore."""
    figure.legend(lines, [line.get_label() for line in lines], **options)
