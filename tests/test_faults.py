import errno
import os
import signal

import pandas as pd
import pytest

from tests.conftest import STALLING, errors_of, is_running, spawn, wait_until

FAULTY = """
class Faulty(Counts):
    name = "faulty"
    fault: str = ""

    def fit(self, training):
        super().fit(training)
        if training.seed and not Path("mended").exists():
            if self.fault == "raise":
                raise RuntimeError(f"boom in {__file__}")
            if self.fault == "nan":
                self.weights *= np.nan
            if self.fault == "hang":
                Path("pid").write_text(str(os.getpid()))
                sum(range(10**15))  # never lets go of the interpreter
            if self.fault == "kill":
                os.kill(os.getpid(), 9)
            if self.fault == "exit":
                os._exit(0)
"""


def test_each_fault_fails_its_own_cell_and_is_retried(bench, cli):
    bench.extend(FAULTY)
    methods = "faulty[fault=raise|nan|hang|kill|exit]", "counts"
    command = *bench.command(*methods), "--seeds", 2, "--timeout", 6
    status, shown, _ = cli(*command)
    table = pd.read_csv(bench.out / "results.csv")
    assert status == 1 and not is_running(int((bench.folder / "pid").read_text()))
    assert table.status.tolist() == ["ok"] * 6 + [
        "failed",
        "failed",
        "timeout",
        "failed",
        "failed",
        "ok",
    ]
    for reason in "RuntimeError: boom in plugin.py", "NaN", "after 6 s", "signal 9", "status 0":
        assert reason in shown and reason in (bench.out / "report.html").read_text()
    row = next(line for line in shown.splitlines() if line.startswith("faulty[fault=nan] "))
    assert "failed" in row and not any(map(str.isdigit, row))  # though its first seed succeeded
    assert cli("report", bench.out)[:2] == (1, shown)

    bench.fits()
    (bench.folder / "mended").touch()
    assert cli(*command)[0] == 0 and bench.fits() == ["faulty 1 1"] * 5
    assert cli("report", bench.out)[0] == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_resumes(bench, stop):
    bench.extend(STALLING)
    (hold := bench.folder / "hold").touch()
    run = spawn(*bench.command("counts", "stalls"))
    wait_until(lambda: (bench.folder / "pid").exists() and bench.records())
    run.send_signal(stop)
    shown, _ = run.communicate(timeout=60)
    wait_until(lambda: not is_running(int((bench.folder / "pid").read_text())), 5)
    if stop == signal.SIGINT:
        assert run.returncode == 130 and "Partial results: 1 of 2" in shown and "\ncounts " in shown

    hold.unlink()
    bench.fits()
    resumed = bench.run("counts", "stalls")
    assert bench.fits() == ["stalls 1 0"]
    assert errors_of(resumed) == errors_of(bench.run("counts", "stalls", force=True))


@pytest.mark.parametrize(
    "damage", [lambda text: text[:200], lambda text: text.replace('"ae_h": ', '"ae_h": 1')]
)
def test_a_damaged_record_is_reported_and_recomputed(bench, cli, damage):
    first = bench.run("counts")
    [record] = bench.out.glob("records/*.json")
    record.write_text(damage(record.read_text()))
    [model] = bench.folder.glob("cache/models/*")
    model.write_bytes(model.read_bytes()[:-1] + b"!")
    status, shown, _ = cli("report", bench.out)
    assert status == 1 and "damaged" in shown
    status, _, said = cli(*bench.command("counts"))
    assert status == 0 and f"{record.name} is damaged" in said
    assert errors_of(bench.run("counts")) == errors_of(first)


def test_a_full_disk_loses_nothing(bench, cli, monkeypatch):
    bench.run("counts")
    before, sync = bench.records(), os.fsync

    def fill_up(descriptor):
        if list(bench.out.glob("records/*.tmp")) + list(bench.out.glob("records/.*.tmp")):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        status, shown, said = cli(*bench.command("counts", "counts[k=2]"), "--force")
    assert status == 1 and "No space left on device" in said and "counts" in shown
    assert bench.records() == before and not list(bench.out.rglob(".*"))
    assert bench.run("counts", "counts[k=2]").status.tolist() == ["ok", "ok"]


def test_two_runs_in_one_folder_lose_nothing(bench):
    runs = [spawn(*bench.command("counts", f"counts[k={k}]")) for k in (2, 3)]
    shown = [run.communicate(timeout=120)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0]
    assert "counts[k=2]" in shown[0] and "counts[k=3]" in shown[1]
    before = bench.records()
    assert bench.run("counts[k=1|2|3]").status.tolist() == ["ok"] * 3
    assert len(before) == 3 and bench.records() == before


def test_nothing_is_timed_while_another_cell_runs(bench):
    bench.write("suite.toml", 'sections = ["errors"]')
    bench.extend("""
        class Logs(Counts):
            name = "logs"

            def embed(self, sequences):
                with open("calls", "a") as log:
                    print(os.getpid(), file=log)
                return super().embed(sequences)
    """)
    bench.run("logs[k=1|2|3]", jobs=3)
    calls = (bench.folder / "calls").read_text().split()
    for timing in list(dict.fromkeys(calls))[3:]:
        assert set(calls[calls.index(timing) :][: calls.count(timing)]) == {timing}
    assert len(set(calls)) == 6


def test_a_failed_forced_run_is_retried_and_keeps_the_old_record(bench):
    bench.extend("\nCounts.estimate = lambda self, d: d * float(Path('scale').read_text())\n")
    bench.write("scale", "1")
    first, before = bench.run("counts"), bench.records()
    bench.write("scale", "spoilt")
    assert bench.run("counts", force=True).status[0] == "failed"
    assert before.items() < bench.records().items()
    bench.write("scale", "2")
    assert bench.run("counts").ae_h[0] > first.ae_h[0]
