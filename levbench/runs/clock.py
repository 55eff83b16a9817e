"""A clock that stands still while numba compiles, which it does only the first time."""

from functools import cache
from time import perf_counter
from typing import Any


def working_seconds() -> float:
    """Like `perf_counter`, less the time that numba has spent compiling or loading its cache."""
    timer = _compile_timer()
    return perf_counter() - (timer.duration if timer.done else 0)


@cache
def _compile_timer() -> Any:
    # Imported even for a method that shows no sign of numba: a library may bring it in mid-fit.
    from numba.core import event

    timer = event.TimingListener()
    event.register("numba:compiler_lock", timer)
    return timer
