"""Recall against speed on one problem: validation chooses the points, and test reads score them."""

from collections.abc import Iterable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from levbench.reads.verify import best_verified
from levbench.sequences import Sequences
from levbench.tasks.search_problems import Problem, Queries
from levbench.tasks.search_searchers import OverBudget, Searcher

CANDIDATES = 1, 4, 16, 64, 256  # verified for each read, at the points of a curve

_NEGLIGIBLE_RECALL = 0.0025  # a slower point must gain more than this on validation reads
_LEAST_SPEED_RATIO = 1.4  # between neighbouring points of a curve: each takes time to score
_PROBE_READS = 32
_LEAST_READS = 200  # a slow searcher is scored on fewer reads than the rest, but on this many
_MOST_OVERRUN = 20  # times its allowance, that a searcher may take over those
_TIMED_BATCHES = 3


class Point(NamedTuple):
    """A searcher that has so many candidates verified, and how it did on so many reads."""

    searcher: Searcher
    candidates: int
    reads: int
    recall: float
    queries_per_s: float


def curve(searchers: Iterable[Searcher], problem: Problem, seconds: float) -> list[Point]:
    """The test figures of the points that validation keeps. It prefers the last.

    Args:
        searchers: Those to try. A tool's come fastest first.
        problem: The pool that they were built for, and the reads.
        seconds: About how long one pass over the reads may take.

    Raises:
        OverBudget: If every searcher is too slow to be scored.
    """
    tried: list[Point] = []
    for searcher in searchers:
        tried += _validated(searcher, problem, seconds)
        kept = frontier(tried)
        is_solved = bool(kept) and kept[-1].recall >= 1 - _NEGLIGIBLE_RECALL
        if is_solved and all(point.searcher is not searcher for point in kept):
            break  # the rest are slower still, and have nothing to gain
    if not tried:
        raise OverBudget(f"{_LEAST_READS} reads would take over {_MOST_OVERRUN * seconds:g} s")
    return [_tested(point, problem) for point in spaced(frontier(tried))]


def frontier(points: list[Point]) -> list[Point]:
    """The points that recall more than every faster one does, fastest first."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: -point.queries_per_s):
        if not kept or point.recall > kept[-1].recall + _NEGLIGIBLE_RECALL:
            kept.append(point)
    return kept


def spaced(points: list[Point]) -> list[Point]:
    """The last point of a frontier, and those before it whose speeds are well apart."""
    kept = points[-1:]
    for point in reversed(points):
        if point.queries_per_s >= _LEAST_SPEED_RATIO * kept[0].queries_per_s:
            kept.insert(0, point)
    return kept


def _validated(searcher: Searcher, problem: Problem, seconds: float) -> list[Point]:
    """A point for each number of candidates until all is found, or none if it is too slow."""
    queries, references = problem.validation, problem.references
    probe = queries.reads[:_PROBE_READS]
    pace = len(probe) / searcher.propose(probe, queries.wanted)[1]
    if min(_LEAST_READS, len(queries)) / pace > _MOST_OVERRUN * seconds:
        return []
    affordable = max(int(pace * seconds), _LEAST_READS)
    reads = queries.reads[:affordable]

    # One long list of candidates gives the recall of every shorter one. The time to propose a
    # shorter one lies between those of the two extremes, which is close enough to choose by.
    counts = sorted({max(each, queries.wanted) for each in CANDIDATES})
    batch = reads[: len(reads) // _TIMED_BATCHES + 1]
    least_each = searcher.propose(batch, counts[0])[1] / len(batch)
    proposed, took = searcher.propose(reads, counts[-1])
    most_each = max(took / len(reads), least_each)

    points: list[Point] = []
    for count in counts:
        start = perf_counter()
        answers = _verified(queries, reads, references, proposed[:, :count])
        verifying = (perf_counter() - start) / len(reads)
        proposing = float(np.interp(count, [counts[0], counts[-1]], [least_each, most_each]))
        recall = queries.recall(*answers, queries.wanted)
        points.append(Point(searcher, count, affordable, recall, 1 / (proposing + verifying)))
        if recall >= 1 - _NEGLIGIBLE_RECALL:
            break
    return points


def _tested(point: Point, problem: Problem) -> Point:
    """The recall over all the reads, and the median rate of the batches that they come in."""
    queries = problem.test
    count = min(point.reads, len(queries))
    batches = np.array_split(np.arange(count), min(_TIMED_BATCHES, count))
    searches = [
        _search(point.searcher, queries, queries.reads[batch], problem.references, point.candidates)
        for batch in batches
    ]
    found, edits, rates = zip(*searches, strict=True)
    recall = queries.recall(np.concatenate(found), np.concatenate(edits), queries.wanted)
    return point._replace(reads=count, recall=recall, queries_per_s=float(np.median(rates)))


def _search(
    searcher: Searcher, queries: Queries, reads: Sequences, references: Sequences, candidates: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """The verified answers and their edits, and the reads a second with verification counted."""
    proposed, proposing = searcher.propose(reads, candidates)
    start = perf_counter()
    found, edits = _verified(queries, reads, references, proposed)
    return found, edits, len(reads) / (proposing + perf_counter() - start)


def _verified(
    queries: Queries, reads: Sequences, references: Sequences, proposed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One answer more than is wanted, which shows whether the last ties with another."""
    return best_verified(reads, references, proposed, queries.wanted + 1)
