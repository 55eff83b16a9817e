"""The marks on rows and times that come from another run, and the words that explain them."""

from collections import defaultdict
from dataclasses import replace

from levbench.report.blocks import Table
from levbench.report.results import Results, Row

OTHER_RUN = "†"
BORROWED = "‡"
OTHER_RUN_CAPTION = (
    f"{OTHER_RUN} marks a timing from another run, perhaps on other hardware, which is only "
    "roughly comparable with the rest."
)


def time_mark(row: Row, metric: str) -> str:
    """The mark of a time that was taken in another run, or nothing."""
    return OTHER_RUN if row.is_from_other_run(metric) else ""


def source_mark(row: Row) -> str:
    """The mark of a row from another results folder, or nothing."""
    return BORROWED if row.cell.borrowed_from else ""


def name_of_row(results: Results, row: Row) -> str:
    """A row's name in a table, with whatever validation chose for it."""
    return results.name(row) + source_mark(row)


def short_name(results: Results, row: Row) -> str:
    """A row's name in a table that stands beside one which says what validation chose."""
    is_counted = results.uneven_seeds and row.is_method and row.seeds
    return row.label + source_mark(row) + (f" (n={len(row.seeds)})" if is_counted else "")


def sources(data_sets: list[Results]) -> list[str]:
    """A sentence for each other folder: which rows it gave, and its budget if that differs."""
    return [
        f"From the results folder {origin}: {', '.join(labels)}."
        for origin, labels in _labels_by_origin(data_sets).items()
    ]


def explain_marks(table: Table, data_sets: list[Results]) -> Table:
    """The table, with a sentence in its caption for each mark that its cells carry."""
    cells = "".join(cell for row in table.rows for cell in row)
    sentences = [table.caption]
    if OTHER_RUN in cells:
        sentences.append(OTHER_RUN_CAPTION)
    if BORROWED in cells and (origins := _labels_by_origin(data_sets)):
        sentences.append(f"{BORROWED} marks a row from the results folder {' or '.join(origins)}.")
    return replace(table, caption=" ".join(sentences).strip())


def _labels_by_origin(data_sets: list[Results]) -> dict[str, list[str]]:
    labels = defaultdict(list)
    for results in data_sets:
        own_budget = results.plan.sequences
        for row in results.rows:
            origin, budget = row.cell.borrowed_from, row.cell.borrowed_sequences
            if origin and budget not in (0, own_budget):
                origin += f" (a budget of {budget:,} training sequences, against {own_budget:,})"
            if origin:
                labels[origin].append(row.label)
    return labels
