"""A whole report as blocks: what was run on what, then the suite's sections."""

from collections import Counter
from functools import lru_cache
from importlib import import_module

from levbench.report import SECTIONS
from levbench.report.blocks import Block, Note
from levbench.report.results import Results


@lru_cache(maxsize=1)
def compose(results: Results) -> list[Block]:
    blocks: list[Block] = [*_warnings(results), *_setting(results)]
    for section in results.plan.sections:
        module, function = SECTIONS[section].split(":")
        blocks += getattr(import_module(f"levbench.report.{module}"), function)(results)
    return blocks + _footnotes(results)


def _warnings(results: Results) -> list[Note]:
    plan, texts = results.plan, []
    if plan.budget == "smoke":
        texts.append("This is a smoke run: it shows that the code runs. Its errors mean nothing.")
    if results.unfinished:
        texts.append(
            f"Partial results: {results.unfinished} of {len(plan.cells)} cells are unfinished. "
            "The same command finishes them."
        )
    texts += [
        f"{each.cell.method}, seed {each.cell.seed}, {each.failure.status}: {each.failure.reason}"
        for each in results.outcomes
        if each.failure
    ]
    return [Note(text, warning=True) for text in texts]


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
        (each.cell.method, each.records[0].notes)
        for each in results.outcomes
        if each.records[0].notes
    )
    seeds = {row.label: len(row.seeds) for row in results.rows}
    texts = [
        f"{method}{f' ({count} of {seeds[method]} seeds)' if seeds[method] > 1 else ''}: {note}"
        for (method, note), count in notes.items()
    ]
    untimed = (each.records[0].fit for each in results.outcomes if "fit_s" not in each.metrics)
    if others := sorted({fit.hardware for fit in untimed if fit}):
        texts.append(
            f"Some fits were made on {' and '.join(others)} and show no time: --force refits them."
        )
    if plan.left_out:
        texts.append(f"Left for --budget full: {'; '.join(plan.left_out)}.")
    return [Note(text) for text in [*texts, f"Made by: {plan.command}"]]
