"""The table of the cluster task."""

from levbench.report.blocks import Block, Table
from levbench.report.formatting import TIMED_ALONE, amount, best_first, figure_of, indexes_used
from levbench.report.results import Results

_ACCURACIES = {"a_0.6": "A_0.6", "a_0.9": "A_0.9", "a_1": "A_1"}
_COSTS = {
    "clusters_per_true": "out/true",
    "comparisons": "exact pairs",
    "cluster_s": "time s",
    "memory_mb": "MB",
}


def report(results: Results) -> list[Block]:
    """Each row's accuracy and cost, the most accurate first."""
    rows = best_first(results.rows, quality="a_0.9", cost="cluster_s")
    body = [
        [
            results.name(row),
            *(figure_of(row, metric, digits=3) for metric in _ACCURACIES),
            *(amount(row.mean(metric)) for metric in _COSTS),
        ]
        for row in rows
    ]
    caption = (
        "A_γ is the share of test clusters with at least γ of their reads in one output cluster "
        "that holds no others. Out/true is output clusters for each true one. MB is the peak of "
        f"a method's whole process, libraries included, or a tool's own figure. {TIMED_ALONE}"
    )
    if method := next((row for row in rows if row.has("threshold")), None):
        caption += (
            f" All {method.mean('pool_reads'):,.0f} reads are clustered. Reads link within "
            f"{method.mean('threshold'):.0f} edits, which comes from the validation pairs."
        )
    header = ["method", *_ACCURACIES.values(), *_COSTS.values()]
    return [Table("Clustering", header, body, caption), *indexes_used(rows)]
