"""Downloads, against a loopback server that misbehaves as each test tells it to."""

import errno
import gzip
import hashlib
import json
import random
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread
from types import SimpleNamespace

import pytest

import levbench
from levbench.data import download
from levbench.data.download import Remote, fetch
from levbench.data.load import load_dataset
from levbench.io import transfer
from tests.conftest import wait_until
from tests.data import writers as w

CHUNK = transfer.CHUNK_BYTES
BODY = random.Random(0).randbytes(10 * CHUNK)


class Handler(BaseHTTPRequestHandler):
    """Each request gets the next answer in the server's script, and after that a correct one."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        with suppress(ConnectionError):
            self.answer(**(self.server.script.pop(0) if self.server.script else {}))

    def answer(self, status=None, headers=(), body=None, cut=None, ranges=True, then=None):
        body = self.server.files[self.path] if body is None else body
        usual = {}
        if ranges and not status and "Range" in self.headers:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            usual["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        self.send_response(status or 200)
        for name, value in (usual | {"Content-Length": len(body)} | dict(headers)).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])
        if then:
            then()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between attempts, which are noted and not taken."""
    noted = []
    monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=noted.append))
    return noted


@pytest.fixture(autouse=True)
def server(monkeypatch, pool):
    """A loopback server that stands in for every public address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.released = [], [], Event()
    clusters, centers = w.cnr(pool).encode(), w.plain(w.references_of(pool)).encode()
    binned = w.binned(pool).encode()
    record = {
        "files": [{"key": "Erlich.txt", "checksum": f"md5:{hashlib.md5(binned).hexdigest()}"}]
    }
    server.files = {"/k": clusters, "/c": centers, "/e": binned, "/big": BODY}
    server.files["/record"] = json.dumps(record).encode()
    server.url = url = f"http://127.0.0.1:{server.server_port}"
    blob = hashlib.sha1(b"blob %d\0" % len(clusters) + clusters).hexdigest()
    sha256 = hashlib.sha256(centers).hexdigest()
    for name, remote in {
        "CNR_CLUSTERS": Remote(f"{url}/k", "cnr/Clusters.txt", len(clusters), f"git-blob:{blob}"),
        "CNR_CENTERS": Remote(f"{url}/c", "cnr/Centers.txt", len(centers), f"sha256:{sha256}"),
        "FOUNTAIN": Remote(f"{url}/e", "fountain/Erlich.txt", len(binned), record=f"{url}/record"),
    }.items():
        monkeypatch.setattr(download, name, remote)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    stop(server)


@pytest.fixture
def big(server):
    return Remote(f"{server.url}/big", "big", len(BODY), f"md5:{hashlib.md5(BODY).hexdigest()}")


@pytest.fixture
def place(cache):
    (cache / "downloads").mkdir(parents=True)
    return cache / "downloads" / "big"


@pytest.fixture
def partial(place):
    return place.with_name("big.part")


def stop(server):
    server.released.set()
    server.shutdown()
    server.server_close()


def ranges(server):
    return [request["Range"] for request in server.requests]


def test_public_sets_are_downloaded_once(server, expected):
    assert load_dataset("cnr").digest == expected.digest
    sample = load_dataset("fountain[clusters=20]")
    assert (len(sample.train), sample.width) == (12, 160)
    stop(server)
    assert load_dataset("cnr").name == "cnr"
    assert load_dataset("fountain[clusters=20,seed=1]").digest != sample.digest


def test_a_download_has_the_usual_permissions_and_logs_one_line(big, tmp_path, capsys):
    (usual := tmp_path / "usual").touch()
    assert fetch(big).stat().st_mode == usual.stat().st_mode
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize(("name", "file"), [("cnr", "/k"), ("fountain", "/e")])
@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda body: body[:99], "has 99 bytes"), (bytes.lower, "wrong checksum")]
)
def test_a_wrong_file_leaves_nothing(server, cache, name, file, spoil, cause):
    server.files[file] = spoil(whole := server.files[file])
    assert cause in w.refusal(load_dataset, name)
    assert not [path for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock"]
    server.files[file] = whole
    assert load_dataset(name).name == name


def test_offline_the_error_says_at_once_where_to_put_the_file(server, cache, waits):
    stop(server)
    place = cache / "downloads" / "fountain" / "Erlich.txt"
    message = w.refusal(load_dataset, "fountain")
    assert str(place) in message and "Connection refused" in message and not waits
    place.write_bytes(server.files["/e"][:-5])
    assert "delete it" in w.refusal(load_dataset, "fountain")
    place.write_bytes(server.files["/e"])
    assert len(load_dataset("fountain").train) == 18


def test_connecting_times_out_and_is_not_retried(big, monkeypatch, waits):
    def connect(self, _):
        assert self.gettimeout() == transfer.CONNECT_SECONDS
        raise TimeoutError

    monkeypatch.setattr(socket.socket, "connect", connect)
    assert "connecting timed out" in w.refusal(fetch, big) and not waits


def test_the_record_and_the_file_are_retried_under_levbenchs_name(server):
    server.script = [{"status": 429}, {"cut": 9}, {}, {"status": 502}]
    fetch(download.FOUNTAIN)
    agents = [request["User-Agent"] for request in server.requests]
    assert agents == [f"levbench/{levbench.__version__}"] * 5


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize(("before", "address"), [([], "/record"), ([{}], "/e")])
def test_a_refusal_names_its_address_and_is_not_retried(server, waits, status, before, address):
    server.script = [*before, {"status": status}]
    message = w.refusal(fetch, download.FOUNTAIN)
    assert f"{server.url}{address} (HTTP {status} " in message and not waits
    assert download.FOUNTAIN.url in message and message.endswith("fountain/Erlich.txt")


@pytest.mark.parametrize(
    "record",
    [b"<html>", b"[]", b'{"files": []}', b'{"files": [{"key": "Erlich.txt", "checksum": "x:0"}]}'],
)
def test_a_record_without_the_checksum_is_named(server, record):
    server.files["/record"] = record
    assert "/record (it gives no checksum" in w.refusal(fetch, download.FOUNTAIN)


def test_retry_after_is_honoured_and_announced(server, big, waits, capsys):
    asked = ["7", formatdate(time.time() + 60, usegmt=True), formatdate(0, usegmt=True), "soon"]
    server.script = [{"status": 429, "headers": {"Retry-After": each}} for each in asked]
    assert fetch(big).read_bytes() == BODY
    assert waits == [7, pytest.approx(60, abs=5), 0, 8]
    assert "HTTP 429 Too Many Requests. Trying again in 7 s." in capsys.readouterr().err


def test_an_absurd_wait_is_reported_and_not_taken(server, big, waits):
    server.script = [{"status": 503, "headers": {"Retry-After": "86400"}}]
    assert "a wait of 86,400 s" in w.refusal(fetch, big) and not waits


def test_retries_back_off_and_end(server, big, waits):
    server.script = [{"status": 500}] * 9
    assert "HTTP 500" in w.refusal(fetch, big) and waits == [1, 2, 4, 8, 16]


@pytest.mark.parametrize("headers", [{}, {"Content-Length": None}])
def test_a_broken_transfer_resumes_as_long_as_it_progresses(server, big, partial, headers):
    server.script = [{"cut": CHUNK, "headers": headers}] * 9
    assert fetch(big).read_bytes() == BODY and not partial.exists()
    assert ranges(server) == [None, *(f"bytes={n * CHUNK}-" for n in range(1, 10))]


def test_a_stalled_transfer_times_out_and_resumes(server, big, monkeypatch, capsys):
    monkeypatch.setattr(transfer, "STALL_SECONDS", 0.3)
    server.script = [{"cut": CHUNK, "then": server.released.wait}]
    assert fetch(big).read_bytes() == BODY and ranges(server)[1] == f"bytes={CHUNK}-"
    assert "nothing arrived for 0.3 s" in capsys.readouterr().err


def test_a_server_lost_midway_is_retried_and_the_bytes_are_kept(server, big, partial, waits):
    server.script = [{"cut": CHUNK, "then": lambda: stop(server)}]
    assert "Connection refused" in w.refusal(fetch, big) and len(waits) == transfer.RETRIES
    assert partial.read_bytes() == BODY[:CHUNK]


def test_starting_again_for_ever_is_not_progress(server, big, waits):
    server.script = [{"cut": CHUNK, "ranges": False}] * 20
    assert "connection broke" in w.refusal(fetch, big) and len(waits) == transfer.RETRIES


def test_ctrl_c_keeps_the_bytes_for_the_next_run(server, big, place, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(transfer.time, "sleep", interrupt)
    server.script = [{"cut": CHUNK}]
    with pytest.raises(KeyboardInterrupt):
        fetch(big)
    assert not place.exists()
    assert fetch(big).read_bytes() == BODY and ranges(server) == [None, f"bytes={CHUNK}-"]


def test_a_killed_run_is_resumed(server, big, place, partial):
    server.script = [{"cut": 3 * CHUNK, "then": server.released.wait}]
    code = f"from levbench.data.download import Remote, fetch; fetch({big!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as run:
        try:
            wait_until(lambda: partial.exists() and partial.stat().st_size >= CHUNK)
        finally:
            run.kill()
    held = partial.stat().st_size
    assert not place.exists()
    assert fetch(big).read_bytes() == BODY and ranges(server) == [None, f"bytes={held}-"]


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        ({"ranges": False}, 1),
        ({"status": 200, "body": gzip.compress(BODY), "headers": {"Content-Encoding": "gzip"}}, 1),
        ({"status": 416}, 2),
        ({"headers": {"Content-Range": f"bytes 5-{len(BODY) - 1}/{len(BODY)}"}}, 2),
        ({"headers": {"Content-Range": "bytes 99-999/1000"}}, 2),
        ({"headers": {"Content-Range": None}}, 2),
        ({"headers": {"Content-Encoding": "gzip"}}, 2),
    ],
)
def test_a_server_that_cannot_resume_starts_again(server, big, partial, answer, requests):
    partial.write_bytes(b"?" * 99)
    server.script = [answer]
    assert fetch(big).read_bytes() == BODY and ranges(server) == ["bytes=99-", None][:requests]


@pytest.mark.parametrize(("extra", "asked"), [(b"", []), (b"?", [None])])
def test_a_whole_or_overlong_partial_file_asks_for_no_range(server, big, partial, extra, asked):
    partial.write_bytes(BODY + extra)
    assert fetch(big).read_bytes() == BODY and ranges(server) == asked


def test_a_partial_file_that_ends_wrong_is_thrown_away(big, place, partial):
    partial.write_bytes(b"?" * 99)
    assert "wrong checksum" in w.refusal(fetch, big)
    assert not partial.exists() and not place.exists()
    assert fetch(big).read_bytes() == BODY


def test_a_login_page_does_not_cost_the_partial_file(server, big, partial):
    partial.write_bytes(BODY[:99])
    server.script = [{"status": 200, "body": b"<html>"}]
    assert "has 6 bytes" in w.refusal(fetch, big) and partial.read_bytes() == BODY[:99]


def test_an_overlong_answer_is_cut_off(server, big, partial):
    server.script = [{"body": BODY * 2, "headers": {"Content-Length": None}}]
    assert "more than the expected" in w.refusal(fetch, big) and not partial.exists()


def test_a_second_run_waits_for_the_first(server, big, capsys):
    server.script = [{"cut": CHUNK, "then": server.released.wait}]
    with ThreadPoolExecutor() as threads:
        try:
            first = threads.submit(fetch, big)
            wait_until(lambda: "Downloading" in capsys.readouterr().err, 5)
            second = threads.submit(fetch, big)
            wait_until(lambda: "Waiting for another run" in capsys.readouterr().err, 5)
        finally:
            server.released.set()
    assert first.result().read_bytes() == second.result().read_bytes() == BODY
    assert ranges(server) == [None, f"bytes={CHUNK}-"]


def test_a_file_saved_by_hand_during_a_download_is_kept(server, big, place):
    server.script = [{"cut": CHUNK, "then": lambda: place.write_text("mine")}]
    assert "delete it" in w.refusal(fetch, big) and place.read_text() == "mine"


def test_a_file_system_without_hard_links_will_do(big, partial, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    assert fetch(big).read_bytes() == BODY and not partial.exists()


def test_an_unwritable_cache_is_not_blamed_on_the_server(big, cache):
    cache.write_text("a file where the folder should be")
    assert "cannot write" in w.refusal(fetch, big)
