"""Runs on loopback Dask clusters, whose workers each have a folder and a cache of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
from distributed import Client

from levbench import Method
from levbench.records import Folder
from levbench.report.results import Results
from levbench.runs import remote
from tests.conftest import STALLING, errors_of, is_running, spawn, wait_until
from tests.test_machine import fake_torch

KILLING = """
class Kills(Counts):
    name = "kills"

    def fit(self, training):
        import psutil
        with open(os.environ["FIT_LOG"], "a") as log:
            print("death", file=log)
        psutil.Process().parent().parent().kill()
        time.sleep(60)

class Bystander(Counts):
    name = "bystander"

    def fit(self, training):
        while "death" not in Path(os.environ["FIT_LOG"]).read_text():
            time.sleep(0.5)
        super().fit(training)
"""

WITH_FILES = """
import helper
from levbench import Measurement, Task, Tool

class Weighted(Counts):
    name = "weighted"

    def fit(self, training):
        self.weights = np.load(Path(__file__).parent / "weights.npy")

class Lengths(Tool):
    name = "lengths"

    def version(self):
        return "1"

    def compare_pairs(self, a, b):
        return np.array([abs(len(x) - len(y)) for x, y in zip(a, b)])

class Gap(Task):
    name = "gap"
    tool_jobs = ("compare_pairs",)

    def measure(self, model, context):
        return Measurement({"gap": model.embed(["AAC"]).sum() + helper.OFFSET})

    def measure_tool(self, tool, context):
        return Measurement({"gap": tool.compare_pairs(["AAC"], ["A"])[0]})
"""

CROWDING = """
class Crowds(Counts):
    name = "crowds"

    def fit(self, training):
        log = Path(os.environ["FIT_LOG"])
        (mine := log.with_name(f"on-gpu-{self.k}")).touch()
        time.sleep(1)
        with log.open("a") as file:
            print("crowd", len(list(log.parent.glob("on-gpu-*"))), file=file)
        mine.unlink()
        super().fit(training)
