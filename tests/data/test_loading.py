"""The cache, sampling and the text of `inspect`."""

import subprocess
import sys
from pathlib import Path

import pytest

from levbench.cli.inspect import describe
from levbench.data import load, local, reasons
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
