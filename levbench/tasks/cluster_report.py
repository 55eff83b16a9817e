"""The table of the cluster task."""

from levbench.report.blocks import Block, Table
from levbench.report.formatting import TIMED_ALONE, accuracy, amount, best_first, indexes_used
from levbench.report.marks import name_of_row, time_mark
from levbench.report.results import Results, Row

_ACCURACIES = {"a_0.6": "A_0.6", "a_0.9": "A_0.9", "a_1": "A_1"}
_COSTS = {
    "clusters_per_true": "out/true",
    "comparisons": "exact pairs",
    "cluster_s": "time s",
    "memory_mb": "MB",
}
_VARY_BY_RUN = "cluster_s", "memory_mb"


def report(results: Results) -> list[Block]:
    """Each row's accuracy and cost, the most accurate first."""
    rows = best_first(results.rows, quality="a_0.9", cost="cluster_s")

    def mark(row: Row, metric: str) -> str:
        return time_mark(row, metric) if metric in _VARY_BY_RUN else ""

    body = [
        [
            name_of_row(results, row),
            *(accuracy(row, rows, metric, digits=3) for metric in _ACCURACIES),
            *(amount(row.mean(metric)) + mark(row, metric) for metric in _COSTS),
        ]
        for row in rows
    ]
    caption = (
        "A_γ is the share of test clusters with at least γ of their reads in one output cluster "
        "that holds no others. Out/true is the number of output clusters for each true one, and "
        "exact pairs is the number of exact distances computed. MB is the peak memory of "
        f"a method's whole process, libraries included, or a tool's own figure. {TIMED_ALONE}"
    )
    if method := next((row for row in rows if row.has("threshold")), None):
        caption += (
            f" All {method.mean('pool_reads'):,.0f} reads are clustered. Reads link within "
            f"{method.mean('threshold'):.0f} edits, which comes from the validation pairs."
        )
    header = ["method", *_ACCURACIES.values(), *_COSTS.values()]
    return [Table("Clustering", header, body, caption), *indexes_used(rows)]
