"""How the timed tasks take a rate."""

import sys
from collections.abc import Callable, Sequence
from resource import RUSAGE_SELF, getrusage
from time import perf_counter, process_time
from typing import Any

import numpy as np

from levbench.contracts.tool import Tool
from levbench.data.dataset import Dataset

POOL = 2048  # the most reads that are compared all against all

_MOST_READS = 16_384
_FIRST_BATCH = 64
_LONG_ENOUGH = 0.15  # seconds for one timed call
_LEAST_GROWTH, _MOST_GROWTH = 1.5, 16  # of the batch, from one trial to the next
_FIRST_SIDE = 4  # of a square of pairs: one pair of long reads can take a millisecond
_TURN, _BRIEF_TURN = 0.06, 0.005  # seconds for one timing of all pairs


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """How long one call takes."""
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def peak_megabytes() -> float:
    """The peak memory of this whole process, with its libraries and the data set."""
    units_in_a_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    return getrusage(RUSAGE_SELF).ru_maxrss / units_in_a_megabyte


def sample_reads(dataset: Dataset, count: int | None = None) -> list[str]:
    """Test reads in random order: neighbours from one cluster would flatter any cache."""
    reads = dataset.test.sequences
    order = np.random.default_rng(0).permutation(len(reads))
    return reads[np.resize(order, count or _MOST_READS)].tolist()


def rate(
    name: str, work: Callable[[int], object], most: int, repeats: int, each: int = 1
) -> dict[str, float]:
    """Items a second as `name`, the median of the repeats, and their range as `name_spread`.

    `work(n)` does a batch of n, at most `most`, of which every one counts as `each` items. The
    batch grows until a call is long enough to time, which is also the warm-up.
    """
    batch = min(_FIRST_BATCH, most)
    work(batch)
    while batch < most and (took := seconds(work, batch)) < _LONG_ENOUGH:
        growth = np.clip(_LEAST_GROWTH * _LONG_ENOUGH / took, _LEAST_GROWTH, _MOST_GROWTH)
        batch = min(most, int(batch * growth))
    return summary(name, [batch * each / seconds(work, batch) for _ in range(repeats)])


def summary(name: str, rates: Sequence[float]) -> dict[str, float]:
    """The median of some rates as `name`, and their range as a share of it as `name_spread`."""
    median = float(np.median(rates))
    return {name: median, f"{name}_spread": float(np.ptp(rates)) / median}


class PairTimer:
    """Times a function that compares each of some items with each of as many others.

    The square of pairs grows until it is long enough to time or holds every item, so that slow
    and fast functions take about the same time to measure. That is also the warm-up.

    Args:
        compare_all: Takes two lists or arrays of items.
        items: Reads or vectors, from which both sides are taken.
        brief: Whether to spend only a few milliseconds on each timing.

    Attributes:
        sides: The two arguments with which the function is timed.
    """

    def __init__(self, compare_all: Callable[[Any, Any], object], items: Any, brief: bool) -> None:
        self._compare_all, self._rng = compare_all, np.random.default_rng(0)
        self._turn = _BRIEF_TURN if brief else _TURN
        # In the same order, a library could see that the sides are equal and do half the work.
        others = items[::-1].copy()
        side = _FIRST_SIDE
        compare_all(items[:side], others[:side])  # the first call may compile
        while side < len(items):
            # The quicker of two calls, so that one interruption does not stop the growth.
            took = min(
                seconds(compare_all, _shuffled(items[:side], self._rng), others[:side])
                for _ in range(2)
            )
            if took > self._turn / 4:  # doubling the side would overrun a turn
                break
            side *= 2
        self.sides = items[:side], others[:side]

    def rate(self, processor_only: bool = False) -> float:
        """Pairs a second, over one turn.

        Args:
            processor_only: Count processor time alone, which a busy machine does not lengthen.
                Otherwise it is the longer of that and the clock's time, so that neither more
                threads nor work in another process or on a GPU come free.
        """
        calls, clock, processor = 0, 0.0, 0.0
        while not calls or clock < self._turn:
            # In a new order each time, or a function that remembers its answers would seem fast.
            sides = [_shuffled(side, self._rng) for side in self.sides]
            start, processor_start = perf_counter(), process_time()
            self._compare_all(*sides)
            clock += perf_counter() - start
            processor += process_time() - processor_start
            calls += 1
        # Some systems count processor time so coarsely that a brief turn gets none.
        took = processor if processor_only and processor else max(clock, processor)
        return calls * len(self.sides[0]) ** 2 / took


def _shuffled(items: Any, rng: np.random.Generator) -> Any:
    order = rng.permutation(len(items))
    return items[order] if isinstance(items, np.ndarray) else [items[i] for i in order]


def timed_job[Answer](
    tool: Tool, job: Callable[..., Answer], *arguments: object
) -> tuple[Answer, float]:
    """A tool's answer and its seconds: those of its programs if it ran any, or else of the call."""
    programs_before, start = tool.program_seconds, perf_counter()
    answer = job(*arguments)
    return answer, (tool.program_seconds - programs_before) or (perf_counter() - start)
