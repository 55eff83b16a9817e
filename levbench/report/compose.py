"""A whole report as blocks: what was run on what, then the suite's sections."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import lru_cache

from levbench.report.blocks import Block, Figure, Heading, Note, Table
from levbench.report.intervals import has_graded_pairs
from levbench.report.marks import explain_marks, sources
from levbench.report.overview import data_names, overview
from levbench.report.parts import blocks_of_parts
from levbench.report.report import Report
from levbench.report.results import Results
from levbench.report.training_curves import training_curves

_LONGEST_NAME = 80  # letters in the name of a figure's file or a table's label


@lru_cache(maxsize=1)
def compose(report: Report) -> list[Block]:
    """Every block of the report, in order. All its formats are drawn from this one list."""
    data_sets = report.data_sets
    blocks: list[Block] = []
    named = zip(data_names(data_sets), data_sets, strict=True)
    if smoke := [name for name, results in named if results.plan.budget == "smoke"]:
        which = "This is" if len(smoke) == len(data_sets) else f"On {', '.join(smoke)}, this is"
        text = f"{which} a smoke run: it shows that the code runs. Its errors mean nothing."
        blocks.append(Note(text, warning=True))
    budgets = [_budget(results) for results in data_sets]
    if len(data_sets) == 1:
        [results] = data_sets
        blocks += [*_warnings(results), _data(results), Note(budgets[0]), *_findings(results)]
    else:
        # Folders that are set side by side may have been run with different budgets.
        is_shared = len(set(budgets)) == 1
        blocks.append(explain_marks(overview(data_sets), data_sets))
        blocks += [Note(budgets[0])] if is_shared else []
        for results, name, budget in zip(data_sets, data_names(data_sets), budgets, strict=True):
            blocks += [Heading(name), *_warnings(results), _data(results)]
            blocks += [] if is_shared else [Note(budget)]
            blocks += _findings(results)
    return _named([*blocks, *_methods(data_sets), *_closing(data_sets)], len(data_sets) > 1)


def title_level(report: Report) -> int:
    """The level of heading for a table or figure, which is lower under a data set's heading."""
    return 2 if len(report.data_sets) == 1 else 3


def _findings(results: Results) -> list[Block]:
    blocks = [*blocks_of_parts(results), *training_curves(results)]
    return [
        *map(Note, sources([results])),
        *(explain_marks(each, [results]) if isinstance(each, Table) else each for each in blocks),
        *map(Note, _notes_of_rows(results)),
    ]


def _named(blocks: list[Block], by_heading: bool) -> list[Block]:
    """Give each table and figure a name of its own, of letters, digits and hyphens."""
    named: list[Block] = []
    taken, heading = set[tuple[type, str]](), ""
    for block in blocks:
        if isinstance(block, Heading) and by_heading:
            heading = block.text
        if isinstance(block, Table | Figure):
            words = re.findall("[a-z0-9]+", f"{block.name or block.title} {heading}".lower())
            stem = "-".join(words)[:_LONGEST_NAME] or "untitled"
            name, number = stem, 1
            while (type(block), name) in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add((type(block), name))
            # A table or figure must say which data it shows even when it is copied out alone.
            title = f"{block.title}: {heading}" if heading else block.title
            block = replace(block, name=name, title=title)
        named.append(block)
    return named


def _warnings(results: Results) -> list[Note]:
    plan, texts = results.plan, []
    if results.unfinished:
        texts.append(
            f"Partial results: {results.unfinished} of {len(plan.cells)} cells are unfinished. "
            "The same command finishes them."
        )
    if others := [row.label for row in results.rows if row.is_method and not row.cell.same_pairs]:
        texts.append(
            "These rows were scored on other pairs or under another protocol, so they get no rank, "
            f"interval or star, and no line in a figure by distance: {', '.join(others)}."
        )
    for each in results.outcomes:
        if failure := each.failure:
            where = f" The traceback is in {failure.traceback_file}" if failure.traceback else ""
            reason = f"{failure.reason}.{where}" if where else failure.reason
            texts.append(f"{each.cell.method}, seed {each.cell.seed}, {failure.status}: {reason}")
    skips = (f"{o.cell.method} was skipped: {o.skip.reason}" for o in results.outcomes if o.skip)
    return [Note(text, warning=True) for text in [*texts, *dict.fromkeys(skips)]]


