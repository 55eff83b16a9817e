"""The cache, sampling, downloads and the text of `inspect`."""

import hashlib
import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pooch
import pytest

from levbench.cli.inspect import describe
from levbench.data import download, load, local, reasons
from levbench.data.download import Remote
from levbench.data.load import load_dataset
from tests.data import writers as w


def test_the_cache_follows_content_and_not_paths(write, pool, monkeypatch):
    first = load_dataset(write(w.binned(pool), "a.txt"))
    assert load_dataset(write(w.binned(pool[1:]), "a.txt")).digest != first.digest
    monkeypatch.delattr(local, "read_clusters")
    moved = load_dataset(write(w.binned(pool), "b.txt"))
    assert (moved.name, moved.digest, moved.test[0]) == ("b.txt", first.digest, first.test[0])


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + b"?" * 9])
def test_a_damaged_entry_is_rebuilt(write, pool, cache, capsys, damage):
    path = write(w.binned(pool))
    load_dataset(path)
    [entry] = cache.glob("data/*")
    entry.write_bytes(damage(whole := entry.read_bytes()))
    load_dataset(path)
    assert entry.read_bytes() == whole and "damaged" in capsys.readouterr().err


def test_an_unwritable_cache_does_not_stop_a_load(write, pool, expected, cache):
    cache.write_text("a file where the folder should be")
    assert load_dataset(write(w.binned(pool))).digest == expected.digest


def test_the_cache_key_names_modules_that_exist():
    package = Path(load.__file__).parent.parent
    assert all(any(package.glob(pattern)) for pattern in load.PREPARING_MODULES)


def test_a_path_wins_over_a_name(write, pool, expected, monkeypatch):
    monkeypatch.chdir(write(w.binned(pool), "fountain-sim").parent)
    assert load_dataset("fountain-sim").digest == expected.digest


def test_the_front_door_imports_nothing_slow():
    code = "import sys, levbench.data.load, levbench.data.local; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "pooch", "pandas", "torch"} & set(modules)


def test_a_large_binned_file_is_sampled_in_any_order(write, pool, monkeypatch):
    monkeypatch.setattr(local, "SAMPLE_BASES", 15_000)
    halves = [(first, reads[start::2]) for start in (0, 1) for first, reads in pool[::-1]]
    a, b = load_dataset(write(w.binned(pool))), load_dataset(write(w.binned(halves)))
    assert a.digest == b.digest and a.set_aside[reasons.NOT_SAMPLED] > 0


@pytest.mark.parametrize("render", [w.binned, w.table])
def test_inspect_fits_a_terminal_and_gives_reasons(write, pool, render):
    text = describe(write(render([(pool[0][0], [*pool[0][1], "ACGT"]), *pool[1:]])), None)
    assert max(map(len, text.splitlines())) <= 100
    assert reasons.OFF_LENGTH in text and "substitutions per base" in text


@pytest.fixture
def server(monkeypatch, pool):
    """A loopback server that stands in for every public address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.path == "/record" else server.spoil(body))

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    clusters, centers = w.cnr(pool).encode(), w.plain(w.references_of(pool)).encode()
    binned = w.binned(pool).encode()
    record = {
        "files": [{"key": "Erlich.txt", "checksum": f"md5:{hashlib.md5(binned).hexdigest()}"}]
    }
    server.files = {"/k": clusters, "/c": centers, "/e": binned}
    server.files["/record"], server.spoil = json.dumps(record).encode(), bytes
    url = f"http://127.0.0.1:{server.server_port}"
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


def stop(server):
    server.shutdown()
    server.server_close()


def test_public_sets_are_downloaded_once(server, expected):
    assert load_dataset("cnr").digest == expected.digest
    sample = load_dataset("fountain[clusters=20]")
    assert (len(sample.train), sample.width) == (12, 160)
    stop(server)
    assert load_dataset("cnr").name == "cnr"
    assert load_dataset("fountain[clusters=20,seed=1]").digest != sample.digest


def test_a_download_has_the_usual_permissions_and_logs_one_line(server, tmp_path, capsys, caplog):
    pooch.get_logger().addHandler(caplog.handler)
    try:
        path = download.fetch(download.CNR_CLUSTERS)
    finally:
        pooch.get_logger().removeHandler(caplog.handler)
    (usual := tmp_path / "usual").touch()
    assert path.stat().st_mode == usual.stat().st_mode
    assert len(capsys.readouterr().err.splitlines()) == 1 and not caplog.records


@pytest.mark.parametrize("name", ["cnr", "fountain"])
@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda body: body[:99], "try again"), (bytes.lower, "wrong checksum")]
)
def test_a_bad_transfer_leaves_nothing(server, cache, name, spoil, cause):
    server.spoil = spoil
    assert cause in w.refusal(load_dataset, name)
    assert not [path for path in cache.rglob("*") if path.is_file()]
    server.spoil = bytes
    assert load_dataset(name).name == name


def test_offline_the_error_says_where_to_put_the_file(server, cache):
    stop(server)
    place = cache / "downloads" / "fountain" / "Erlich.txt"
    assert str(place) in w.refusal(load_dataset, "fountain")
    place.write_bytes(server.files["/e"][:-5])
    assert "delete it" in w.refusal(load_dataset, "fountain")
    place.write_bytes(server.files["/e"])
    assert len(load_dataset("fountain").train) == 18
