"""What a method costs: reads embedded a second, and pairs compared beside exact distance."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Gt
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from levbench.contracts.task import Context, Measurement, Task
from levbench.model import Model, compare_all, require_agreement
from levbench.tasks.timing import POOL, PairTimer, rate, sample_reads, summary

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

# A method that embeds slowly gets a smaller pool to compare, but never one too small to be fair.
_SECONDS_TO_EMBED_POOL = 0.25
_SMALLEST_POOL = 512


class EmbeddingTask(Task):
    """How many reads a method embeds in a second, and how many pairs it compares.

    `pairs_per_s` is the rate of the method's `distance_all`, and `exact_pairs_per_s` is that of
    exact distance on the same reads. The two take turns. The method gets the median of its turns,
    and exact distance its best in processor time, so that a busy machine flatters no method.
    """

    name = "embedding"
    timed = True
    repeats: Annotated[int, Gt(0)] = 3

    def measure(self, model: Model, context: Context) -> Measurement:
        reads = sample_reads(context.dataset, context.subset)
        start = perf_counter()
        metrics = rate("embed_per_s", lambda n: model.embed(reads[:n]), len(reads), self.repeats)
        pool = int(np.clip(metrics["embed_per_s"] * _SECONDS_TO_EMBED_POOL, _SMALLEST_POOL, POOL))
        metrics |= self._pair_rates(model, reads[:pool], brief=context.subset is not None)
        return Measurement(metrics | {"embed_timed_s": perf_counter() - start})

    def _pair_rates(self, model: Model, reads: list[str], brief: bool) -> dict[str, float]:
        method, vectors = model.method, model.embed(reads)
        method_timer = PairTimer(method.distance_all, vectors, brief)
        u, v = method_timer.sides
        require_agreement(method, u, v, compare_all(method, u, v))
        exact_timer = PairTimer(_exact_distances, reads, brief)
        turns = [
            (method_timer.rate(), exact_timer.rate(processor_only=True))
            for _ in range(self.repeats)
        ]
        method_rates, exact_rates = zip(*turns, strict=True)
        return summary("pairs_per_s", method_rates) | {"exact_pairs_per_s": max(exact_rates)}

    def report(self, results: Results) -> list[Block]:
        return []  # its rates are columns of the tables of errors


def _exact_distances(a: list[str], b: list[str]) -> np.ndarray:
    return cdist(a, b, scorer=Levenshtein.distance)
