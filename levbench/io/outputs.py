"""Writing where the user asks, and never over anything of theirs."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO

from xopen import xopen

from levbench.errors import UserError
from levbench.io.files import ANY_WRITE_BIT, can_write, replacing
from levbench.io.inputs import STANDARD_STREAM, Input
from levbench.io.locate import SEQUENCE_FILE, is_cluster_output

_COMPRESSIONS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz"}
_BASES = re.compile(rb"[ACGTacgt]{20}")
_STDIN, _STDOUT, _STDERR = 0, 1, 2
_OPEN_FILES = (Path("/dev/fd"), Path("/proc"))  # where a name stands for what the shell opened


def check_output(out: Path, inputs: Iterable[Path], *, is_binary: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something."""
    check_not_an_input(out, inputs)
    if out == STANDARD_STREAM or _open_descriptor(out) is not None:
        if is_binary and out == STANDARD_STREAM and sys.stdout.isatty():
            raise UserError("this output is not text: redirect it, or give --out a file")
    elif out.is_dir():
        raise UserError(f"{out} is a folder: give --out the name of a file")
    elif _holds_sequences(out):  # as after `--out *.fastq`, or `cat reads |` with `--out reads`
        raise UserError(
            f"{out} is a file of sequences, and is not replaced: give --out another name"
        )
    else:
        check_writable(out)


def check_not_an_input(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs under any name, link or redirection."""
    if not (target := _regular_file(out, _STDOUT)):
        return
    for path in inputs:
        if (source := _regular_file(path, _STDIN)) and os.path.samestat(source, target):
            raise UserError(f"{out} is an input, and would be overwritten: give --out another name")


def check_writable(out: Path) -> None:
    """Refuse a write-protected file, even to root, and a file whose folder takes no new one."""
    if out.exists():
        may_write = out.stat().st_mode & ANY_WRITE_BIT and os.access(out, os.W_OK)
        if not may_write:
            raise UserError(f"{out} is write-protected: allow writing, or give --out another name")
        if not out.is_file():
            return
    if out.is_symlink() and Path(os.path.realpath(out)).is_symlink():
        raise UserError(f"{out} is a link that leads in a circle: give --out another name")
    if not can_write(folder := Path(os.path.realpath(out)).parent):
        raise UserError(f"{out} cannot be written, since {folder} cannot: give --out another place")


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


def _holds_sequences(path: Path) -> bool:
    if not path.is_file() or is_cluster_output(path):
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
