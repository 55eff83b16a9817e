import os
import shutil
import signal
import subprocess
import sys
import time
from textwrap import dedent

import psutil
import pytest

import levbench

# Tests run side by side, where a library's threads would only spin while they wait for a core.
# NumPy and torch read this when they are imported, and `import levbench` imports neither.
os.environ["OMP_NUM_THREADS"] = "1"

TINY = "fountain-sim[oligos=200,substitution=0.02]"

PLUGIN = """
import os, time
from pathlib import Path
import numpy as np
from levbench import Method

class Counts(Method):
    name = "counts"
    metric = "l1"
    k: int = 1

    def fit(self, training):
        with open(os.environ["FIT_LOG"], "a") as log:
            print(self.name, self.k, training.seed, file=log)
        self.weights = 1 + np.random.rand(4)  # from the global generator, on purpose

    def embed(self, sequences):
        return self.weights * [[s.count(b * self.k) for b in "ACGT"] for s in sequences]

    def estimate(self, distance):
        return distance
"""


# The tests of a group share one process, and pytest-xdist starts the groups before other tests.
GROUPS = {
    # Two processes would both wait for numba to compile levbench.reads.
    "reads": (
        "data/",
        "test_alignment",
        "test_assign",
        "test_cluster",
        "test_consensus",
        "test_extending",
        "test_outputs",
    ),
    "dask": ("test_dask",),  # most of them share a cluster
    "reference": ("test_reference",),  # too long to leave until the end
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for group, prefixes in GROUPS.items():
            if item.nodeid.removeprefix("tests/").startswith(prefixes):
                item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEVBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny(_session_cache):
    return levbench.load_dataset(TINY)


@pytest.fixture(scope="session")
def _cache_with_tiny(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEVBENCH_CACHE", str(folder := tmp_path_factory.mktemp("tiny")))
        levbench.load_dataset(TINY)
    return folder


class Bench:
    """A folder with a plugin, a suite and a cache of its own."""

    def __init__(self, folder):
        self.folder, self.out, self.log = folder, folder / "out", folder / "fits.log"
        self.log.touch()
        self.plugin = self.write("plugin.py", PLUGIN)
        self.suite = self.write("suite.toml", 'sections = ["errors"]\ntiming = "none"')

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text))
        return path

    def extend(self, text):
        self.plugin.write_text(self.plugin.read_text() + dedent(text))

    def run(self, *methods, **options):
        usual = {"data": TINY, "plugin": [self.plugin], "out": self.out, "budget": "smoke"}
        return levbench.run(options.pop("suite", self.suite), method=methods, **usual | options)

    def command(self, *methods):
        words = ["run", "--suite", self.suite, "--data", TINY, "--plugin", self.plugin]
        words += ["--out", self.out, "--budget", "smoke"]
        return words + [word for method in methods for word in ("--method", method)]

    def fits(self):
        """What has been fitted since the last call."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return sorted(lines)

    def records(self):
        return {path.name: path.read_bytes() for path in self.out.glob("records/*.json")}


@pytest.fixture
def bench(tmp_path, monkeypatch, _cache_with_tiny):
    shutil.copytree(_cache_with_tiny, tmp_path / "cache", dirs_exist_ok=True)
    monkeypatch.setenv("LEVBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FIT_LOG", str(tmp_path / "fits.log"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command line in this process: its status, standard output and standard error."""
    from levbench.cli import main

    def call(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["levbench", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def spawn(*words, **options):
    command = [sys.executable, "-m", "levbench", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background jobs, as pytest may be one, ignore Ctrl-C and hand that down.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, **{"env": os.environ, **pipes, **options})


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def errors_of(table):
    columns = ["method", "seed", "status", "ae_g", "ae_h", "ae_g_cal", "ae_h_cal"]
    return table[columns].sort_values(["method", "seed"]).fillna(-1).to_numpy().tolist()


# Its fit writes the process id to a file, then waits for as long as the file `hold` exists.
STALLING = """
class Stalls(Counts):
    name = "stalls"

    def fit(self, training):
        folder = Path(os.environ["FIT_LOG"]).parent
        (folder / "pid.tmp").write_text(str(os.getpid()))
        (folder / "pid.tmp").replace(folder / "pid")
        while (folder / "hold").exists():
            time.sleep(0.05)
        super().fit(training)
"""
