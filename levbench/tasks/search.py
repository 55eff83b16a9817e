"""Each test read looks for its reference among all the references of the pool."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.contracts.task import Context, Measurement, Task
from levbench.contracts.tool import Tool
from levbench.data.dataset import Clusters
from levbench.errors import UserError
from levbench.indexes.lookup import Lookup
from levbench.model import Model, compare
from levbench.sequences import Sequences
from levbench.tasks.timing import timed_job

if TYPE_CHECKING:
    from collections.abc import Callable

    from levbench.report.blocks import Block
    from levbench.report.results import Results

CANDIDATES = 1, 2, 5, 10, 20  # verified for each read, at the points of the recall curve
_TOP_PLACES = 1, 5, 10
_COMPARISONS = 10**8  # the sample of reads is as large as this many allow
_WARM_UP_READS = 64


class SearchTask(Task):
    """How often, and how fast, each test read finds its own reference."""

    name = "search"
    timed = True
    uses_index = True
    tool_jobs = ("search",)

    def measure(self, model: Model, context: Context) -> Measurement:
        data = context.dataset
        problem = Problem.of([data.test, data.validation, data.train], context.subset)
        return search_with_model(model, context.new_index, problem)

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        data = context.dataset

        def top1_on_validation() -> float:
            trial = Problem.of([data.validation, data.train], context.subset)
            return search_with_tool(tool, trial).metrics["top1"]

        context.tune(tool, top1_on_validation)
        problem = Problem.of([data.test, data.validation, data.train], context.subset)
        return search_with_tool(tool, problem)

    def report(self, results: Results) -> list[Block]:
        from levbench.tasks.search_report import report

        return report(results)


class Problem(NamedTuple):
    """A sample of reads, and the references among which each has its own."""

    references: np.ndarray  # of strings
    reads: list[str]
    own: np.ndarray  # the number of each read's reference
    all_reads: int  # how many the sample was drawn from

    @classmethod
    def of(cls, splits: list[Clusters], subset: int | None, count: int | None = None) -> Problem:
        """The reads are the first split's. A cluster's first member is taken as its reference."""
        firsts = [split.sequences[split.offsets[:-1][:subset]] for split in splits]
        references = np.array(Sequences.concatenate(firsts).tolist(), dtype=object)
        order = np.random.default_rng(1).permutation(len(references))  # so no tie favours a split
        asking = splits[0]
        offsets = asking.offsets[: subset + 1] if subset else asking.offsets
        reads = np.setdiff1d(np.arange(offsets[-1]), offsets)
        count = subset or count or _COMPARISONS // len(references) + 1
        sample = np.random.default_rng(0).permutation(reads)[:count]
        own = order.argsort()[asking.labels[sample]]
        return cls(references[order], asking.sequences[sample].tolist(), own, len(reads))

    def is_as_near_as_own(self, candidates: np.ndarray, own_edits: np.ndarray) -> np.ndarray:
        """Verify one candidate for each read, by exact distance."""
        return (self.edits_to(candidates) <= own_edits) & (candidates != NOT_FOUND)

    def edits_to(self, candidates: np.ndarray) -> np.ndarray:
        return cpdist(self.reads, self.references[candidates].tolist(), scorer=Levenshtein.distance)

    def seconds_for_all(self, setup: float, querying: float) -> float:
        """The time for all the reads, at the pace of the sample."""
        return setup + querying * self.all_reads / len(self.reads)


def search_with_model(
    model: Model, new_index: Callable[[], Index], problem: Problem
) -> Measurement:
    """Embed and index the references, look up the reads, and verify more and more candidates."""
    space = Space.of(model.method)
    few = model.embed(problem.reads[:_WARM_UP_READS])
    Lookup(new_index(), space).add(few).nearest(few, 1)  # loads the compiled loops
    compare(model.method, few, few)

    start = perf_counter()
    items = model.embed(problem.references)
    lookup = Lookup(new_index(), space).add(items)
    setup = perf_counter() - start

    start = perf_counter()
    queries = model.embed(problem.reads)
    found = lookup.nearest(queries, CANDIDATES[-1])
    # An index may be approximate, so the method's own distance has the last word on the order.
    distance = np.stack([compare(model.method, queries, items[column]) for column in found.T], 1)
    found, distance = _best_first(found, distance)
    querying = perf_counter() - start

    result = Measurement(_scores(problem, found, distance, setup, querying))
    own_edits, recalled = problem.edits_to(problem.own), np.zeros(len(problem.reads), bool)
    curve = []
    for verified, candidates in enumerate(found.T, 1):
        start = perf_counter()
        recalled |= problem.is_as_near_as_own(candidates, own_edits)
        querying += perf_counter() - start
        if verified in CANDIDATES:
            curve.append([verified, recalled.mean(), problem.seconds_for_all(setup, querying)])
    result.arrays["recall_curve"] = np.array(curve)
    return result


def search_with_tool(tool: Tool, problem: Problem) -> Measurement:
    """A tool verifies as it sees fit, so its recall is one point: that of its first answer."""
    references, k = problem.references.tolist(), CANDIDATES[-1]
    _, setup = timed_job(tool, tool.prepare, references)
    answer, querying = timed_job(tool, tool.search, problem.reads, references, k)
    found, distance = map(np.asarray, answer)
    if not found.shape == distance.shape == (len(problem.reads), k):
        raise UserError(f"search gave {found.shape}: it must give two arrays of len(queries) by k")
    found, distance = _best_first(found, distance)
    metrics = _scores(problem, found, distance, setup, querying)
    recall = problem.is_as_near_as_own(found[:, 0], problem.edits_to(problem.own)).mean()
    return Measurement(metrics, {"recall_curve": np.array([[np.nan, recall, metrics["search_s"]]])})


def _best_first(found: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distance = np.where(found == NOT_FOUND, np.inf, distance)
    order = distance.argsort(1, kind="stable")
    return np.take_along_axis(found, order, 1), np.take_along_axis(distance, order, 1)


def _scores(
    problem: Problem, found: np.ndarray, distance: np.ndarray, setup: float, querying: float
) -> dict[str, float]:
    """A reference that ties with others takes the last of their places."""
    to_own = np.where(found == problem.own[:, None], distance, np.inf).min(1, keepdims=True)
    place = (distance <= to_own).sum(1)
    return {f"top{k}": np.mean(place <= k) for k in _TOP_PLACES} | {
        "references": len(problem.references),
        "queries": len(problem.reads),
        "test_reads": problem.all_reads,
        "setup_s": setup,
        "queries_per_s": len(problem.reads) / querying,
        "search_s": problem.seconds_for_all(setup, querying),
    }
