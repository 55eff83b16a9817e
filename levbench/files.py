"""Where the shared cache is, and how a file is written whole or not at all."""

import os
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path


def cache_dir() -> Path:
    return Path(os.environ.get("LEVBENCH_CACHE") or user_cache_path("levbench")).expanduser()


def write_atomically(path: Path, content: bytes) -> None:
    """A crash, a full disk or a second writer leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
