"""HTTP transfers that time out, wait for a busy server and resume where they broke off.

urllib3's `Retry` stops watching once the headers have arrived, so it cannot mend a transfer that
breaks later. The one loop in `_with_retries` therefore counts every kind of failure.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

import levbench

CONNECT_SECONDS = 4.0  # short, so that a machine with no network fails soon
STALL_SECONDS = 30.0  # the longest silence from a server that has been reached
RETRIES = 5  # in a row, without progress
FIRST_WAIT_SECONDS = 1.0  # doubled at each retry, unless the server names a wait
LONGEST_WAIT_SECONDS = 300  # beyond this, the user would rather be told than kept waiting
CHUNK_BYTES = 2**16  # a broken connection loses the chunk that was being read


class TransferError(Exception):
    """An address did not give what was expected. The message is the status or the cause."""


class _Temporary(TransferError):
    """A failure that another attempt may mend, after `wait` seconds if the server named a wait."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class _Unreachable(_Temporary):
    """No connection could be made."""


def read_url(url: str) -> bytes:
    """The whole of a small document.

    Raises:
        TransferError: It could not be had.
    """

    def attempt() -> bytes:
        with _get(url) as response:
            _check_status(response)
            return response.content

    return _with_retries(url, attempt, bytes_held=lambda: 0)


def complete_file(url: str, partial: Path, size: int, on_progress: Callable[[int], None]) -> None:
    """Download what the file `partial` lacks of its `size` bytes. It need not exist yet.

    `on_progress` is given the file's length each time that it grows.

    Raises:
        TransferError: The file is not complete. What arrived stays, for a later call.
    """

    def attempt() -> None:
        if _length(partial) > size:
            partial.unlink()
        if _length(partial) < size:
            _download_rest(url, partial, size, on_progress)

    _with_retries(url, attempt, bytes_held=lambda: _length(partial))


def _with_retries[Result](
    url: str, attempt: Callable[[], Result], bytes_held: Callable[[], int]
) -> Result:
    retries, most_held, was_reached = 0, bytes_held(), False
    while True:
        try:
            return attempt()
        except _Temporary as failure:
            if isinstance(failure, _Unreachable) and not was_reached:
                raise  # probably offline, which waiting does not mend
            was_reached = True
            # Only a new furthest point is progress. Otherwise a server that ignores Range and
            # always breaks off would be tried for ever.
            if bytes_held() > most_held:
                retries, most_held = 0, bytes_held()
            if retries == RETRIES:
                raise TransferError(f"{failure}, after {RETRIES} retries") from None
            wait = FIRST_WAIT_SECONDS * 2**retries if failure.wait is None else failure.wait
            print(f"{url}: {failure}. Trying again in {wait:.0f} s.", file=sys.stderr)
            time.sleep(wait)
            retries += 1


def _download_rest(url: str, partial: Path, size: int, on_progress: Callable[[int], None]) -> None:
    """Make one request, and add its answer to the partial file."""
    start = _length(partial)
    with _get(url, start) as response:
        if _is_unusable_range(response, start, size):
            partial.unlink(missing_ok=True)
            cause = f"HTTP {response.status_code} without the range that was asked for"
            raise _Temporary(cause)
        _check_status(response)
        is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        if not is_resumed:
            # This comes first so that a proxy's login page does not cost the bytes already held.
            _check_announced_size(response, size)
        with partial.open("ab" if is_resumed else "wb") as file:
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk)
                if file.tell() > size:
                    partial.unlink()
                    raise TransferError(f"it has more than the expected {size:,} bytes")
                on_progress(file.tell())
            file.flush()
            os.fsync(file.fileno())
    if _length(partial) < size:
        raise _Temporary(f"it ended after {_length(partial):,} of {size:,} bytes")


@contextmanager
def _get(url: str, start: int = 0) -> Iterator[requests.Response]:
    """The answer from byte `start` on. A failure, even within its body, is a `TransferError`."""
    headers = {
        "User-Agent": f"levbench/{levbench.__version__}",  # Zenodo has refused that of requests
        "Accept-Encoding": "identity",  # a range of compressed bytes is no range of the file
    }
    if start:
        headers["Range"] = f"bytes={start}-"
    timeout = CONNECT_SECONDS, STALL_SECONDS
    try:
        with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
            yield response
    except requests.RequestException as error:
        raise _explained(error) from None


def _explained(error: requests.RequestException) -> TransferError:
    """The error of requests as a short cause, in the class that says whether to retry."""
    root: BaseException = error
    while deeper := root.__cause__ or root.__context__:
        if not isinstance(root, requests.RequestException) and isinstance(root, OSError):
            break  # the operating system's own words are the clearest
        root = deeper
    cause = getattr(root, "strerror", None) or str(root)
    is_timeout = isinstance(root, TimeoutError)
    if error.args and isinstance(error.args[0], MaxRetryError):  # how a failure to connect comes
        return _Unreachable("connecting timed out" if is_timeout else cause)
    if is_timeout:
        return _Temporary(f"nothing arrived for {STALL_SECONDS:g} s")
    if isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError):
        return _Temporary("the connection broke")
    return TransferError(cause)


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
        return
    cause = f"HTTP {status} {response.reason}".strip()
    if status != HTTPStatus.TOO_MANY_REQUESTS and status < HTTPStatus.INTERNAL_SERVER_ERROR:
        raise TransferError(cause)
    wait = _requested_wait(response)
    if wait is not None and wait > LONGEST_WAIT_SECONDS:
        raise TransferError(f"{cause}, and the server asks for a wait of {round(wait):,} s")
    raise _Temporary(cause, wait)


def _requested_wait(response: requests.Response) -> float | None:
    """The seconds that `Retry-After` asks for, as a number or a date, if it is there and valid."""
    parser = Retry()
    parser.retry_after_max = sys.maxsize  # or urllib3 would shorten the wait that is reported
    try:
        return parser.parse_retry_after(response.headers["Retry-After"])
    except KeyError, InvalidHeader, ValueError, OverflowError:
        return None


def _is_unusable_range(response: requests.Response, start: int, size: int) -> bool:
    """Whether the server refused the range, or sent a part that does not continue the file."""
    if response.status_code != HTTPStatus.PARTIAL_CONTENT:
        return start > 0 and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
    sent = response.headers.get("Content-Range", "")  # such as "bytes 100-999/1000"
    fits = sent.startswith(f"bytes {start}-") and sent.endswith((f"/{size}", "/*"))
    return not fits or _is_compressed(response)


def _check_announced_size(response: requests.Response, size: int) -> None:
    announced = response.headers.get("Content-Length", "")
    if announced.isdecimal() and int(announced) != size and not _is_compressed(response):
        raise TransferError(f"it has {int(announced):,} bytes in place of {size:,}")


def _is_compressed(response: requests.Response) -> bool:
    return response.headers.get("Content-Encoding", "identity").lower() != "identity"


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
