"""The tables of the cluster task."""

from collections.abc import Callable

from levbench.report.blocks import Block, Table
from levbench.report.formatting import (
    TIMED_ALONE,
    accuracy,
    amount,
    best_first,
    indexes_used,
    percent,
    timing,
    whole,
)
from levbench.report.marks import name_of_row, short_name, time_mark
from levbench.report.results import Results, Row
from levbench.selector import Selector

Column = Callable[[Row, list[Row], str], str]  # takes a row, its rivals and a metric

_A_GAMMA = (
    "A_γ is the share of test clusters with at least γ of their reads in one output cluster that "
    "holds no others."
)
_OLIGOS = (
    "An oligo is lost if it is the commonest in no output cluster. It is exact if the consensus of "
    "its main cluster spells it, with or without the primers that all share. A tool that writes "
    "no consensus is lent levbench's trimming and consensus, which are not timed."
)
_COSTS = (
    "Out/true is the number of output clusters for each true one. A tool's time and peak memory "
    "are those of its whole process, with its start-up and files. A method proposes neighbours to "
    "the pipeline of `levbench cluster`: its time is that of clustering in memory, and its MB "
    "include the data set and libraries."
)
_COSTS_BEFORE_RAW_READS = (
    "Out/true is the number of output clusters for each true one, and exact pairs is the number of "
    "exact distances computed. MB is the peak memory of a method's whole process, libraries "
    "included, or a tool's own figure."
)


def report(results: Results) -> list[Block]:
    """The data set's own pool, the hard pools with the settings for each, and consensus alone."""
    consensus_rows = [row for row in results.rows if depths_of(row)]
    raw_rows = [row for row in results.rows if kinds_of(row)]
    # A row with no figures at all stays in the first table, which says why it has none.
    rows = [r for r in results.rows if r.has("a_0.9") or not (depths_of(r) or kinds_of(r))]
    blocks: list[Block] = [_own_pool(results, rows), *indexes_used(rows)] if rows else []
    if raw_rows:
        blocks += [_hard_pools(results, raw_rows), *_settings(results, raw_rows)]
    if consensus_rows:
        blocks.append(consensus_table(results, consensus_rows))
    return blocks


def kinds_of(row: Row) -> list[str]:
    """The kinds of hard pool that a row has figures for."""
    return [name.removesuffix(":tool") for name in row.settings if name.endswith(":tool")]


def depths_of(row: Row) -> list[int]:
    """The numbers of reads from which a row has taken a consensus."""
    names = {name for each in row.outcomes for name in each.metrics if name.endswith("_clusters")}
    depths = (name.removeprefix("reads").removesuffix("_clusters") for name in names)
    return sorted(int(depth) for depth in depths if depth.isdigit())


def consensus_table(results: Results, rows: list[Row]) -> Table:
    """Exact recovery and time at each depth, for each tool without the length and with it."""
    depths = depths_of(rows[0])

    def cells(row: Row, depth: int, told: str) -> list[str]:
        clusters, seconds = row.mean(f"reads{depth}_clusters"), f"reads{depth}_{told}_s"
        each = amount(1000 * row.mean(seconds) / clusters) + time_mark(row, seconds)
        return [percent(row, f"reads{depth}_{told}_exact"), each]

    body = [
        [name_of_row(results, row), answer, *(c for each in depths for c in cells(row, each, told))]
        for told, answer in (("untold", "no"), ("told", "yes"))
        for row in rows
        if row.has(f"reads{depths[0]}_{told}_exact")
    ]
    counts = ", ".join(whole(rows[0], f"reads{depth}_clusters") for depth in depths)
    caption = (
        "The percentage of oligos that are recovered exactly from so many random reads of their "
        f"true test cluster, among the clusters that have enough ({counts}), and the milliseconds "
        "for each. Every tool gets the same reads, on one strand and with no qualities. One that "
        "cannot use the oligos' length scores the same when it is told. A program's time includes "
        f"starting it once and its files. {TIMED_ALONE}"
    )
    header = ["tool", "told the length", *["exact %", "ms"] * len(depths)]
    groups = [("", 2), *((f"{depth} reads", 2) for depth in depths)]
    return Table("Consensus", header, body, caption, labels=2, groups=groups)


