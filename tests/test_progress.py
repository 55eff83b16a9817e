import re
import shutil

import pytest
from levbench_baselines.cgk import CGK
from levbench_baselines.siamese import CnnPnll, Siamese

from levbench import UserError
from levbench.records import Result
from levbench.runs import progress
from levbench.runs.choice import in_memory
from levbench.runs.fitting import FitConditions
from levbench.runs.job import Job
from levbench.runs.local import Local


def jobs_of(*methods):
    return [
        Job(
            key=str(i),
            conditions=FitConditions("", 0, 0),
            plugins={"method": in_memory("method", m)},
        )
        for i, m in enumerate(methods)
    ]


def time_left(capsys):
    words, minutes, seconds = re.findall(r", ([a-z ]+) (\d+):(\d+) left", capsys.readouterr().err)[
        -1
    ]
    return words, 60 * int(minutes) + int(seconds)


def test_a_narrow_network_foretells_the_wide_ones(capsys):
    wide = [Siamese(net="cnn10w", loss=loss) for loss in ("mse", "mae", "chi2")]
    jobs = jobs_of(CnnPnll(), *wide)
    shown = progress.Progress("Fitted", jobs, slots=1, live=False)
    shown.finish(jobs[0], Result(status="ok", seconds=10))
    assert time_left(capsys) == ("about", pytest.approx(3 * 10 * wide[0].fit_cost(), abs=1))
    shown.finish(jobs[1], Result(status="ok", seconds=70))  # a measured time beats the guess
    assert time_left(capsys) == ("about", 140)
    shown.finish(jobs[2], Result(status="failed", reason="broken", seconds=1))
    assert time_left(capsys) == ("about", 70)


def test_one_method_foretells_nothing_of_another(capsys):
    jobs = jobs_of(CGK(), CGK(), Siamese())
    shown = progress.Progress("Fitted", jobs, slots=1, live=False)
    shown.finish(jobs[0], Result(status="ok", seconds=2))
    assert time_left(capsys) == ("at least", 2)


def test_each_method_and_cost_starts_early():
    jobs = jobs_of(Siamese(), Siamese(dim=8), Siamese(net="gru"), CnnPnll(), CGK())
    assert [job.key for job in progress.one_of_each_first(jobs)] == list("02413")


def test_a_cost_must_be_a_positive_number(monkeypatch):
    monkeypatch.setattr(CGK, "fit_cost", lambda self: 0)
    with pytest.raises(UserError, match="above 0"):
        in_memory("method", CGK())


def test_models_that_timings_lack_are_refitted_side_by_side(bench, monkeypatch):
    methods = "counts[k=1]", "counts[k=2]"
    bench.run(*methods)
    shutil.rmtree(bench.folder / "cache/models")
    bench.fits()
    fits_by_stage, run = [], Local.run

    def watched(self, jobs, on_progress, *, alone):
        yield from run(self, jobs, on_progress, alone=alone)
        if jobs:
            fits_by_stage.append((alone, bench.fits()))

    monkeypatch.setattr(Local, "run", watched)
    table = bench.run(*methods, suite=bench.write("timed.toml", 'sections = ["errors"]'), jobs=2)
    assert table.status.tolist() == ["ok", "ok"]
    assert fits_by_stage == [(False, ["counts 1 0", "counts 2 0"]), (True, [])]
