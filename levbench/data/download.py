"""The public data sets, downloaded once into the cache and checked."""

import hashlib
import json
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO
from uuid import uuid4

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from levbench.errors import UserError
from levbench.io.files import cache_dir


@dataclass(frozen=True)
class Remote:
    """A checksum is `algorithm:hex`. Where none is known, the Zenodo `record` gives it."""

    url: str
    name: str  # under the cache's downloads folder
    size: int
    checksum: str = ""
    record: str = ""


_CNR = (
    "https://raw.githubusercontent.com/microsoft/clustered-nanopore-reads-dataset/"
    "6938f44796185902a08381943c2895782886c5c3"
)
CNR_CLUSTERS = Remote(
    f"{_CNR}/Clusters.txt",
    "cnr/Clusters.txt",
    30_452_518,
    "git-blob:95a71c77cb82f6d501d6aa99c7415591565c5ae3",
)
CNR_CENTERS = Remote(
    f"{_CNR}/Centers.txt",
    "cnr/Centers.txt",
    1_120_000,
    "sha256:b70e723ef0d83a88f7b3e483b932b0279628a0eae39cb4e41d99b9e367c5341e",
)
FOUNTAIN = Remote(
    "https://zenodo.org/records/14296588/files/Erlich.txt",
    "fountain/Erlich.txt",
    1_977_247_465,
    record="https://zenodo.org/api/records/14296588",
)


def fetch_cnr() -> tuple[Path, Path]:
    return fetch(CNR_CLUSTERS), fetch(CNR_CENTERS)


def fetch_fountain() -> Path:
    return fetch(FOUNTAIN)


def fetch(remote: Remote) -> Path:
    """The file's place in the cache. It is there whole and checked, or not at all."""
    path = cache_dir() / "downloads" / remote.name
    if path.is_file():
        if fault := _fault(path, remote.size, remote.checksum):
            raise UserError(f"{path} {fault}: delete it to download it again")
        return path
    by_hand = f"try again, or save it yourself as {path}"
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        checksum = remote.checksum or _recorded_checksum(remote.record, path.name)
        with draft.open("wb") as file:
            _download(remote, file)
        fault = _fault(draft, remote.size, checksum)
        if not fault:
            draft.replace(path)
    except (OSError, ValueError, LookupError) as error:  # the errors of requests are OSErrors
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise UserError(f"cannot download {remote.url} ({cause}): {by_hand}") from None
    finally:
        if draft.exists():
            draft.unlink()
    if fault:
        raise UserError(f"the download of {remote.url} {fault}: {by_hand}")
    return path


def _fault(path: Path, size: int, checksum: str) -> str | None:
    if (found := path.stat().st_size) != size:
        return f"has {found:,} bytes in place of {size:,}"
    if not checksum:
        return None
    algorithm, _, expected = checksum.partition(":")
    digest = (
        hashlib.sha1(b"blob %d\0" % size) if algorithm == "git-blob" else hashlib.new(algorithm)
    )
    with path.open("rb") as file:
        hashlib.file_digest(file, lambda: digest)
    return None if digest.hexdigest() == expected else "has the wrong checksum"


def _recorded_checksum(record: str, name: str) -> str:
    from pooch import HTTPDownloader

    answer = BytesIO()
    HTTPDownloader()(record, answer, None)
    # Zenodo has had two spellings of a file's entry.
    files = json.loads(answer.getvalue())["files"]
    checksum = {file.get("key") or file["filename"]: file["checksum"] for file in files}[name]
    return checksum if ":" in checksum else f"md5:{checksum}"


def _download(remote: Remote, file: IO[bytes]) -> None:
    from pooch import HTTPDownloader

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        shown = _Shown(file, progress, remote)
        HTTPDownloader(chunk_size=1 << 20)(remote.url, shown, None)


class _Shown:
    """A file that reports what is written to it."""

    def __init__(self, file: IO[bytes], progress: Progress, remote: Remote) -> None:
        self.file, self.progress, self.remote, self.flush = file, progress, remote, file.flush
        self.task = progress.add_task(f"Downloading {remote.name}", total=remote.size)

    def write(self, chunk: bytes) -> None:
        # A log gets one line, and only once bytes arrive, so that an offline error stands alone.
        if self.progress.disable and not self.file.tell():
            self.progress.console.print(f"Downloading {self.remote.name} ({self.remote.size:,} B)")
        self.progress.advance(self.task, self.file.write(chunk))
