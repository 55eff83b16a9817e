"""The plugins that lay out a report: the suite's sections, and then each task that is not one."""

import sys
from contextlib import suppress

from levbench.contracts.plugin import create
from levbench.contracts.section import Section
from levbench.errors import UserError, one_line, whole_traceback
from levbench.report.blocks import Block, Note
from levbench.report.formatting import metrics_table
from levbench.report.results import Results
from levbench.selector import Selector


def blocks_of_parts(results: Results) -> list[Block]:
    """All that the parts show. One that fails or is missing costs only its own place."""
    blocks: list[Block] = []
    for name in _names(results):
        try:
            shown = list(_blocks(results, name))
            if not all(isinstance(block, Block) for block in shown):
                raise UserError("report must give a list of Table, Figure and Note")
            blocks += shown
        except Exception as error:
            print(whole_traceback(error), end="", file=sys.stderr)
            blocks.append(Note(f"The section {name} failed: {one_line(error)}", warning=True))
    return blocks


def missing_parts(results: Results) -> list[str]:
    """The sections and tasks of the plan whose plugins are not at hand."""
    registry = results.registry
    at_hand = {*registry.names("section"), *registry.names("task"), *results.tasks}
    return [name for name in _names(results) if name not in at_hand]


def rows_laid_out(results: Results) -> set[str]:
    """The labels of the rows whose errors some section of this report shows in full."""
    labels: set[str] = set()
    for name in set(results.plan.sections) & set(results.registry.names("section")):
        with suppress(Exception):  # which is reported in that section's own place
            labels |= _section(results, name).lays_out(results)
    return labels


def _names(results: Results) -> list[str]:
    return list(dict.fromkeys([*results.plan.sections, *results.plan.tasks]))


def _blocks(results: Results, name: str) -> list[Block]:
    is_task = name in results.plan.tasks
    if name in missing_parts(results):
        advice = f"The plugin that lays out {name} is not at hand: name its file with --plugin."
        return [Note(advice, warning=True), *[metrics_table(name, results.of_task(name))] * is_task]
    if is_task:
        params = results.plan.tasks[name]
        task = results.tasks.get(name) or create(results.registry.find("task", name).load(), params)
        return task.report(results.of_task(name))
    if name in results.registry.names("section"):
        return _section(results, name).report(results)
    return []  # a task that this run does not have


def _section(results: Results, name: str) -> Section:
    return results.registry.create("section", Selector(name))
