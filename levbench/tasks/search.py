"""Reads look for their references: recall against speed, over error rates and sizes of pool."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from levbench.contracts.task import Context, Measurement, Task
from levbench.contracts.tool import Tool
from levbench.errors import Skip
from levbench.model import Model
from levbench.reads.verify import best_verified
from levbench.sequences import Sequences
from levbench.tasks.search_curve import Point, curve
from levbench.tasks.search_problems import (
    Problem,
    noisy_problem,
    problem_of_data,
    random_references,
)
from levbench.tasks.search_searchers import (
    OverBudget,
    Searcher,
    Searchers,
    ToolSearcher,
    method_searchers,
    tool_searchers,
)

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_TOP_PLACES = 1, 5, 10

_LARGE_BUDGET = 400_000  # training sequences, from which a run affords the largest pool
_ERRORS, _SMOKE_ERRORS = [2, 6, 12, 18, 24, 30], [18]  # percent
_POOLS, _LARGEST_POOL = [10_000, 100_000], 1_000_000
_SECONDS, _LARGE_SECONDS = 0.5, 4.0  # for one pass over the reads
_PASSES_IN_A_BUILD = 120  # embedding the references, or indexing them, may take as long as these


class SearchTask(Task):
    """How often, and how fast, a read finds its own reference or its nearest neighbours.

    The data set's own reads search its references. Then reads with each percentage of `errors`
    search each of the `pools`, which hold that many random references of the data's length.
    `queries` is the most reads that are scored at a point, and a searcher that needs more than
    `seconds` for them is scored on fewer. The budget decides what is left at its default.
    """

    name = "search"
    timed = True
    uses_index = True
    tool_jobs = ("search",)

    errors: Annotated[str, Field(pattern=r"^(auto|\d{1,2}(\|\d{1,2})*)$")] = "auto"
    pools: Annotated[str, Field(pattern=r"^(auto|none|[1-9]\d{1,7}(\|[1-9]\d{1,7})*)$")] = "auto"
    queries: Annotated[int, Field(gt=0)] = 1000
    seconds: Annotated[float, Field(ge=0)] = 0  # at 0, the budget decides

    def measure(self, model: Model, context: Context) -> Measurement:
        most_seconds, notes = _PASSES_IN_A_BUILD * self._seconds(context), list[str]()
        result, preferred = self._measure(
            lambda references: method_searchers(model, context, references, most_seconds, notes),
            context,
        )
        result.index = preferred.setting
        if notes:
            result.settings["indexes_left_out"] = " ".join(notes)
        return result

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        result, preferred = self._measure(
            lambda references: tool_searchers(tool, references), context
        )
        assert isinstance(preferred, ToolSearcher)
        vars(tool).update(preferred.tool.parameter_values())  # which the record shows as chosen
        return result

    def report(self, results: Results) -> list[Block]:
        from levbench.tasks.search_report import report

        return report(results)

    def _measure(
        self, searchers_of: Callable[[Sequences], Searchers], context: Context
    ) -> tuple[Measurement, Searcher]:
        """Every figure, and the searcher that validation prefers for the data's own reads."""
        data, seconds = context.dataset, self._seconds(context)
        problem = problem_of_data(data, self._queries(context), context.subset)
        try:
            points = curve(searchers_of(problem.references)(problem.validation), problem, seconds)
        except OverBudget as reason:
            raise Skip(f"{reason}: raise the budget, or the task's `seconds`") from None
        result = Measurement()
        _record(result, "", problem, points)
        test_reads = len(data.test.sequences)
        if data.pairing == "clusters":
            test_reads -= len(data.test)  # each cluster's reference
        search_s = result.metrics["setup_s"] + test_reads / points[-1].queries_per_s
        result.metrics |= {"test_reads": test_reads, "search_s": search_s}

        length = int(np.median(problem.references.lengths))
        for size in self._pools(context):
            self._sweep(result, searchers_of, random_references(size, length), context)
        return result, points[-1].searcher

    def _sweep(
        self,
        result: Measurement,
        searchers_of: Callable[[Sequences], Searchers],
        references: Sequences,
        context: Context,
    ) -> None:
        """Add each error rate's figures for one pool, or the reason why there are none."""
        percents = self._errors(context)
        names = {percent: f"n{len(references)}_e{percent}_" for percent in percents}
        try:
            searchers = searchers_of(references)
        except OverBudget as reason:
            result.settings |= {f"{name}left_out": str(reason) for name in names.values()}
            return
        for percent, name in names.items():
            problem = noisy_problem(references, percent, self._queries(context))
            try:
                points = curve(searchers(problem.validation), problem, self._seconds(context))
            except OverBudget as reason:
                result.settings[f"{name}left_out"] = str(reason)
            else:
                _record(result, name, problem, points)

    def _queries(self, context: Context) -> int:
        return min(self.queries, context.subset or self.queries)

    def _errors(self, context: Context) -> list[int]:
        if self.errors != "auto":
            return _numbers_in(self.errors)
        return _SMOKE_ERRORS if context.subset else _ERRORS

    def _pools(self, context: Context) -> list[int]:
        if self.pools == "none" or (self.pools == "auto" and context.dataset.pairing != "clusters"):
            return []
        if self.pools != "auto":
            return _numbers_in(self.pools)
        if context.subset:
            return [context.subset]
        return [*_POOLS, _LARGEST_POOL] if context.sequences >= _LARGE_BUDGET else _POOLS

    def _seconds(self, context: Context) -> float:
        return self.seconds or (_LARGE_SECONDS if context.sequences >= _LARGE_BUDGET else _SECONDS)


def _numbers_in(text: str) -> list[int]:
    return sorted(set(map(int, text.split("|"))))


def _record(result: Measurement, prefix: str, problem: Problem, points: list[Point]) -> None:
    """Add one problem's curve, and the figures of the point that validation prefers."""
    preferred, test = points[-1], problem.test
    reads = test.reads[: preferred.reads]
    proposed, _ = preferred.searcher.propose(reads, max(preferred.candidates, *_TOP_PLACES))

    def top(k: int, candidates: int) -> float:
        answers = best_verified(reads, problem.references, proposed[:, :candidates], k + 1)
        return test.recall(*answers, k)

    metrics = {f"top{k}": top(k, max(preferred.candidates, k)) for k in _TOP_PLACES} | {
        f"top{test.wanted}": preferred.recall,
        "top1_unverified": top(1, candidates=1),
        "candidates": preferred.candidates,
        "references": len(problem.references),
        "queries": preferred.reads,
        "setup_s": preferred.searcher.build_seconds,
        "queries_per_s": preferred.queries_per_s,
        "memory_mb": preferred.searcher.megabytes(),
    }
    result.metrics |= {prefix + name: value for name, value in metrics.items()}
    result.arrays[f"{prefix}curve"] = np.array(
        [[point.candidates, point.reads, point.recall, point.queries_per_s] for point in points]
    )
    result.settings[f"{prefix}curve"] = "; ".join(point.searcher.setting for point in points)
