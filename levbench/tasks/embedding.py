"""Reads embedded a second: strings in, vectors out."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from levbench.model import Model
from levbench.tasks.task import Measurement, Setting, seconds

_MOST_READS = 16_384
_LONG_ENOUGH = 0.15  # seconds for one timed call


def measure(model: Model, setting: Setting, repeats: int = 3) -> Measurement:
    reads = sample(setting)
    start = perf_counter()
    result = rate("embed_per_s", lambda count: model.embed(reads[:count]), len(reads), repeats)
    result.metrics["embed_timed_s"] = perf_counter() - start
    return result


def sample(setting: Setting) -> list[str]:
    """Test reads in random order: neighbours from one cluster would flatter any cache."""
    reads = setting.dataset.test.sequences
    order = np.random.default_rng(0).permutation(len(reads))
    return reads[np.resize(order, setting.subset or _MOST_READS)].tolist()


def rate(name: str, work: Callable[[int], object], most: int, repeats: int) -> Measurement:
    """Items a second: the median of the repeats, and their range as a share of it.

    The batch grows until a call is long enough to time, which is also the warm-up.
    """
    count = min(64, most)
    work(count)
    while count < most and (took := seconds(work, count)) < _LONG_ENOUGH:
        count = min(most, int(count * np.clip(1.5 * _LONG_ENOUGH / took, 1.5, 16)))
    rates = [count / seconds(work, count) for _ in range(repeats)]
    median = float(np.median(rates))
    return Measurement({name: median, f"{name}_spread": float(np.ptp(rates)) / median})
