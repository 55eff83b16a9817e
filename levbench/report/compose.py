"""A whole report as blocks: what was run on what, then the suite's sections."""

from collections import Counter, defaultdict
from functools import lru_cache

from levbench.report.blocks import Block, Note
from levbench.report.parts import blocks_of_parts
from levbench.report.report import Report
from levbench.report.results import Results


@lru_cache(maxsize=1)
def compose(report: Report) -> list[Block]:
    """Every block of the report, in order. All its formats are drawn from this one list."""
    return [block for results in report.data_sets for block in _of_data_set(results)]


def _of_data_set(results: Results) -> list[Block]:
    return [
        *_warnings(results),
        *_setting(results),
        *blocks_of_parts(results),
        *_footnotes(results),
    ]


def _warnings(results: Results) -> list[Note]:
    plan, texts = results.plan, []
    if plan.budget == "smoke":
        texts.append("This is a smoke run: it shows that the code runs. Its errors mean nothing.")
    if results.unfinished:
        texts.append(
            f"Partial results: {results.unfinished} of {len(plan.cells)} cells are unfinished. "
            "The same command finishes them."
        )
    for each in results.outcomes:
        if failure := each.failure:
            where = f" The traceback is in {failure.traceback_file}" if failure.traceback else ""
            reason = f"{failure.reason}.{where}" if where else failure.reason
            texts.append(f"{each.cell.method}, seed {each.cell.seed}, {failure.status}: {reason}")
    skips = (f"{o.cell.method} was skipped: {o.skip.reason}" for o in results.outcomes if o.skip)
    return [Note(text, warning=True) for text in [*texts, *dict.fromkeys(skips)]]


def _setting(results: Results) -> list[Note]:
    plan, data = results.plan, results.plan.data
    aside = "; ".join(f"{reason} ({count:,})" for reason, count in data.set_aside.items() if count)
    texts = [
        f"Data: {data.name} ({'simulated' if data.simulated else 'real'}). {data.origin} "
        f"{data.sequences:,} sequences in {sum(data.clusters.values()):,} clusters, with "
        f"{data.validation_pairs:,} validation and {data.test_pairs:,} test pairs. "
        f"Set aside: {aside or 'nothing'}.",
        f"Budget: {plan.budget}, {plan.sequences:,} training sequences for each learned cell. "
        f"{_seeds(results)} Hardware: {' and '.join(plan.hardware)}; device {plan.device}; one "
        "thread a cell.",
    ]
    return [Note(text) for text in texts]


def _seeds(results: Results) -> str:
    counts = results.seed_counts or [results.plan.seeds]
    if results.uneven_seeds:
        return (
            f"From {counts[0]} to {counts[-1]} seeds, as the tables show. Intervals cover test "
            "clusters, and training noise only where there are several seeds."
        )
    if counts == [1]:
        return "One seed, so intervals cover test clusters and leave out training noise."
    return f"{counts[0]} seeds. Intervals cover test clusters and training noise."


def _footnotes(results: Results) -> list[Block]:
    plan = results.plan
    notes = Counter(
        (each.cell.method, each.first.notes) for each in results.outcomes if each.first.notes
    )
    seeds = {row.label: len(row.seeds) for row in results.rows}
    texts = [
        f"{method}{f' ({count} of {seeds[method]} seeds)' if seeds[method] > 1 else ''}: {note}"
        for (method, note), count in notes.items()
    ]
    untimed = (each.first.fit for each in results.outcomes if "fit_s" not in each.metrics)
    if others := sorted({fit.hardware for fit in untimed if fit}):
        texts.append(
            f"Some fits were made on {' and '.join(others)} and show no time: --force refits them."
        )
    texts += _tool_versions(results) + _timing_workers(results)
    if plan.left_out:
        texts.append(f"Left for --budget full: {'; '.join(plan.left_out)}.")
    return [Note(text) for text in [*texts, f"Made by: {plan.command}"]]


def _tool_versions(results: Results) -> list[str]:
    versions = [
        f"{each.cell.method} {each.first.versions[each.cell.name]}"
        for each in results.outcomes
        if each.cell.kind == "tool" and each.cell.name in each.first.versions
    ]
    tuned = " The settings beside a tool's name were chosen on validation reads."
    any_tuned = any(row.chosen for row in results.rows)
    return [f"Tool versions: {'; '.join(versions)}.{tuned * any_tuned}"] if versions else []


def _timing_workers(results: Results) -> list[str]:
    """Which Dask workers took the timings, with their rows if there were several."""
    rows: dict[str, dict[str, None]] = defaultdict(dict)
    for each in results.outcomes:
        for record in each.records.values():
            if record.timed and record.worker:
                rows[f"{record.worker} ({record.hardware})"][each.cell.method] = None
    if len(rows) > 1:
        return [f"Timed on the Dask worker {w}: {', '.join(labels)}." for w, labels in rows.items()]
    return [f"Timed on the Dask worker {worker}." for worker in rows]