"""


class Cluster:
    """A scheduler and its workers, all of which have a fake GPU."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.log, self.hold, self.pid = folder / "fits.log", folder / "hold", folder / "pid"
        self.environment = fake_torch(folder / "site", works=True) | {
            "FIT_LOG": str(self.log),
            "DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD": "fork",  # quick restarts
        }
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def add_worker(self, *words):
        return self._start("worker", self.address, *words)

    def wait_for(self, workers):
        wait_until(lambda: len(self.client.nthreads()) == workers)

    def stall(self, bench, *methods):
        """Start a run, and give it once its cell of `stalls` has begun, with that cell's pid."""
        self.hold.touch()
        self.pid.unlink(missing_ok=True)
        run = spawn(*bench.command(*methods), "--scheduler", self.address, "--jobs", 1)
        wait_until(lambda: self.pid.exists() or run.poll() is not None)
        assert run.poll() is None, run.communicate()
        return run, int(self.pid.read_text())

    def close(self):
        self.client.close()
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self, *words):
        (home := self.folder / f"home{len(self.processes)}").mkdir()
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        process = subprocess.Popen(
            [*command, "--dashboard-address", "127.0.0.1:0"],
            cwd=home,
            env=os.environ | self.environment | {"LEVBENCH_CACHE": str(home / "cache")},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.processes.append(process)
        return process


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        for _ in range(2):
            cluster.add_worker("--nthreads", "2")
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Two workers of two threads, under nannies."""
    shared_cluster.wait_for(2)
    shared_cluster.log.write_text("")
    return shared_cluster


@pytest.fixture
def empty_cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster


def statuses(bench):
    table = Results.load(bench.out).table()
    return dict(zip(table.method, table.status, strict=True))


def test_a_cluster_that_loses_a_worker_gives_the_local_table(bench, cluster):
    bench.write("suite.toml", 'sections = ["errors"]')
    bench.extend(STALLING)
    run, cell = cluster.stall(bench, "stalls")
    psutil.Process(cell).parent().parent().kill()
    wait_until(lambda: not is_running(cell), 5)
    cluster.hold.unlink()
    _, said = run.communicate(timeout=120)
    assert run.returncode == 0, said
    assert cluster.log.read_text() == "stalls 1 0\n"  # the timing was sent its model

    folder = Folder(bench.out)
    records = map(folder.load, folder.plan().cells[0].records.values())
    [worker] = {record.worker for record in records if record.timed}
    assert worker.startswith("worker-")
    assert f"Timed on the Dask worker {worker}" in (bench.out / "report.md").read_text()
    for file in filter(os.path.isfile, bench.out.rglob("*")):
        assert "127.0.0.1" not in file.read_text(), file
        if len(host := socket.gethostname()) > 6:  # a short name may occur by chance
            assert host not in file.read_text(), file

    on_cluster = Results.load(bench.out).table()
    bench.write("suite.toml", 'sections = ["errors"]\ntiming = "none"')
    assert errors_of(on_cluster) == errors_of(bench.run("stalls", force=True))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_cells_stop_when_the_run_does(bench, cluster, stop, status):
    bench.extend(STALLING)
    run, cell = cluster.stall(bench, "stalls[k=2]")
    run.send_signal(stop)
    _, said = run.communicate(timeout=30)
    assert run.returncode == status and "Traceback" not in said, said
    wait_until(lambda: not is_running(cell), 10)


def test_plugin_files_and_objects_reach_the_workers(bench, cluster):
    class FromScript(Method):
        name = "from-script"
        metric = "l1"

        def embed(self, sequences):
            return np.array([[s.count(base) for base in self.bases] for s in sequences])

    instance = FromScript()
    instance.bases = "AC"
    bench.extend(WITH_FILES)
    bench.write("helper.py", "OFFSET = 100")
    np.save(bench.folder / "weights.npy", [1.0, 10.0, 1.0, 1.0])
    table = bench.run("weighted", instance, tool="lengths", scheduler=cluster.address)
    gaps = dict(zip(table.method, table.gap, strict=True))
    assert gaps == {"weighted": 112, "from-script": 103, "lengths": 2}
    assert list(cluster.folder.glob("home*/cache/plugins/*/weights.npy"))


def test_workers_that_share_a_gpu_run_two_jobs_on_it(bench, cluster):
    bench.extend(CROWDING)
    table = bench.run("crowds[k=1|2|3|4]", scheduler=cluster.address, device="cuda")
    assert set(table.status) == {"ok"}
    crowds = [line for line in cluster.log.read_text().splitlines() if line.startswith("crowd ")]
    assert max(crowds) == "crowd 2"


@pytest.mark.parametrize(("device", "reason"), [("gpu", "unknown device"), ("cuda:7", "ordinal")])
def test_a_bad_device_is_one_line(bench, cluster, cli, device, reason):
    words = "--scheduler", cluster.address, "--device", device
    status, _, said = cli(*bench.command("counts"), *words)
    assert status == 2 and reason in said and said.count("\n") == 1, said


def test_a_cell_that_kills_four_workers_fails_alone(bench, cluster):
    bench.extend(KILLING)
    table = bench.run("kills", "counts", scheduler=cluster.address, jobs=1, timeout=20)
    assert statuses(bench) == {"kills": "failed", "counts": "ok"}
    assert "4 Dask workers died" in " ".join(table.reason.dropna())
    assert cluster.log.read_text().count("death") == 4


def test_a_cell_that_dies_beside_the_killer_is_run_again(bench, empty_cluster):
    def allow_no_deaths(dask_scheduler):
        dask_scheduler.allowed_failures = 0

    empty_cluster.client.run_on_scheduler(allow_no_deaths)
    empty_cluster.add_worker("--nthreads", "2")
    empty_cluster.log.touch()
    bench.extend(KILLING)
    bench.run("bystander", "kills", "counts", scheduler=empty_cluster.address)
    assert statuses(bench) == {"bystander": "ok", "kills": "failed", "counts": "ok"}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_lost_scheduler_leaves_a_partial_report(bench, empty_cluster, stop):
    empty_cluster.add_worker("--nthreads", "1", "--no-nanny")
    empty_cluster.client.close()
    bench.extend(STALLING)
    run, cell = empty_cluster.stall(bench, "counts", "stalls")
    empty_cluster.scheduler.send_signal(stop)
    table, said = run.communicate(timeout=30)
    assert run.returncode == 1 and "Traceback" not in said and "distributed." not in said, said
    assert "was lost. Finished cells are kept" in said.splitlines()[-1]
    assert "counts" in table and "counts" in (bench.out / "report.md").read_text()
    assert statuses(bench)["counts"] == "ok"
    wait_until(lambda: not is_running(cell), 10)


def test_a_run_waits_for_workers_until_its_timeout(bench, empty_cluster, cli, monkeypatch):
    def lose_the_worker():
        wait_until(empty_cluster.pid.exists)
        worker.kill()

    monkeypatch.setattr(remote, "_RESTART_SECONDS", 0)
    worker = empty_cluster.add_worker("--nthreads", "1", "--no-nanny")
    empty_cluster.hold.touch()
    bench.extend(STALLING)
    words = "--scheduler", empty_cluster.address, "--timeout", 4
    with ThreadPoolExecutor() as thread:
        thread.submit(lose_the_worker)
        status, _, said = cli(*bench.command("counts", "stalls"), *words)
    assert status == 1 and "has had no worker for 4 s" in said.splitlines()[-1], said
    assert "Waiting for a Dask worker" in said.partition("Fitted 1/2")[2]
    assert statuses(bench)["counts"] == "ok"
