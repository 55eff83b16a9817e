"""Saying how far a long command has come, on the standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from time import monotonic

from levbench.io.reads import Reads

_TERMINAL_SECONDS = 2.0, 0.2  # before the first report, and between two
_LOG_SECONDS = 10.0, 30.0
_CLEAR_LINE = "\r\x1b[K"
_COMPILING = "Compiling, which may take a minute. Later runs start at once."


class Progress:
    """A quick command shows nothing. A terminal gets one changing line, and a log a few lines.

    As a context, it leaves the terminal's line empty for whatever is printed next.
    """

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        delay, self._interval = _TERMINAL_SECONDS if self._in_place else _LOG_SECONDS
        self._start = monotonic()
        self._due, self._has_line = self._start + delay, False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def __call__(self, step: str, share: float) -> None:
        """Report the share of a step that is done."""
        self._show(f"{step}, {share:.0%}" if share else step)

    def counting(self, step: str, batches: Iterable[Reads]) -> Iterator[Reads]:
        """The same batches, with the reads so far reported."""
        count = 0
        for batch in batches:
            yield batch
            count += len(batch)
            self._show(f"{step}, {count:,} reads")

    def noting_compilation(self) -> AbstractContextManager[object]:
        """A context that says, once, if numba has to compile something that it has not cached."""
        from numba.core import event

        progress = self

        class Notice(event.Listener):
            is_given = False

            def on_start(self, event: object) -> None:
                if not self.is_given:
                    self.is_given = True
                    progress.clear()
                    print(_COMPILING, file=sys.stderr, flush=True)

            def on_end(self, event: object) -> None:
                pass

        return event.install_listener("numba:compile", Notice())

    def clear(self) -> None:
        """Take the line off the terminal, as before writing there."""
        if self._has_line:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
            self._has_line = False

    def _show(self, text: str) -> None:
        if (now := monotonic()) < self._due:
            return
        self.clear()
        minutes, seconds = divmod(int(now - self._start), 60)
        end = "" if self._in_place else "\n"
        print(f"[{minutes}:{seconds:02}] {text}", end=end, file=sys.stderr, flush=True)
        self._due, self._has_line = now + self._interval, self._in_place
