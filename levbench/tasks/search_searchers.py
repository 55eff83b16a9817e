"""Methods and tools behind one interface, so that the same things are timed on both sides."""

from collections.abc import Callable, Iterator
from copy import copy
from time import perf_counter
from typing import Protocol

import numpy as np

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.contracts.task import Context
from levbench.contracts.tool import Tool, Tuning
from levbench.errors import UserError
from levbench.indexes.lookup import Lookup
from levbench.model import Model
from levbench.reads.verify import best_verified
from levbench.sequences import Sequences, TooLong
from levbench.tasks.search_problems import Queries
from levbench.tasks.timing import peak_megabytes, seconds, timed_job

_WARM_UP_READS = 64
_PROBE_REFERENCES = 5000  # a larger pool's cost is first estimated from this many
_MOST_VECTOR_BYTES = 4e9


class OverBudget(Exception):
    """A measurement would take too much time or memory. The message says which."""


class Searcher(Protocol):
    """A method with one index, or a tool with one setting, built for one pool.

    Attributes:
        setting: The index or the tool's parameters, as the record names them.
        build_seconds: The time to get from the references to an index that is ready to query.
    """

    setting: str
    build_seconds: float

    def propose(self, reads: Sequences, count: int) -> tuple[np.ndarray, float]:
        """Each read's candidates, best first and filled out with -1, and the seconds taken."""

    def megabytes(self) -> float:
        """The peak memory so far."""


class MethodSearcher:
    """Embeds reads, and looks them up in an index of the references' vectors."""

    def __init__(
        self, model: Model, index: Index, vectors: np.ndarray, embedding_seconds: float
    ) -> None:
        self._model, start = model, perf_counter()
        self._lookup = Lookup(index, Space.of(model.method)).add(vectors)
        self.build_seconds = embedding_seconds + perf_counter() - start
        self.setting = index.description()
        self._lookup.nearest(vectors[:2], 1)  # loads any compiled loops

    def propose(self, reads: Sequences, count: int) -> tuple[np.ndarray, float]:
        found, start = np.full((len(reads), count), NOT_FOUND), perf_counter()
        try:
            found = self._lookup.nearest(self._model.embed(reads), count)
        except TooLong as refusal:  # a read that a model of fixed width refuses is a miss
            fits, start = reads.lengths <= refusal.width, perf_counter()
            found[fits] = self._lookup.nearest(self._model.embed(reads[fits]), count)
        return found, perf_counter() - start

    def megabytes(self) -> float:
        return peak_megabytes()


class ToolSearcher:
    """Has a tool index the references, and then search them."""

    def __init__(self, tool: Tool, references: list[str]) -> None:
        self.tool, self._references = tool, references
        self.setting = ", ".join(f"{key}={value}" for key, value in tool.parameter_values().items())
        _, self._indexing_seconds = timed_job(tool, tool.prepare, references)
        self.build_seconds = self._indexing_seconds

    def propose(self, reads: Sequences, count: int) -> tuple[np.ndarray, float]:
        tool = self.tool
        answer, took = timed_job(tool, tool.search, reads.tolist(), self._references, count)
        found, score = map(np.asarray, answer)
        if not found.shape == score.shape == (len(reads), count):
            raise UserError(
                f"search gave {found.shape}: it must give two arrays of len(queries) by k"
            )
        if tool.query_seconds is not None:  # a user starts the program and loads its index once
            self.build_seconds = self._indexing_seconds + max(took - tool.query_seconds, 0)
            took = tool.query_seconds
        order = np.where(found == NOT_FOUND, np.inf, score).argsort(axis=1, kind="stable")
        return np.take_along_axis(found, order, axis=1).astype(np.int64), took

    def megabytes(self) -> float:
        return self.tool.peak_megabytes or peak_megabytes()


# Gives the searchers to try for some validation reads. It builds each one once for a pool.
Searchers = Callable[[Queries], Iterator[Searcher]]


def method_searchers(
    model: Model, context: Context, references: Sequences, most_seconds: float, notes: list[str]
) -> Searchers:
    """A searcher for each index that is worth trying.

    An index that would take over `most_seconds` to build is left out, and added to `notes`.

    Raises:
        OverBudget: If the references cannot be embedded in that time, or indexed at all.
    """
    space, few = Space.of(model.method), model.embed(references[:_WARM_UP_READS])
    Lookup(context.new_index(), space).add(few).nearest(few, 1)  # loads the compiled loops
    if (size := few[0].nbytes * len(references)) > _MOST_VECTOR_BYTES:
        raise OverBudget(f"the vectors would take {size / 1e9:.1f} GB")
    _require_time("embedding", model.embed, references, most_seconds)
    start = perf_counter()
    vectors = model.embed(references)
    embedding_seconds = perf_counter() - start

    searchers: list[Searcher] = []
    # A second set of indexes is probed, so that the real ones start empty.
    indexes, probes = (context.new_index().alternatives(vectors, space) for _ in range(2))
    for index, probe in zip(indexes, probes, strict=True):
        try:
            _require_time(f"building {index.name}", Lookup(probe, space).add, vectors, most_seconds)
        except OverBudget as reason:
            if len(indexes) == 1:
                raise
            notes.append(f"Among {len(references):,} references an index is left out: {reason}.")
        else:
            searchers.append(MethodSearcher(model, index, vectors, embedding_seconds))
    return lambda validation: iter(searchers)


def _require_time(
    doing: str, work: Callable[..., object], items: Sequences | np.ndarray, most_seconds: float
) -> None:
    if len(items) > _PROBE_REFERENCES:
        needed = seconds(work, items[:_PROBE_REFERENCES]) * len(items) / _PROBE_REFERENCES
        if needed > most_seconds:
            raise OverBudget(f"{doing} would take about {needed:,.0f} s")


def tool_searchers(tool: Tool, references: Sequences) -> Searchers:
    """A searcher for each setting that the tool offers, once it is tuned on the reads."""
    texts, built = references.tolist(), dict[str, Searcher]()

    def searchers(validation: Queries) -> Iterator[Searcher]:
        tuned = copy(tool)

        def recall() -> float:
            k = validation.wanted
            found, _ = ToolSearcher(tuned, texts).propose(validation.reads, k)
            return validation.recall(*best_verified(validation.reads, references, found, k), k)

        tuned.tune(Tuning(*validation.with_answers(references), score=recall))
        for setting in tuned.search_settings():
            variant = copy(tuned)
            vars(variant).update(setting)
            if repr(variant) not in built:
                built[repr(variant)] = ToolSearcher(variant, texts)
            yield built[repr(variant)]

    return searchers
