"""Machines unlike this one: a GPU that fails, no fork, a read-only install and a cold compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import levbench_baselines
import numpy as np
import pytest

import levbench
from levbench import Method
from levbench.runs import launcher, worker
from levbench.runs.progress import Progress
from tests.conftest import TINY, errors_of, is_running, spawn, wait_until

FAKE_TORCH = """
from unittest.mock import MagicMock

with open(__file__ + ".imported", "w"):
    pass

def get_device_name(device):
    if not {works}:
        raise RuntimeError("The NVIDIA driver on your system is too old")
    if device not in ("cuda", "cuda:0"):
        raise RuntimeError("invalid device ordinal")
    return "Fake GPU"

cuda = MagicMock(device_count=lambda: 1, get_device_name=get_device_name)
ones = manual_seed = MagicMock()
"""

USING_TORCH = """
import torch

class Network(Counts):
    name = "network"

    def fit(self, training):
        assert training.device == "cpu"
        super().fit(training)
"""

MISBEHAVING = """
class Reports(Counts):
    name = "reports"

    def fit(self, training):
        import multiprocessing
        assert type(multiprocessing.current_process()).__name__ == "SpawnProcess"
        time.sleep(0.6)
        training.progress(0.5)
        super().fit(training)

class Crashes(Counts):
    name = "crashes"

    def fit(self, training):
        os._exit(7)

class Hangs(Counts):
    name = "hangs"

    def fit(self, training):
        Path("pid").write_text(str(os.getpid()))
        time.sleep(600)
"""

CACHING = """
import numba

@numba.njit(cache=True)
def double(x):
    return 2 * x

class Jitted(Counts):
    name = "jitted"

    def embed(self, sequences):
        return super().embed(sequences) * double(1)
"""

EVERY_LOOP = """
import importlib, os, pkgutil, levbench.reads

names = [each.name for each in pkgutil.iter_modules(levbench.reads.__path__, "levbench.reads.")]
members = [each for name in names for each in vars(importlib.import_module(name)).values()]
folders = [each.stats.cache_path for each in members if hasattr(each, "py_func")]
assert folders and all(folder.startswith(os.environ["TMPDIR"]) for folder in folders), folders
"""

SLOW_TO_COMPILE = """
from importlib import import_module

class Compiles(Counts):
    name = "compiles"

    def fit(self, training):
        numba = import_module("".join(["num", "ba"]))  # unseen until it runs, as in a library

        def stub():
            pass

        @numba.extending.overload(stub)
        def while_compiling():
            time.sleep(2)
            return lambda: 1

        numba.njit(lambda: stub())()
        time.sleep(0.2)
        super().fit(training)

class Nests(Counts):
    name = "nests"

    def fit(self, training):
        inner = Compiles()
        inner.k = 2
        training.fit(inner)
        super().fit(training)
"""


def fake_torch(folder, *, works):
    """The environment in which torch is a CUDA build that finds one GPU."""
    (info := folder / "torch-2.99.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: torch\nVersion: 2.99.0\n")
    (info / "top_level.txt").write_text("torch\n")
    (folder / "torch.py").write_text(FAKE_TORCH.format(works=works))
    return {"PYTHONPATH": _path_with(folder)}


def _path_with(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


def finish(*words, environment):
    """A command's exit status, and what it said on standard error."""
    process = spawn(*words, env=environment)
    _, said = process.communicate(timeout=180)
    return process.returncode, said


@pytest.fixture
def broken_gpu(bench):
    return os.environ | fake_torch(bench.folder / "site-packages", works=False)


