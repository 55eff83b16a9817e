"""The errors that users see without a traceback, and how any other is shown in a report."""

import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import extract_tb, format_exception

OUT_OF_MEMORY = "ran out of memory"

_NO_MEMORY = re.compile(
    r"can(not|'t) allocate memory|out of memory|bad_alloc|failed to map segment|start new thread"
    r"|load shared object file",
    re.IGNORECASE,
)
_LONGEST_REASON = 300  # characters
_FOLDERS = re.compile(
    r"""(?<![\w.:/~])/(?:[^/'"():,]+/)+"""
)  # an absolute path, less its last part


class UserError(ValueError):
    """Bad usage or bad input. The message is one line that names the cause and the fix."""


class Damaged(UserError):
    """A stored file is not what was written."""


class Skip(Exception):
    """Raise this from a plugin that cannot run here, such as a tool that is not installed.

    The message says why. The report shows it, and the run does not count as failed.
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among those known."""
    choices = sorted(known)
    if not choices:
        return UserError(f"unknown {kind} {name!r}: there are none, so remove it")
    hint = "".join(f"did you mean {near!r}? " for near in get_close_matches(name, choices, 1))
    return UserError(f"unknown {kind} {name!r}: {hint}Choose from {', '.join(choices)}")


def is_out_of_memory(error: BaseException) -> bool:
    """Libraries say so in many ways, and a library that no longer fits fails to import."""
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def without_folders(text: str) -> str:
    """The text with each absolute path cut down to its last part. Results get published."""
    return _FOLDERS.sub("", text)


def one_line(error: BaseException) -> str:
    """An exception as reports show it: short, and with files named but not located."""
    text = without_folders(" ".join(str(error).split()))[:_LONGEST_REASON]
    if isinstance(error, UserError | Skip):
        return text
    if is_out_of_memory(error):
        return f"{OUT_OF_MEMORY} ({text or type(error).__name__})"
    frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename.endswith(".py")]
    place = ""
    if frames and not isinstance(error, SyntaxError):  # whose own text says where
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    return f"{type(error).__name__}: {text}{place}"


def whole_traceback(error: BaseException) -> str:
    """Every frame of an exception and of its causes, with files named as Python imports them.

    Results folders get published, so the text does not say where on this machine the files lie.
    """
    text = "".join(format_exception(error))
    roots = filter(None, [*sys.path, str(Path(__file__).parents[1])])
    for folder in sorted(roots, key=len, reverse=True):
        text = text.replace(f'File "{folder.rstrip("/")}/', 'File "')
    # Lines of source code are indented by four spaces, and stay as they were written.
    lines = text.splitlines(keepends=True)
    return "".join(line if line.startswith("    ") else without_folders(line) for line in lines)