def _own_pool(results: Results, rows: list[Row]) -> Table:
    rows = best_first(rows, quality="a_0.9", cost="cluster_s")
    # A_0.9 always stays, since it says why a row has no figure.
    columns = [each for each in _COLUMNS if each == "a_0.9" or any(row.has(each) for row in rows)]
    body = [[name_of_row(results, row), *_cells(row, rows, "", columns)] for row in rows]
    reads = next((row.mean("pool_reads") for row in rows if row.has("pool_reads")), 0)
    extent = f" All {reads:,.0f} reads are clustered." if reads else ""
    caption = f"{_A_GAMMA} {_OLIGOS} {_COSTS} {TIMED_ALONE}{extent}"
    if stored := next((row for row in rows if row.has("threshold")), None):
        # Records from when one threshold linked all reads.
        caption = (
            f"{_A_GAMMA} {_COSTS_BEFORE_RAW_READS} {TIMED_ALONE}{extent} Reads link within "
            f"{stored.mean('threshold'):.0f} edits, which comes from the validation pairs."
        )
    return Table("Clustering", ["method", *(_COLUMNS[each][0] for each in columns)], body, caption)


def _hard_pools(results: Results, rows: list[Row]) -> Table:
    columns = ["a_0.9", "lost", "recovered", "cluster_s", "memory_mb"]
    body: list[list[str]] = []
    dividers = {}
    for kind in kinds_of(rows[0]):
        dividers[len(body)] = f"{kind}, {whole(rows[0], f'{kind}:pool_reads')} reads"
        body += [[short_name(results, r), *_cells(r, rows, f"{kind}:", columns)] for r in rows]
    caption = (
        "Simulated raw reads on both strands, which do not depend on the data set. Each tool chose "
        "its settings on another pool of the same kind and size, which shares no oligo with the "
        f"one that is scored. Chimeras and off-target reads count neither way. {TIMED_ALONE}"
    )
    header = ["tool", *(_COLUMNS[each][0] for each in columns)]
    terms = [] if any(row.has("a_0.9") for row in results.rows) else [_A_GAMMA, _OLIGOS]
    return Table("Hard pools", header, body, caption, dividers=dividers, terms=terms)


def _settings(results: Results, rows: list[Row]) -> list[Table]:
    """A table for each tool that chose anything, with its parameters on each hard pool."""
    tables = []
    for row in rows:
        values = {k: Selector.parse(row.settings[f"{k}:tool"]).params for k in kinds_of(row)}
        given = {name: str(value) for name, value in row.cell.params.items()}
        chosen = [
            name for name in given if any(v.get(name) != given[name] for v in values.values())
        ]
        body = [[kind, *(each.get(name) for name in chosen)] for kind, each in values.items()]
        if chosen:
            title = f"What {short_name(results, row)} chose for each hard pool"
            tables.append(Table(title, ["pool", *chosen], body))
    return tables


def _cells(row: Row, rivals: list[Row], prefix: str, metrics: list[str]) -> list[str]:
    return [_COLUMNS[metric][1](row, rivals, prefix + metric) for metric in metrics]


def _share(row: Row, rivals: list[Row], metric: str) -> str:
    return accuracy(row, rivals, metric, digits=3)


def _percentage(row: Row, _: list[Row], metric: str) -> str:
    return percent(row, metric)


def _count(row: Row, _: list[Row], metric: str) -> str:
    return amount(row.mean(metric))


def _cost(row: Row, _: list[Row], metric: str) -> str:
    return timing(row, metric)


_COLUMNS: dict[str, tuple[str, Column]] = {
    "a_0.6": ("A_0.6", _share),
    "a_0.9": ("A_0.9", _share),
    "a_1": ("A_1", _share),
    "lost": ("lost %", _percentage),
    "recovered": ("exact %", _percentage),
    "clusters_per_true": ("out/true", _count),
    "comparisons": ("exact pairs", _count),
    "cluster_s": ("time s", _cost),
    "memory_mb": ("MB", _cost),
}
