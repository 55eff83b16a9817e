"""The one error that users see without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import extract_tb


class UserError(ValueError):
    """Bad usage or bad input. The message is one line that names the cause and the fix."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among those known."""
    choices = sorted(known)
    if not choices:
        return UserError(f"unknown {kind} {name!r}: there are none, so remove it")
    hint = "".join(f"did you mean {near!r}? " for near in get_close_matches(name, choices, 1))
    return UserError(f"unknown {kind} {name!r}: {hint}Choose from {', '.join(choices)}")


def one_line(error: BaseException) -> str:
    """An exception as reports show it: short, and with files named but not located."""
    text = " ".join(str(error).split())
    text = re.sub(r"""(?<![\w.])/(?:[^/'"():,]+/)+""", "", text)[:300]
    if isinstance(error, UserError):
        return text
    frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename.endswith(".py")]
    place = ""
    if frames and not isinstance(error, SyntaxError):  # whose own text says where
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    return f"{type(error).__name__}: {text}{place}"
