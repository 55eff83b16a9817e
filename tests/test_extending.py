"""Tasks, tools and indexes as plugins."""

import json
import re
import shlex
from pathlib import Path
from shutil import which

import pandas as pd
import pytest

from levbench import UserError
from tests.conftest import TINY

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()

PROGRAM = """
from levbench import Tool

class Lumper(Tool):
    name = "lumper"
    groups: int = 1

    def version(self):
        return self.execute("lumper", "--version").strip()

    def cluster(self, reads):
        return [f"group {i % self.groups}" for i in range(len(reads))]
"""


def records_of(folder):
    return [json.loads(path.read_text()) for path in Path(folder).glob("records/*.json")]


def test_the_manuals_file_adds_a_task_a_tool_and_an_index(bench, cli):
    bench.write("extras.py", re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    commands = re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
    run, report = (shlex.split(line)[1:] for line in commands)
    status, shown, _ = cli(*run, "--method", "cgk", "--data", TINY)
    table = pd.read_csv("extras/results.csv").set_index("method")
    assert status == 0 and "Truncated reads" in shown and table.truncated_estimate["qgram"] > 1
    assert "kd-tree[leaf=32] for qgram" in shown and table["a_0.9"]["qgram"] > 0.9
    assert "cgk was skipped: a k-d tree serves only" in shown and table.ae_h_cal["cgk"] > 0
    if which("vsearch"):
        assert table["a_0.9"]["my-vsearch"] > 0.9 and re.search(r"my-vsearch\s2\.\d+", shown)
    else:
        assert "vsearch is not installed" in shown
    assert cli(*report)[:2] == (0, shown)

    written = Path("extras/report.md").read_text()
    status, plain, _ = cli("report", "extras")
    assert status == 0 and "truncated_estimate" in plain and "--plugin" in plain
    assert Path("extras/report.md").read_text() == written

    bench.write("extras.py", Path("extras.py").read_text().replace("Truncated reads", "Cut short"))
    _, shown, said = cli(*run, "--data", TINY, "--task", "truncation", "--tool", "cd-hit")
    assert "cached qgram" in said and "Cut short" in shown
    assert "The true distance is 3" in cli(*run, "--data", TINY, "--task", "truncation[bases=3]")[1]
    listed = cli("list", "--plugin", "extras.py")[1]
    assert all(name in listed for name in ("truncation", "my-vsearch", "kd-tree", "leaf=16"))


def test_a_tool_has_its_own_results_parameters_and_version_or_a_visible_skip(bench, monkeypatch):
    bench.extend(PROGRAM)
    options = {"suite": "cluster", "tool": "lumper[groups=1|2]"}
    table = bench.run("counts", **options)
    assert table.status.tolist() == ["ok", "skipped", "skipped"]
    assert "lumper is not installed" in (bench.out / "report.md").read_text()

    monkeypatch.setenv("PATH", str(bench.folder / "bin"), prepend=":")
    for version in "1.0", "1.0", "2.0":
        bench.write("bin/lumper", f"#!/bin/sh\necho {version}\n").chmod(0o755)
        table = bench.run("counts", **options)
    assert set(table.status) == {"ok"} and table["a_0.9"].tolist()[1:] == [0, 0]
    assert table.clusters_per_true[2] == 2 * table.clusters_per_true[1]
    ran = [r for r in records_of(bench.out) if r["method"] == "lumper" and r["status"] == "ok"]
    assert sorted((r["versions"]["lumper"], r["params"]["groups"]) for r in ran) == [
        ("1.0", 1), ("1.0", 2), ("2.0", 1), ("2.0", 2),
    ]  # fmt: skip


def test_a_tool_with_no_job_in_the_run_is_refused(bench):
    with pytest.raises(UserError, match="does no job"):
        bench.run("counts", tool="cd-hit")


def test_the_record_names_the_index_and_another_one_refits_nothing(bench):
    for index in "brute-force", "graph[expansion=8]":
        bench.run(
            "binned-minhash[k=8]",
            "tensor-sketch[window=16,dim=16]",
            suite="search",
            index=index,
            task="search[pools=none]",
            tool="exact",
        )
    found = [
        (r["task"], r["status"], r["index"])
        for r in records_of(bench.out)
        if r["method"] != "exact"
    ]
    assert sorted(found) == [
        *[("error", "ok", "")] * 2,
        *[("search", "ok", "brute-force")] * 2,
        ("search", "ok", "graph[expansion=8]"),
        ("search", "skipped", ""),
    ]


def test_a_section_that_fails_costs_only_its_own_place(bench, cli):
    bench.extend("""
        from levbench import Figure, Measurement, Section, Task

        class Clumsy(Task):
            name = "clumsy"

            def measure(self, model, context):
                return Measurement({"one": 1})

            def report(self, results):
                return 1 / 0

        class Blot(Section):
            name = "blot"

            def report(self, results):
                return [Figure("Ink", lambda figure: figure.no_such_call())]
    """)
    bench.write("suite.toml", 'sections = ["blot", "errors"]\ntiming = "none"')
    _, shown, said = cli(*bench.command("counts"))
    assert "The section clumsy failed" in shown and "cal. AE_h" in shown and "Traceback" in said
    assert "The figure Ink failed" in (bench.out / "report.html").read_text()


def test_two_tasks_with_one_metric_name_keep_their_own_figures(bench):
    bench.extend("""
        from levbench import Measurement, Skip, Task

        class First(Task):
            name = "first"

            def measure(self, model, context):
                if model.method.k == 2:
                    raise Skip("not for this one")
                return Measurement({"score": 99})

        class Second(Task):
            name = "second"

            def measure(self, model, context):
                return Measurement({"score": 99})
    """)
    table = bench.run("counts[k=1|2]").fillna(0)
    assert table.score.tolist() == [99, 0] and table["second.score"].tolist() == [99, 99]
    first, second = (bench.out / "report.md").read_text().split("## first")[1].split("## second")
    assert first.count("99") == first.count("skipped") == 1 and second.count("99") == 2
