"""The median time of a job that may take a moment or minutes."""

from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter

from levbench.contracts.tool import Tool
from levbench.tasks.timing import timed_job

_REPEATS = 3
_STEADY_SECONDS = 5  # a run that takes longer varies too little to be worth repeating


def median_job[Answer](
    tool: Tool, job: Callable[..., Answer], *arguments: object, once: bool
) -> tuple[Answer, float]:
    """A tool's last answer, and the median of its times as `timed_job` counts them."""
    return _repeated(partial(timed_job, tool, job, *arguments), once)


def median_call[Answer](work: Callable[[], Answer], *, once: bool) -> tuple[Answer, float]:
    """A function's last answer, and the median of its times."""

    def timed() -> tuple[Answer, float]:
        start = perf_counter()
        return work(), perf_counter() - start

    return _repeated(timed, once)


def _repeated[Answer](
    timed: Callable[[], tuple[Answer, float]], once: bool
) -> tuple[Answer, float]:
    runs = [timed()]
    if not once and runs[0][1] < _STEADY_SECONDS:
        runs += [timed() for _ in range(_REPEATS - 1)]
    return runs[-1][0], median(seconds for _, seconds in runs)
