import json
import os
import subprocess
import sys

import psutil
import pytest
from distributed import Client

from levbench.report.results import Results
from tests.conftest import STALLING, errors_of, is_running, spawn, wait_until


@pytest.fixture
def scheduler(bench):
    """A scheduler and two workers on loopback, each worker with a folder and cache of its own."""
    processes, file = [], bench.folder / "scheduler.json"

    def start(home, *words):
        (home := bench.folder / home).mkdir()
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"LEVBENCH_CACHE": str(home)}
        processes.append(
            subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL)
        )

    try:
        start("head", "scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for home in "one", "two":
            start(home, "worker", address, "--nthreads", "1", "--no-nanny")
        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_table(bench, scheduler):
    bench.write("suite.toml", 'sections = ["errors"]')
    bench.write("helper.py", "")
    bench.extend(STALLING + "\nimport helper\n")
    (hold := bench.folder / "hold").touch()
    methods, pid = ("stalls", "counts[k=1|2|3]"), bench.folder / "pid"
    run = spawn(*bench.command(*methods), "--scheduler", scheduler)
    wait_until(pid.exists)
    stalled = psutil.Process(int(pid.read_text()))
    stalled.parent().parent().kill()
    wait_until(lambda: not is_running(stalled.pid), 5)
    hold.unlink()
    _, said = run.communicate(timeout=120)
    assert run.returncode == 0, said
    assert list(bench.folder.glob("[ot][nw][eo]/plugins/*/helper.py"))
    remote = Results.load(bench.out).table()
    assert len(bench.fits()) == 4  # each timing was sent its model
    assert errors_of(remote) == errors_of(bench.run(*methods, force=True))

    # With one worker left the cells still go to it, and stop when the client does.
    hold.touch()
    pid.unlink()
    run = spawn(*bench.command("stalls[k=5]"), "--scheduler", scheduler)
    wait_until(pid.exists)
    stalled = psutil.Process(int(pid.read_text()))
    assert "dask" in stalled.parent().parent().cmdline()
    run.kill()
    run.communicate()
    wait_until(lambda: not is_running(stalled.pid), 20)
