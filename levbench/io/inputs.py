"""A file that the user gave, as bytes or as lines, whatever its compression and line endings."""

import codecs
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

import numpy as np
from xopen import xopen

from levbench.errors import UserError

STANDARD_STREAM = Path("-")

_BLOCK_BYTES = 2**17  # which stay in the processor's cache
_HEAD_BYTES = 4096
_NOT_ASCII = bytes(range(128, 256))
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SPACE_AT_EITHER_END = re.compile(rb"^[ \t]+|[ \t]+$", re.MULTILINE)
_NEWLINE, _SPACE, _TAB = b"\n \t"

Line = tuple[int, str]  # its number, from 1, and its text


@dataclass(frozen=True)
class Input:
    """A file that can be read more than once, and what messages call it."""

    path: Path
    name: str

    def __str__(self) -> str:
        return self.name

    def error(self, line: int, problem: str) -> UserError:
        """The error for a problem on one of its lines."""
        return UserError(f"{self}, line {line}: {problem}")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Its bytes, decompressed. The content says how, and the name is not asked."""
        try:
            raw = os.fdopen(os.open(self.path, os.O_RDONLY), "rb")  # xopen would trust a name
        except OSError as error:
            raise UserError(f"{self}: {error.strerror}: give a readable file") from None
        try:
            with raw, xopen(raw, "rb", threads=0) as stream:
                yield stream
        except UserError, MemoryError:
            raise
        except Exception as error:  # each decompressor has an error type of its own
            problem = f"the file is truncated or damaged ({error}): copy or download it again"
            raise UserError(f"{self}: {problem}") from None

    def head(self) -> bytes:
        """Its first few thousand bytes."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def blocks(self) -> Iterator[bytes]:
        """Its text in blocks of whole lines, which end in `\\n` and have no space at either end."""
        encoding = encoding_of(self.head().rstrip(_NOT_ASCII))  # whose last letter may be cut
        with self.open() as stream:
            is_utf8 = encoding == "utf_8"
            text = stream if is_utf8 else codecs.EncodedFile(stream, "utf_8", encoding, "replace")
            while block := text.read(_BLOCK_BYTES):
                yield _tidied(block.removeprefix(codecs.BOM_UTF8) + text.readline())

    def lines(self) -> Iterator[Line]:
        """The lines that are not blank."""
        number = 0
        for block in self.blocks():
            for line in block.decode(errors="replace").split("\n")[:-1]:
                number += 1
                if line:
                    yield number, line


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 or cp1252. DNA reads like no language, so no text is too odd to be taken."""
    from charset_normalizer import from_bytes  # which a plugin's import should not wait for

    best = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    return best.encoding if best else "utf_8"


@contextmanager
def rereadable(path: Path) -> Iterator[Input]:
    """The file itself, or a temporary copy if it is a pipe or `-`, the standard input."""
    if path != STANDARD_STREAM and path.is_file():
        yield Input(path, str(path))
        return
    if path == STANDARD_STREAM and sys.stdin.isatty():
        raise UserError("- is the standard input, which is a terminal: pipe the reads into it")
    with NamedTemporaryFile(prefix="levbench-") as copy:
        if path == STANDARD_STREAM:
            shutil.copyfileobj(sys.stdin.buffer, copy, _BLOCK_BYTES)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy, _BLOCK_BYTES)
        copy.flush()
        yield Input(Path(copy.name), "stdin" if path == STANDARD_STREAM else str(path))


def _tidied(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not block.endswith(b"\n"):
        block += b"\n"
    # Looking only beside the line ends is many times quicker than the regular expression.
    letters = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(letters == _NEWLINE)
    beside_ends = letters.take(np.concatenate([ends - 1, ends + 1]), mode="wrap")
    has_spaces = ((beside_ends == _SPACE) | (beside_ends == _TAB)).any()
    return _SPACE_AT_EITHER_END.sub(b"", block) if has_spaces else block
