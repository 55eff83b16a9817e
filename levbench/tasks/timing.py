"""How the timed tasks take a rate."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

import numpy as np

from levbench.contracts.tool import Tool
from levbench.data.dataset import Dataset

Answer = TypeVar("Answer")

_MOST_READS = 16_384
_FIRST_BATCH = 64
_LONG_ENOUGH = 0.15  # seconds for one timed call
_LEAST_GROWTH, _MOST_GROWTH = 1.5, 16  # of the batch, from one trial to the next


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """How long one call takes."""
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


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
    rates = [batch * each / seconds(work, batch) for _ in range(repeats)]
    median = float(np.median(rates))
    return {name: median, f"{name}_spread": float(np.ptp(rates)) / median}


def timed_job(tool: Tool, job: Callable[..., Answer], *arguments: object) -> tuple[Answer, float]:
    """A tool's answer and its seconds: those of its programs if it ran any, or else of the call."""
    programs_before, start = tool.program_seconds, perf_counter()
    answer = job(*arguments)
    return answer, (tool.program_seconds - programs_before) or (perf_counter() - start)
