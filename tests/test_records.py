"""What reruns a cell, and what does not."""

import json
import shutil
import socket
import subprocess
import sys

import pytest

from levbench.records import Folder
from levbench.runs import machine
from tests.conftest import errors_of


def test_a_rerun_reuses_everything_wherever_the_files_move(bench):
    first = bench.run("counts", "counts[k=2]")
    assert bench.fits() == ["counts 1 0", "counts 2 0"]
    before = bench.records()
    (bench.folder / "moved").mkdir()
    bench.plugin = bench.plugin.rename(bench.folder / "moved" / "renamed.py")
    bench.out = bench.out.rename(bench.folder / "elsewhere")
    shutil.rmtree(bench.folder / "cache" / "models")
    assert errors_of(bench.run("counts[k=2]", "counts")) == errors_of(first)
    assert bench.fits() == [] and bench.records() == before


def test_whatever_decides_a_result_reruns_it(bench):
    bench.write("helper.py", "SCALE = 1")
    bench.extend("\nimport helper\n")
    bench.run("counts")
    bench.fits()
    changes = [
        lambda: {"seeds": 2},
        lambda: {"budget": "quick"},
        lambda: {"data": "fountain-sim[oligos=201,substitution=0.02]"},
        lambda: bench.extend("EDITED = True") or {},
        lambda: bench.write("helper.py", "SCALE = 2") and {},
        lambda: {"force": True},
    ]
    for change in changes:
        bench.run("counts", **change())
        assert len(bench.fits()) == 1
    assert len(bench.records()) == 6  # older ones are kept


def test_rows_may_have_uneven_seeds_and_the_report_says_so(bench):
    table = bench.run("counts[k=1|2]", seeds=3, one_seed="counts[k=02]")
    assert table.groupby("method").seed.count().to_dict() == {"counts[k=1]": 3, "counts[k=2]": 1}
    report = (bench.out / "report.md").read_text()
    assert "counts[k=1] (n=3)" in report and "counts[k=2] (n=1)" in report
    assert "From 1 to 3 seeds" in report and "--seeds 3 --one-seed 'counts[k=02]'" in report


def test_a_report_names_other_reads_that_it_replaces(bench, capsys):
    bench.run("counts")
    bench.run("counts")
    assert "other reads" not in capsys.readouterr().err
    bench.run("counts", data="fountain-sim[oligos=201,substitution=0.02]")
    assert "oligos=200" in capsys.readouterr().err.partition("other reads")[2]


def test_an_edited_helper_takes_effect_at_once(bench):
    bench.extend("\nimport helper\nCounts.estimate = lambda self, d: d * 0 + helper.ANSWER\n")
    errors = []
    for answer in 100, 200:
        bench.write("helper.py", f"ANSWER = {answer}")
        errors.append(bench.run("counts").ae_h[0])
    assert errors[1] - errors[0] == pytest.approx(100)


def test_presets_share_a_fit_and_suites_share_the_cache(bench):
    bench.extend("\nclass Twos(Counts):\n    name = 'twos'\n    k = 2\n")
    table = bench.run("twos", "counts[k=2]")
    assert table.method.tolist() == ["twos", "counts[k=2]"] and table.ae_h[0] == table.ae_h[1]
    again = bench.run("twos", out=bench.folder / "other")
    assert bench.fits() == ["twos 2 0"] and again.ae_h[0] == table.ae_h[0]


def test_a_fit_that_cannot_be_saved_is_never_served_from_the_cache(bench):
    bench.extend("""
        class Forgets(Counts):
            name = "forgets"
            table = {}

            def fit(self, training):
                super().fit(training)
                self.table = {"scale": 3}

            def estimate(self, distance):
                return distance * self.table.get("scale", 1)
    """)
    first = bench.run("forgets")
    assert errors_of(bench.run("forgets", out=bench.folder / "other")) == errors_of(first)
    assert len(bench.fits()) == 2


def test_a_timing_is_not_reused_on_other_hardware(bench, monkeypatch):
    bench.write("suite.toml", 'sections = ["errors"]')
    assert bench.run("counts").fit_s[0] > 0
    real = machine.hardware_of("cpu")
    monkeypatch.setattr(machine, "hardware_of", lambda device: "other")
    table = bench.run("counts")
    assert sorted(json.loads(text)["task"] for text in bench.records().values()) == [
        "embedding",
        "embedding",
        "error",
    ]
    assert table.fit_s.isna().all()
    assert f"made on {real} and" in (bench.out / "report.md").read_text("utf-8")


@pytest.mark.parametrize("timing", ["embedding", "none"])
def test_tables_show_a_rate_only_if_embedding_was_timed(bench, timing):
    bench.write("suite.toml", f'sections = ["errors", "leaderboard"]\ntiming = "{timing}"')
    bench.run("counts")
    report = (bench.out / "report.md").read_text("utf-8")
    assert report.count("fit s") == 2 and report.count("reads/s") == 2 * (timing != "none")


def test_errors_are_the_same_alone_in_any_order_and_at_any_jobs(bench):
    methods = ["siamese[dim=8]", "counts", "cgk"]
    together = bench.run(*methods, jobs=2)
    assert errors_of(bench.run(*methods[::-1], jobs=1, force=True)) == errors_of(together)
    assert errors_of(bench.run(methods[0], force=True)) == errors_of(together[:1])


def test_a_record_says_how_it_was_made_but_not_where(bench):
    table = bench.run("counts")
    for path in bench.out.rglob("*.*"):
        assert str(bench.folder) not in path.read_text() and sys.prefix not in path.read_text()
    [text] = bench.records().values()
    fields = json.loads(text)
    assert socket.gethostname() not in fields.values()
    assert fields["format"] == 2 and fields["threads"] == 1 and fields["hardware"]
    assert {"torch", "numpy", "levbench"} <= set(fields["versions"])
    plan = Folder(bench.out).plan()
    estimates = Folder(bench.out).load(plan.cells[0].record).array("native")
    assert abs(estimates - plan.array("distance")).mean() == pytest.approx(table.ae_g[0], rel=1e-3)


def test_fit_is_handed_no_test_data(bench, tiny):
    bench.extend("""
        class Spy(Counts):
            name = "spy"

            def fit(self, training):
                super().fit(training)
                parts = [v.sequences for v in vars(training).values() if hasattr(v, "sequences")]
                Path("seen").write_text(" ".join(read for part in parts for read in part))
    """)
    bench.run("spy")
    seen = set((bench.folder / "seen").read_text().split())
    assert seen == {*tiny.train.sequences, *tiny.validation.sequences}
    assert not seen & set(tiny.test.sequences)


def test_help_list_and_import_load_no_torch():
    script = (
        "import sys, levbench; from levbench.cli import app\n"
        "for words in ['--help'], ['list']: app(words, standalone_mode=False)\n"
        "assert not {'torch', 'numba', 'pandas'} & set(sys.modules)"
    )
    shown = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "loss=pnll (mse|mae|chi2|pnll)" in shown.stdout and "from levbench" in shown.stdout
