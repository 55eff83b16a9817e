"""A clock that stands still while numba compiles, which it does only the first time."""

import sys
from functools import cache
from time import perf_counter
from typing import Any


def working_seconds() -> float:
    """Like `perf_counter`, less the time that numba has spent compiling or loading its cache."""
    compiling = _compile_timer().seconds if "numba" in sys.modules else 0
    return perf_counter() - compiling


@cache
def _compile_timer() -> Any:
    from numba.core import event

    class Timer(event.Listener):
        seconds = 0.0
        _depth = 0  # one function's compilation starts those of the functions that it calls

        def on_start(self, _: object) -> None:
            if not self._depth:
                self._start = perf_counter()
            self._depth += 1

        def on_end(self, _: object) -> None:
            self._depth -= 1
            if not self._depth:
                self.seconds += perf_counter() - self._start

    timer = Timer()
    event.register("numba:compiler_lock", timer)
    return timer
