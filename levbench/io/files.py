"""Where the shared cache is, and how a file is written whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_IMODE
from tempfile import gettempdir
from typing import BinaryIO
from uuid import uuid4

from platformdirs import user_cache_path

from levbench.errors import UserError

ANY_WRITE_BIT = 0o222
_OWNER_ONLY = 0o700


def cache_dir() -> Path:
    """The folder of fits and prepared data that all runs share.

    It is `LEVBENCH_CACHE` if that is set, and otherwise the user's usual cache folder. Where the
    home folder is read-only, as in a cluster's container, it is a private temporary folder.
    """
    if chosen := os.environ.get("LEVBENCH_CACHE"):
        return Path(chosen).expanduser()
    usual = user_cache_path("levbench")
    return usual if can_write(usual) else _temporary_cache()


def redirect_library_caches() -> None:
    """Where the home folder is read-only, give numba and Matplotlib folders in levbench's cache.

    Otherwise numba's `cache=True` raises in a read-only install, and Matplotlib warns.
    """
    for library, variable in ("numba", "NUMBA_CACHE_DIR"), ("matplotlib", "MPLCONFIGDIR"):
        if variable not in os.environ and not can_write(user_cache_path(library)):
            os.environ[variable] = str(cache_dir().absolute() / library)
            if library == "numba" and library in sys.modules:  # it has read its settings already
                sys.modules["numba"].config.reload_config()


def can_write(folder: Path) -> bool:
    """Whether this process may create files in the folder, making it first if need be."""
    folder = folder.absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    has_write_bit = nearest.stat().st_mode & ANY_WRITE_BIT  # which root would not need
    return nearest.is_dir() and bool(has_write_bit) and os.access(nearest, os.W_OK | os.X_OK)


def _temporary_cache() -> Path:
    folder = Path(gettempdir(), f"levbench-{os.getuid()}")
    folder.mkdir(mode=_OWNER_ONLY, exist_ok=True)
    # The cache holds compiled code, so nobody else may have put anything there.
    found = folder.lstat()
    if found.st_uid != os.getuid() or S_IMODE(found.st_mode) != _OWNER_ONLY:
        raise UserError(f"{folder} is not private to you: set LEVBENCH_CACHE to a folder that is")
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A crash, a full disk or a second writer leaves the old file or the new one.

    The new one has the old one's permissions.
    """
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():  # before any content, which may be private
                _copy_permissions(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    found = source.stat()
    # Only root may give a file away, and some disks have no owners or modes.
    for owner in found.st_uid, -1:
        with suppress(OSError):
            os.chown(target, owner, found.st_gid)
    with suppress(OSError):
        target.chmod(S_IMODE(found.st_mode))


def write_atomically(path: Path, content: bytes) -> None:
    """Make `content` the whole of the file, as `replacing` does."""
    with replacing(path) as file:
        file.write(content)
