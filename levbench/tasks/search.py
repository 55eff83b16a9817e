"""Each test read looks for its reference among all the references of the pool."""

from time import perf_counter
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from levbench.contracts.index import Space
from levbench.data.dataset import Clusters, Dataset
from levbench.indexes.auto import Auto
from levbench.indexes.lookup import Lookup
from levbench.model import Model, compare
from levbench.sequences import Sequences
from levbench.tasks.task import Measurement, Setting

CANDIDATES = 1, 2, 5, 10, 20
_PAIRS = 10**8  # the sample of reads is as large as this many comparisons allow
_COVERED = 0.999  # of validation reads, by the exact search's cutoff


class Problem(NamedTuple):
    references: np.ndarray  # of strings
    reads: list[str]
    own: np.ndarray  # each read's reference
    test_reads: int


def problem_of(data: Dataset, subset: int | None, count: int | None = None) -> Problem:
    """Where no references are known, each cluster's first read stands in."""
    splits = data.test, data.validation, data.train
    firsts = [split.sequences[split.offsets[:-1][:subset]] for split in splits]
    references = np.array(Sequences.concatenate(firsts).tolist(), dtype=object)
    order = np.random.default_rng(1).permutation(len(references))  # so that no tie favours a split
    reads = _reads_of(data.test, subset)
    count = subset or count or _PAIRS // len(references) + 1
    chosen = np.random.default_rng(0).permutation(reads)[:count]
    return Problem(
        references[order],
        data.test.sequences[chosen].tolist(),
        order.argsort()[data.test.labels[chosen]],
        len(reads),
    )


def measure(model: Model, setting: Setting) -> Measurement:
    return search(model, problem_of(setting.dataset, setting.subset))


def rival(name: str, setting: Setting) -> Measurement:
    return search_exactly(setting.dataset, problem_of(setting.dataset, setting.subset))


def search(model: Model, problem: Problem) -> Measurement:
    references, reads, own, _ = problem
    few = model.embed(reads[:64])
    Lookup(Auto(), Space.of(model.method)).add(few).nearest(few, 1)  # loads the compiled loops
    compare(model.method, few, few)

    start = perf_counter()
    items = model.embed(references)
    index = Lookup(Auto(), Space.of(model.method)).add(items)
    indexed = perf_counter()
    queries = model.embed(reads)
    found = index.nearest(queries, CANDIDATES[-1])
    # An index may be approximate, so the method's own distance has the last word on the order.
    distance = np.stack([compare(model.method, queries, items[column]) for column in found.T], 1)
    distance = np.where(found < 0, np.inf, distance)
    order = distance.argsort(1, kind="stable")
    found, distance = np.take_along_axis(found, order, 1), np.take_along_axis(distance, order, 1)
    elapsed = perf_counter() - indexed

    truth, hit, curve = _exact(reads, references[own]), np.zeros(len(reads), bool), []
    result = _scores(distance, found == own[:, None], problem, indexed - start, elapsed)
    for done, column in enumerate(found.T, 1):
        before = perf_counter()
        hit |= (_exact(reads, references[column]) <= truth) & (column >= 0)
        elapsed += perf_counter() - before
        if done in CANDIDATES:
            curve.append([done, hit.mean(), _total(problem, indexed - start, elapsed)])
    result.arrays["recall_curve"] = np.array(curve)
    return result


def search_exactly(data: Dataset, problem: Problem) -> Measurement:
    members, split = _reads_of(data.validation, None)[:20_000], data.validation
    to_own = _exact(
        split.sequences[members].tolist(), split.sequences[split.offsets[split.labels[members]]]
    )
    cutoff = int(np.quantile(to_own, _COVERED, method="higher")) if len(to_own) else None
    references, kept = problem.references.tolist(), CANDIDATES[-1]
    distance = np.full((len(problem.reads), kept), np.inf)
    is_own = np.zeros(distance.shape, bool)
    elapsed = 0.0
    for first in range(0, len(problem.reads), 512):
        start = perf_counter()
        rows = cdist(
            problem.reads[first : first + 512],
            references,
            scorer=Levenshtein.distance,
            score_cutoff=cutoff,
            dtype=np.int16,
        )
        elapsed += perf_counter() - start
        for read, row in enumerate(rows, first):
            within = np.flatnonzero(row <= (np.inf if cutoff is None else cutoff))
            within = within[row[within].argsort()[:kept]]
            distance[read, : len(within)] = row[within]
            is_own[read, : len(within)] = within == problem.own[read]
    result = _scores(distance, is_own, problem, 0, elapsed)
    recall = np.isfinite(distance[:, 0]).mean()
    result.arrays["recall_curve"] = np.array(
        [[len(references), recall, result.metrics["search_s"]]]
    )
    result.metrics |= {} if cutoff is None else {"cutoff": cutoff}
    return result


def _scores(
    distance: np.ndarray, is_own: np.ndarray, problem: Problem, setup: float, querying: float
) -> Measurement:
    """A reference that ties with others takes the last of their places."""
    to_own = np.where(is_own, distance, np.inf).min(1, keepdims=True)
    rank = (distance <= to_own).sum(1)
    metrics = {f"top{k}": np.mean(rank <= k) for k in (1, 5, 10)} | {
        "references": len(problem.references),
        "queries": len(problem.reads),
        "test_reads": problem.test_reads,
        "setup_s": setup,
        "queries_per_s": len(problem.reads) / querying,
        "search_s": _total(problem, setup, querying),
    }
    return Measurement(metrics)


def _total(problem: Problem, setup: float, querying: float) -> float:
    """Seconds for all the test reads, at the pace of the sample."""
    return setup + querying * problem.test_reads / len(problem.reads)


def _reads_of(clusters: Clusters, subset: int | None) -> np.ndarray:
    offsets = clusters.offsets[: subset + 1] if subset else clusters.offsets
    return np.setdiff1d(np.arange(offsets[-1]), offsets)


def _exact(a: list[str], b: np.ndarray | Sequences) -> np.ndarray:
    return cpdist(a, b.tolist(), scorer=Levenshtein.distance)
