"""The public data sets, downloaded once into the cache and checked.

pooch is slow to import, so the functions that need it import it themselves.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from levbench.errors import UserError
from levbench.io.files import cache_dir

_CHUNK_BYTES = 2**20
_GIT_BLOB = "git-blob"  # git's name for a file's content, which pooch cannot check
_WRONG_CHECKSUM = "has the wrong checksum"


@dataclass(frozen=True)
class Remote:
    """A file to download.

    Attributes:
        url: Where it is.
        name: Its path within the cache's downloads folder.
        size: Its size in bytes.
        checksum: `algorithm:hex`, where the algorithm is one of hashlib's or "git-blob".
        record: The address of a Zenodo record that gives the checksum, where none is known here.
    """

    url: str
    name: str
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
    """The Clustered Nanopore Reads set: its file of clusters, and its file of references."""
    return fetch(CNR_CLUSTERS), fetch(CNR_CENTERS)


def fetch_fountain() -> Path:
    """The binned reads of DNA Fountain."""
    return fetch(FOUNTAIN)


def fetch(remote: Remote) -> Path:
    """The file's place in the cache. It is there whole and checked, or not at all.

    Raises:
        UserError: The download failed, or the file that is already there is not the right one.
    """
    path = cache_dir() / "downloads" / remote.name
    if path.is_file():
        # pooch would overwrite a wrong file, but the user may have saved this one by hand.
        if fault := _size_fault(path, remote) or _checksum_fault(path, remote):
            raise UserError(f"{path} {fault}: delete it to download it again")
        return path
    advice = f"try again, or save it yourself as {path}"
    try:
        _retrieve(remote, path)
    except _WrongFile as fault:
        raise UserError(f"the download of {remote.url} {fault}: {advice}") from None
    except (OSError, ValueError, LookupError) as error:  # the errors of requests are OSErrors
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise UserError(f"cannot download {remote.url} ({cause}): {advice}") from None
    return path


class _WrongFile(Exception):
    """What arrived is not the file that was expected. The message says how it differs."""


def _retrieve(remote: Remote, path: Path) -> None:
    import pooch

    path.parent.mkdir(parents=True, exist_ok=True)  # even offline, for a file saved by hand
    checksum = remote.checksum or _recorded_checksum(remote.record, path.name)
    known_hash = None if checksum.startswith(_GIT_BLOB) else checksum

    def downloader(url: str, output_file: str, _: object) -> None:
        draft = Path(output_file)
        draft.unlink()  # pooch makes it private to its owner, and a cache may be shared
        with draft.open("xb") as file, _progress_bar() as progress:
            shown = _FileWithProgress(file, progress, remote)
            pooch.HTTPDownloader(chunk_size=_CHUNK_BYTES)(url, shown, None)
        if fault := _size_fault(draft, remote):
            raise _WrongFile(fault)
        if not known_hash and (fault := _checksum_fault(draft, remote)):
            raise _WrongFile(fault)

    try:
        with _pooch_silenced():
            pooch.retrieve(remote.url, known_hash, path.name, path.parent, downloader=downloader)
    except OSError:
        raise  # some errors of requests are ValueErrors too
    except ValueError:  # which is how pooch reports a hash that does not match
        raise _WrongFile(_WRONG_CHECKSUM) from None


def _size_fault(path: Path, remote: Remote) -> str | None:
    size = path.stat().st_size
    return None if size == remote.size else f"has {size:,} bytes in place of {remote.size:,}"


def _checksum_fault(path: Path, remote: Remote) -> str | None:
    if not remote.checksum:
        return None
    algorithm, _, expected = remote.checksum.partition(":")
    if algorithm == _GIT_BLOB:
        found = hashlib.sha1(b"blob %d\0" % remote.size + path.read_bytes()).hexdigest()
    else:
        from pooch import file_hash

        found = file_hash(str(path), algorithm)
    return None if found == expected else _WRONG_CHECKSUM


def _recorded_checksum(record: str, name: str) -> str:
    """The checksum that a Zenodo record gives for the file of this name."""
    from pooch import HTTPDownloader

    answer = BytesIO()
    HTTPDownloader()(record, answer, None)
    # Zenodo has had two spellings of a file's entry.
    files = json.loads(answer.getvalue())["files"]
    checksum = {file.get("key") or file["filename"]: file["checksum"] for file in files}[name]
    return checksum if ":" in checksum else f"md5:{checksum}"


@contextmanager
def _pooch_silenced() -> Iterator[None]:
    """pooch logs each attempt and advice for programmers, which would bury a one-line error."""
    from pooch import get_logger

    logger = get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    return Progress(*columns, console=console, disable=not console.is_terminal)


class _FileWithProgress:
    """A file that advances a progress bar as it is written to."""

    def __init__(self, file: IO[bytes], progress: Progress, remote: Remote) -> None:
        self._file, self._progress, self._remote = file, progress, remote
        self._task = progress.add_task(f"Downloading {remote.name}", total=remote.size)

    def write(self, chunk: bytes) -> None:
        # A log gets one line, and only once bytes arrive, so that an offline error stands alone.
        if self._progress.disable and not self._file.tell():
            self._progress.console.print(
                f"Downloading {self._remote.name} ({self._remote.size:,} B)"
            )
        self._progress.advance(self._task, self._file.write(chunk))

    def flush(self) -> None:
        self._file.flush()