def test_a_gpu_that_cannot_start_is_passed_over_unless_asked_for(bench, broken_gpu):
    bench.extend(USING_TORCH)
    reads = bench.write("reads.txt", "ACGT\n")
    plugin = "--plugin", bench.plugin
    for words in (
        bench.command("network"),
        ["fit", "network", "--data", TINY, "--budget", "smoke", "--out", "model", *plugin],
        ["embed", "model", reads, "--out", "vectors.npy", *plugin],
    ):
        status, said = finish(*words, environment=broken_gpu)
        [line] = [line for line in said.splitlines() if "GPU" in line]
        assert status == 0 and "too old" in line and "The CPU is used" in line, said

        status, said = finish(*words, "--device", "cuda", environment=broken_gpu)
        [line] = said.splitlines()
        assert status == 2 and "too old" in line and "use --device cpu" in line


def test_methods_without_torch_never_import_it(bench, broken_gpu):
    status, said = finish(*bench.command("counts", "qgram"), environment=broken_gpu)
    assert status == 0 and "GPU" not in said, said
    assert not (bench.folder / "site-packages/torch.py.imported").exists()


def test_macos_does_not_fork(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert worker.start_method() == "spawn"


def test_cells_run_without_fork(bench, monkeypatch):
    class FromScript(Method):
        name = "from-script"
        metric = "l1"

        def embed(self, sequences):
            return np.array([[s.count(base) for base in "AC"] for s in sequences])

    forked = bench.run(FromScript())
    spawning = "from levbench.runs import worker; worker.start_method = lambda: 'spawn'; "
    monkeypatch.setattr(launcher, "_WORKER_PROGRAM", spawning + launcher._WORKER_PROGRAM)
    shares = []
    monkeypatch.setattr(Progress, "advance", lambda self, job, share: shares.append(share))
    bench.extend(MISBEHAVING)

    table = bench.run(FromScript(), "reports", "crashes", force=True).set_index("method")
    assert errors_of(table.loc[["from-script"]].reset_index()) == errors_of(forked)
    assert table.status["reports"] == "ok" and 0.5 in shares
    assert "exited with status 7" in table.reason["crashes"]

    assert list(bench.run("hangs", timeout=3).status) == ["timeout"]
    if (pid := bench.folder / "pid").exists():  # a busy machine may not get that far in time
        wait_until(lambda: not is_running(int(pid.read_text())), 5)


def test_a_read_only_install_and_home(bench):
    # Permissions do not bind root, so a plain file stands wherever a folder would be made.
    site = bench.folder / "site"
    for package in levbench, levbench_baselines:
        source = Path(package.__file__).parent
        shutil.copytree(source, site / package.__name__, ignore=lambda *_: ["__pycache__"])
    for folder in [bench.folder, *filter(Path.is_dir, site.rglob("*"))]:
        (folder / "__pycache__").touch()
    (temporary := bench.folder / "tmp").mkdir()
    settings = ("XDG_", "LEVBENCH_", "NUMBA_", "MPL")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(settings)} | {
        "HOME": str(bench.write("home", "")),
        "TMPDIR": str(temporary),
        "PYTHONPATH": _path_with(site),
    }
    bench.extend(CACHING)
    bench.write("suite.toml", 'sections = ["errors", "by-distance"]\ntiming = "none"')
    for words in (
        bench.command("qgram", "jitted"),
        ["check", "jitted", "--plugin", bench.plugin],
        ["inspect", TINY],
    ):
        status, said = finish(*words, environment=environment)
        assert status == 0 and "Matplotlib" not in said, (words, said)
    assert "qgram" in (bench.out / "report.html").read_text()
    assert list(bench.out.glob("figures/*.svg"))
    assert list(temporary.glob("levbench-*/numba/*/plugin.double*"))
    # numba looks for a cache as each function is defined, so that shows without compiling them.
    subprocess.run([sys.executable, "-P", "-c", EVERY_LOOP], env=environment, check=True)


def test_fit_time_leaves_out_compilation(bench):
    bench.extend(SLOW_TO_COMPILE)
    table = bench.run("compiles", "nests")
    assert list(table.status) == ["ok", "ok"], list(table.reason)
    assert table.fit_s.between(0.2, 2).all(), table.fit_s
