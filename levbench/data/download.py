"""The public data sets, downloaded once into the cache and checked.

A download grows as `NAME.part`, which a later run resumes, and takes its name once it is checked.
pooch is slow to import, so the function that needs it imports it itself.
"""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from levbench.errors import UserError
from levbench.io.files import cache_dir
from levbench.io.transfer import TransferError, complete_file, read_url

_GIT_BLOB = "git-blob"  # git's name for a file's content, which pooch cannot check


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
    if not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)  # even offline, for a file saved by hand
            with _only_downloader(path):
                # Another run may have finished the file while this one waited.
                if not path.is_file() and _download(remote, path):
                    return path
        except TransferError as error:
            advice = f"try again, or save it yourself as {path}"
            raise UserError(f"cannot download {remote.url} ({error}): {advice}") from None
        except OSError as error:
            advice = "make room or set LEVBENCH_CACHE to another folder"
            raise UserError(f"cannot write {path} ({error.strerror or error}): {advice}") from None
    # A wrong file is not replaced, because the user may have saved it by hand.
    if fault := _fault(path, remote.size, remote.checksum):
        raise UserError(f"{path} {fault}: delete it to download it again")
    return path


@contextmanager
def _only_downloader(path: Path) -> Iterator[None]:
    """Keep other runs away from the partial file. A run that dies loses its lock."""
    lock = FileLock(f"{path}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another run that is downloading {path}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _download(remote: Remote, path: Path) -> bool:
    """Download and check the file. The result is False if the user saved one there meanwhile."""
    checksum = remote.checksum or _recorded_checksum(remote, path)
    partial = path.with_name(f"{path.name}.part")
    with _progress_bar(remote) as on_progress:
        complete_file(remote.url, partial, remote.size, on_progress)
    if fault := _fault(partial, remote.size, checksum):
        partial.unlink()
        raise TransferError(f"it {fault}")
    return _move_unless_taken(partial, path)


def _move_unless_taken(partial: Path, path: Path) -> bool:
    with suppress(OSError):
        path.hardlink_to(partial)  # unlike a rename, this never replaces a file
    if not path.exists():  # the file system has no hard links
        partial.rename(path)
        return True
    was_moved = path.samefile(partial)
    partial.unlink()
    return was_moved


def _fault(path: Path, size: int, checksum: str) -> str | None:
    """How the file differs from the one expected, if it does. An empty checksum is not checked."""
    if (found_size := path.stat().st_size) != size:
        return f"has {found_size:,} bytes in place of {size:,}"
    if not checksum:
        return None
    algorithm, _, expected = checksum.partition(":")
    if algorithm == _GIT_BLOB:
        found = hashlib.sha1(b"blob %d\0" % size + path.read_bytes()).hexdigest()
    else:
        from pooch import file_hash

        found = file_hash(str(path), algorithm)
    return None if found == expected else "has the wrong checksum"


def _recorded_checksum(remote: Remote, path: Path) -> str:
    """The checksum that the file's Zenodo record gives for it."""
    try:
        return _checksum_in(read_url(remote.record), path.name)
    except TransferError as error:
        advice = f"try again, or save {remote.url} yourself as {path}"
        raise UserError(f"cannot read the record {remote.record} ({error}): {advice}") from None


def _checksum_in(record: bytes, name: str) -> str:
    try:
        # Zenodo has had two spellings of a file's entry.
        files = json.loads(record)["files"]
        checksum = {file.get("key") or file["filename"]: file["checksum"] for file in files}[name]
        checksum = checksum if ":" in checksum else f"md5:{checksum}"
        hashlib.new(checksum.partition(":")[0])  # an unknown algorithm fails before the download
    except ValueError, LookupError, TypeError, AttributeError:
        raise TransferError(f"it gives no checksum for {name}") from None
    return checksum


@contextmanager
def _progress_bar(remote: Remote) -> Iterator[Callable[[int], None]]:
    """A function that shows on standard error how many of the file's bytes are there."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        task = progress.add_task(f"Downloading {remote.name}", total=remote.size)

        def show(bytes_held: int) -> None:
            # A log gets one line, and only once bytes arrive, so an offline error stands alone.
            if progress.disable and not progress.tasks[0].completed:
                console.print(f"Downloading {remote.name} ({remote.size:,} B)")
            progress.update(task, completed=bytes_held)

        yield show
