"""Compiling per-base loops with numba, whether or not its usual cache can be written."""

from collections.abc import Callable
from typing import Any

import numba

from levbench.io.files import redirect_library_caches


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(cache=True, **options)` that also works in a read-only install.

    numba keeps its machine code beside the source or in the home folder. A cluster's container
    may allow neither, and the code then goes into levbench's own cache, or is not kept at all.
    """

    def compile_lazily(function: Callable[..., Any]) -> Any:
        redirect_library_caches()
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # numba found no folder that it may write to
            return numba.njit(**options)(function)

    return compile_lazily