def _data(results: Results) -> Note:
    data = results.plan.data
    aside = "; ".join(f"{reason} ({count:,})" for reason, count in data.set_aside.items() if count)
    clusters = f" in {sum(data.clusters.values()):,} clusters" if data.pairing == "clusters" else ""
    text = (
        f"Data: {data.name} ({'simulated' if data.simulated else 'real'}). {data.origin} "
        f"{data.sequences:,} sequences{clusters}, with {data.validation_pairs:,} validation and "
        f"{data.test_pairs:,} test pairs"
    )
    if data.graded_pairs:
        text += f", and {data.graded_pairs:,} graded pairs for each of the two"
    text += f". Set aside: {aside or 'nothing'}."
    if not has_graded_pairs(results):
        text += (
            " These results predate graded pairs, which cover the distances between near and "
            "unrelated, so they say nothing of the error there."
        )
    return Note(text)


def _budget(results: Results) -> str:
    plan = results.plan
    return (
        f"Budget: {plan.budget}, {plan.sequences:,} training sequences for each fit of a learned "
        f"method. {_seeds(results)} Hardware: {' and '.join(plan.hardware)}; device {plan.device}; "
        "one thread for each fit."
    )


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


def _methods(data_sets: list[Results]) -> list[Block]:
    """A line for each method or tool that describes itself. The rows of a grid share one."""
    lines = []
    for cell in (row.cell for results in data_sets for row in results.rows):
        source = f"Source: {cell.citation.rstrip('.')}." if cell.citation else ""
        if description := f"{cell.summary} {source}".strip():
            lines.append(f"{cell.name}: {description}")
    return [Heading("Methods"), *map(Note, dict.fromkeys(lines))] if lines else []


def _closing(data_sets: list[Results]) -> list[Block]:
    """What holds for the whole report. The guard on its files relies on the command being last."""
    texts = [text for results in data_sets for text in _notes_of_run(results)]
    texts += [f"Made by: {results.plan.command}" for results in data_sets]
    return [Heading("How this was run"), *map(Note, dict.fromkeys(texts))]


def _notes_of_rows(results: Results) -> list[str]:
    notes = Counter(
        (each.cell.method, each.first.notes) for each in results.outcomes if each.first.notes
    )
    seeds = {row.label: len(row.seeds) for row in results.rows}
    return [
        f"{method}{f' ({count} of {seeds[method]} seeds)' if seeds[method] > 1 else ''}: {note}"
        for (method, note), count in notes.items()
    ]


def _notes_of_run(results: Results) -> list[str]:
    plan, texts = results.plan, []
    untimed = (each.first.fit for each in results.outcomes if "fit_s" not in each.metrics)
    if others := sorted({fit.hardware for fit in untimed if fit}):
        texts.append(
            f"Some fits were made on {' and '.join(others)} and show no time: --force refits them."
        )
    texts += _tool_versions(results) + _timing_workers(results)
    if plan.left_out:
        texts.append(f"Left for --budget full: {'; '.join(plan.left_out)}.")
    return texts


def _tool_versions(results: Results) -> list[str]:
    versions = [
        f"{each.cell.method} {each.first.versions[each.cell.name]}"
        for each in results.outcomes
        if each.cell.kind == "tool" and each.cell.name in each.first.versions
    ]
    tuned = " The settings beside a tool's name were chosen on validation reads."
    any_tuned = any(row.chosen for row in results.rows if not row.is_method)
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
