"""Setting the rows of another results folder beside a run's own."""

from levbench.records import Cell, Plan, Record
from levbench.report.results import Results

_PREFIX = "records/borrowed/"  # so that none takes the place of one of the run's own


def on_same_data(digest: str, others: list[Results]) -> list[Results]:
    """Those of some results that are on the data set with this digest."""
    return [each for each in others if each.plan.data.digest == digest]


def on_same_pairs(one: Plan, other: Plan) -> bool:
    """Whether two plans on one data set score the same pairs under the same protocol."""

    def pairs(plan: Plan) -> tuple[int, int, int]:
        return plan.data.test_pairs, plan.data.graded_pairs, plan.protocol

    return pairs(one) == pairs(other)


def with_rows_of(plan: Plan, other: Results, source: str) -> tuple[Plan, dict[str, Record]]:
    """The plan with a cell for each that ended well in `other`, and the records of those cells.

    A tool or a record that the plan has already is left out. A method whose label is taken
    becomes `name@source`.
    """
    labels, keys = (
        {cell.method for cell in plan.cells},
        {_plain(cell.record) for cell in plan.cells},
    )
    cells, records = [], {}
    for row in other.rows:
        is_repeat = row.label in labels and (not row.is_method or _plain(row.cell.record) in keys)
        if is_repeat or row.failed:
            continue
        label = row.label
        while label in labels:
            name, bracket, params = label.partition("[")
            label = f"{name}@{source}{bracket}{params}"
        for outcome in row.outcomes:
            own_keys = {task: _PREFIX + _plain(each.key) for task, each in outcome.records.items()}
            for task, record in outcome.records.items():
                records[own_keys[task]] = record.model_copy(update={"key": own_keys[task]})
            cells.append(_borrowed(outcome.cell, label, own_keys, source, other.plan, plan))
    return plan.model_copy(update={"cells": [*plan.cells, *cells]}), records


def _borrowed(
    cell: Cell, label: str, keys: dict[str, str], source: str, theirs: Plan, ours: Plan
) -> Cell:
    changes = {
        "method": label,
        "records": keys,
        "borrowed_from": cell.borrowed_from or source,
        "borrowed_sequences": cell.borrowed_sequences or theirs.sequences,
        "same_pairs": cell.same_pairs and on_same_pairs(theirs, ours),
        "is_users": False,
    }
    return cell.model_copy(update=changes)


def _plain(key: str) -> str:
    return key.rpartition("/")[2]
