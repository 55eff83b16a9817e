"""A clock that stands still while numba compiles, which it does only the first time."""

import sys
from functools import cache
from time import perf_counter
from typing import Any

_COMPILER = "numba.core.dispatcher"  # nothing is compiled before this has been imported


def working_seconds() -> float:
    """Like `perf_counter`, less the time that numba has spent compiling or loading its cache."""
    if _COMPILER not in sys.modules:
        if _AwaitingNumba not in sys.meta_path:
            sys.meta_path.insert(0, _AwaitingNumba)
        return perf_counter()
    timer = _compile_timer()
    return perf_counter() - (timer.duration if timer.done else 0)


class _AwaitingNumba:
    """Starts the timer if a library brings numba in mid-fit, so that no other fit imports it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name == _COMPILER:
            _compile_timer()


@cache
def _compile_timer() -> Any:
    from numba.core import event

    timer = event.TimingListener()
    event.register("numba:compiler_lock", timer)
    return timer
