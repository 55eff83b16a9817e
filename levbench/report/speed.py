"""What embeddings are for: comparing, searching and clustering quickly."""

from typing import Any

import numpy as np

from levbench.report.blocks import Block, Figure, Table, amount, figure_of, whole
from levbench.report.results import Results, Row

_ALONE = "Each row is timed on one thread with nothing else running."


def throughput(results: Results) -> list[Block]:
    exact = [row for row in results.rows if not row.cell.record and row.has("pairs_per_s")]
    fastest = max((row.mean("pairs_per_s") for row in exact), default=np.nan)

    def speed(row: Row, metric: str) -> str:
        spread = f" ({row.mean(f'{metric}_spread'):.0%})" if row.has(metric) else ""
        return "failed" if row.failed else amount(row.mean(metric)) + spread

    def overtakes(row: Row) -> str:
        if not (row.has("embed_per_s") and exact):
            return "-"
        pool = break_even(row.mean("embed_per_s"), row.mean("pairs_per_s"), fastest)
        return "never" if np.isinf(pool) else f"{pool:,.0f}"

    body = [
        [
            results.name(row) + (f" at {row.mean('cutoff'):.0f}" if row.has("cutoff") else ""),
            *(speed(row, metric) for metric in ("embed_per_s", "paired_per_s", "pairs_per_s")),
            whole(row, "bytes_per_read"),
            overtakes(row),
        ]
        for row in results.rows
    ]
    header = ["method", "reads/s", "given pairs/s", "all pairs/s", "bytes", "overtakes at"]
    caption = (
        "Reads embedded a second; pairs compared a second, from a given list and all against all; "
        "and bytes per read. Each is the median of five calls after a warm-up, with their range "
        "in brackets. The last column is the pool size from which embedding every read and "
        "comparing all pairs beats the fastest exact row (RapidFuzz), whose cutoff covers 99% of "
        "homologous validation pairs. All pairs keeps each read's nearest, by the plain metric "
        f"where a method only refines one. Fitting is not counted. {_ALONE}"
    )
    return [Table("Throughput", header, body, caption)]


def break_even(embedded: float, compared: float, exact: float) -> float:
    """The n at which n embeddings and n(n - 1)/2 comparisons cost what the exact ones do."""
    saved = 1 / exact - 1 / compared
    return float(np.ceil(1 + 2 / (embedded * saved))) if saved > 0 else np.inf


def search(results: Results) -> list[Block]:
    rows = _ordered(results, "top1", "search_s")
    done = [row for row in rows if row.has("top1")]
    body = [
        [
            results.name(row) + (f", cutoff {row.mean('cutoff'):.0f}" if row.has("cutoff") else ""),
            *(figure_of(row, f"top{k}", 4) for k in (1, 5, 10)),
            *(amount(row.mean(metric)) for metric in ("setup_s", "queries_per_s", "search_s")),
        ]
        for row in rows
    ]
    header = ["method", "top 1", "top 5", "top 10", "set-up s", "reads/s", "total s"]
    if not done:
        return [Table("Search", header, body)]
    sizes = {name: f"{done[0].mean(name):,.0f}" for name in ("queries", "references", "test_reads")}
    caption = (
        f"The share of {sizes['queries']} sampled test reads whose reference ranks that high "
        f"among {sizes['references']}, with ties counted against the method. Set-up embeds and "
        f"indexes the references. The total is set-up plus all {sizes['test_reads']} test reads, "
        "projected from the sample's pace. Long hashes are looked up in inverted lists, and a "
        "refined distance reorders the 20 nearest by its metric; both are approximate. The exact "
        f"row's cutoff covers 99.9% of validation reads. {_ALONE}"
    )

    def draw(figure: Any) -> None:
        by_count, by_time = figure.subplots(1, 2, sharey=True)
        for row in done:
            verified, recall, seconds = np.mean(row.arrays("recall_curve"), axis=0).T
            style = (
                {"marker": "."} if row.cell.record else {"marker": "*", "color": "black", "ms": 11}
            )
            by_count.plot(verified, recall, label=row.label, **style)
            by_time.plot(seconds, recall, **style)
        by_count.set(xscale="log", xlabel="candidates verified for each read", ylabel="recall")
        by_time.set(xscale="log", xlabel="seconds for all test reads, with embedding and indexing")
        figure.legend(loc="outside lower center", ncols=5)

    recall = (
        "The share of reads for which a verified candidate is as near as the read's own reference. "
        "Higher and further left is better."
    )
    return [Table("Search", header, body, caption), Figure("Recall", draw, recall, 4.8)]


def cluster(results: Results) -> list[Block]:
    rows = _ordered(results, "a_0.9", "cluster_s")
    body = [
        [
            results.name(row) + (f" at {row.mean('identity'):g}" if row.has("identity") else ""),
            *(figure_of(row, name, 3) for name in ("a_0.6", "a_0.9", "a_1")),
            *(
                amount(row.mean(name))
                for name in ("clusters_per_true", "comparisons", "cluster_s", "memory_mb")
            ),
        ]
        for row in rows
    ]
    header = ["method", "A_0.6", "A_0.9", "A_1", "out/true", "exact pairs", "time s", "MB"]
    ran = next((row for row in rows if row.has("threshold")), None)
    caption = (
        "A_γ is the share of test clusters with at least γ of their reads in one output cluster "
        "that holds no others. Out/true is output clusters for each true one. MB is the peak of "
        f"the whole process, libraries included. {_ALONE}"
    )
    if ran:
        caption += (
            f" All {ran.mean('pool_reads'):,.0f} reads are clustered. Reads link within "
            f"{ran.mean('threshold'):.0f} edits, which comes from the validation pairs."
        )
    if any(row.label == "cd-hit" for row in rows):
        caption += " CD-HIT's identity is chosen on validation clusters. Its MB is its own figure."
    else:
        caption += " CD-HIT is not a row, because cd-hit-est was not installed."
    return [Table("Clustering", header, body, caption)]


def _ordered(results: Results, quality: str, cost: str) -> list[Row]:
    return sorted(
        results.rows, key=lambda r: np.nan_to_num([-r.mean(quality), r.mean(cost)], nan=1).tolist()
    )
