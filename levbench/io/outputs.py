"""Writing where the user asks, and never over anything of theirs."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import combinations
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO

from xopen import xopen

from levbench.errors import UserError
from levbench.io.files import ANY_WRITE_BIT, can_write, replacing
from levbench.io.inputs import STANDARD_STREAM, Input
from levbench.io.locate import SEQUENCE_FILE, is_own_output

_COMPRESSIONS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz"}
_BASES = re.compile(rb"[ACGTacgt]{20}")
_STDIN, _STDOUT, _STDERR = 0, 1, 2
_OPEN_FILES = (Path("/dev/fd"), Path("/proc"))  # where a name stands for what the shell opened


def check_outputs(outputs: Mapping[str, Path], inputs: Sequence[Path]) -> None:
    """Check each option's output as `check_output` does, and refuse two that are the same."""
    for option, out in outputs.items():
        check_output(out, inputs, option=option)
    for (option, out), (other_option, other) in combinations(outputs.items(), 2):
        if _identity(out) == _identity(other) and out != Path(os.devnull):
            raise UserError(f"{option} and {other_option} are both {out}: give each its own name")


def check_output(
    out: Path, inputs: Iterable[Path], *, is_binary: bool = False, option: str = "--out"
) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something."""
    check_not_an_input(out, inputs, option)
    if out == STANDARD_STREAM or _open_descriptor(out) is not None:
        if is_binary and out == STANDARD_STREAM and sys.stdout.isatty():
            raise UserError(f"this output is not text: redirect it, or give {option} a file")
    elif out.is_dir():
        raise UserError(f"{out} is a folder: give {option} the name of a file")
    elif _holds_sequences(out):  # as after `--out *.fastq`, or `cat reads |` with `--out reads`
        raise UserError(
            f"{out} is a file of sequences, and is not replaced: give {option} another name"
        )
    else:
        check_writable(out, option)


def check_not_an_input(out: Path, inputs: Iterable[Path], option: str = "--out") -> None:
    """Refuse an output that is one of the inputs under any name, link or redirection."""
    if not (target := _regular_file(out, _STDOUT)):
        return
    for path in inputs:
        if (source := _regular_file(path, _STDIN)) and os.path.samestat(source, target):
            raise UserError(
                f"{out} is an input, and would be overwritten: give {option} another name"
            )


def check_writable(out: Path, option: str = "--out") -> None:
    """Refuse a write-protected file, even to root, and a file whose folder takes no new one."""
    if out.exists():
        may_write = out.stat().st_mode & ANY_WRITE_BIT and os.access(out, os.W_OK)
        if not may_write:
            raise UserError(
                f"{out} is write-protected: allow writing, or give {option} another name"
            )
        if not out.is_file():
            return
    if out.is_symlink() and Path(os.path.realpath(out)).is_symlink():
        raise UserError(f"{out} is a link that leads in a circle: give {option} another name")
    if not can_write(folder := Path(os.path.realpath(out)).parent):
        raise UserError(
            f"{out} cannot be written, since {folder} cannot: give {option} another place"
        )


@contextmanager
def writing(out: Path) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all. `-` is the standard output, and `.gz` compresses."""
    compression: Any = _COMPRESSIONS.get(out.suffix.lower())
    with _opened(out) as file:
        if compression:
            with xopen(file, "wb", format=compression, threads=0) as compressed:
                yield compressed
        else:
            yield file
        file.flush()


def _identity(out: Path) -> object:
    """What is the same for all names of a file, whether or not it exists yet."""
    try:
        found = os.fstat(_STDOUT) if out == STANDARD_STREAM else out.stat()
    except OSError:
        return os.path.realpath(out)
    return found.st_dev, found.st_ino


def _holds_sequences(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size or is_own_output(path):
        return False
    with suppress(UserError):
        return bool(SEQUENCE_FILE.search(path.name) or _BASES.search(Input(path, "").head()))
    return False


def _opened(out: Path) -> AbstractContextManager[BinaryIO]:
    if out == STANDARD_STREAM:
        sys.stdout.flush()
        return nullcontext(sys.stdout.buffer)
    if (descriptor := _open_descriptor(out)) is not None:  # so that `>> log` appends
        return os.fdopen(os.dup(descriptor), "wb")
    return replacing(out)


def _open_descriptor(out: Path) -> int | None:
    """The number under which the shell has opened this file for us already, if it has."""
    if out.name.isdigit() and any(map(out.is_relative_to, _OPEN_FILES)) and out.exists():
        return int(out.name)
    for descriptor in _STDOUT, _STDERR:
        if out.exists() and os.path.samestat(out.stat(), os.fstat(descriptor)):
            return descriptor
    return None


def _regular_file(path: Path, stream: int) -> os.stat_result | None:
    try:
        found = os.fstat(stream) if path == STANDARD_STREAM else path.stat()
    except OSError:
        return None
    return found if S_ISREG(found.st_mode) else None
