"""`levbench.run` with objects, `--debug`, tracebacks, and what `help` shows."""

import inspect
import os
import re
import subprocess
import sys
import threading
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from levbench_baselines.qgram import QGram

import levbench
from levbench import Measurement, Method, Note, Task, UserError, cli
from levbench.runs.choice import in_memory
from levbench.runs.options import Options
from tests.conftest import errors_of, spawn

SCRIPT = """
import functools, numpy as np, levbench, helper

SCALE = {scale}
helper.WEIGHT = {weight}

@functools.cache
def weight():
    return helper.weight()

class Mine(levbench.Method):
    {prose}
    name = "mine"
    metric = "l1"
    k: int = 1

    def embed(self, sequences):
        {prose}
        return weight() * np.array([[s.count(b * self.k) for b in "ACGT"] for s in sequences])

    @functools.cached_property
    def scale(self):
        return SCALE

    def estimate(self, distance):
        return distance * self.scale if self.name in {{"mine", "other", "third"}} else None

data = levbench.load_dataset("fountain-sim[oligos=200,substitution=0.02]")
table = levbench.run("suite.toml", method=[Mine, Mine(k=2)], data=data, budget="smoke", out="out")
print(*table.method, *table.status, table.ae_g[0])
"""


class Table(Method):
    name = "table"
    metric = "l1"

    def __init__(self, weights=(1, 1, 1, 1)):
        self.weights = np.array(weights)

    def fit(self, training):
        self.weights *= 2

    def embed(self, sequences):
        return self.weights * [[read.count(base) for base in "ACGT"] for read in sequences]

    def estimate(self, distance):
        return distance


def test_a_script_with_no_main_guard_runs_its_own_classes_and_reuses_them(bench):
    def run(scale=1, prose="", weight=1):
        bench.write("code/helper.py", "WEIGHT = 1\ndef weight(): return WEIGHT")
        script = bench.write(
            "code/script.py", SCRIPT.format(scale=scale, prose=prose, weight=weight)
        )
        ran = subprocess.run([sys.executable, "-B", script], capture_output=True, text=True)
        *rows, error = ran.stdout.split() or [ran.stderr]
        assert rows == ["mine", "mine[k=2]", "ok", "ok"], ran.stderr
        return float(error), int(re.search(r"(\d+) to run", ran.stderr)[1])

    first, _ = run()
    assert run(prose='"""Counts."""  # of runs') == (first, 0)
    scaled = run(scale=3)
    assert scaled[0] != first and scaled[1] == 2 and run(weight=3) == pytest.approx(scaled)


def test_the_manuals_example_runs_as_in_a_notebook(bench):
    page = (Path(__file__).parents[1] / "docs/running.md").read_text()
    cell = {"__name__": "__main__"}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], cell)
    assert cell["table"].method.tolist() == ["runs", "runs[length=3]", "cgk", "exact"]
    assert set(cell["table"].status) == {"ok"}


@pytest.mark.parametrize("debug", [False, True])
def test_instances_keep_their_attributes_and_are_never_fitted(bench, debug):
    heavy = Table([9, 9, 9, 9])
    table = bench.run(Table, heavy, Table([9, 9, 9, 9]), debug=debug)
    assert table.method.tolist() == ["table", "table#2"] and table.ae_h[1] > 5 * table.ae_h[0]
    assert heavy.weights.tolist() == [9] * 4


def test_an_installed_methods_instance_is_its_selector(bench):
    table = bench.run(QGram(q=np.int64(3)), "qgram[q=3]", QGram)
    assert table.method.tolist() == ["qgram[q=3]", "qgram"] and len(bench.records()) == 2


def test_a_task_object_reports_and_an_altered_data_set_is_not_mistaken(bench, tiny):
    class Pairs(Task):
        name = "pairs"

        def measure(self, model, context):
            return Measurement({"pairs": len(context.dataset.test_pairs), "ae_h": np.nan})

        def report(self, results):
            return [
                Note(f"{results.rows[0].mean('pairs'):.0f} pairs, {results.rows[0].mean('ae_h')}")
            ]

    for count in 100, 50:
        data = replace(tiny, test_pairs=tiny.test_pairs.head(count))
        table = bench.run("counts", task=Pairs, data=data)
        assert f"{count} pairs, nan" in (bench.out / "report.md").read_text()
    assert table.ae_h[0] > 0 and table["pairs.ae_h"].isna().all()
    assert levbench.Results.load(bench.out).succeeded


def holding(thing):
    method = Table()
    method.thing = thing
    return method


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"method": len}, "subclass of levbench.Method"),
        ({"method": type("Nameless", (Method,), {})}, "has no name"),
        ({"method": holding(threading.Lock())}, "cannot be sent to a worker"),
        ({"method": QGram(q="3")}, "give 3"),
        ({"method": "cgk", "task": ["search", "search"]}, "given twice"),
        ({"method": "cgk", "seeds": "2"}, "a number above 0"),
        ({"method": QGram(q=99)}, "cannot take q=99"),
        ({"method": "cgk", "data": [("ACGT", ["ACGT"])]}, "make_dataset"),
        ({"method": "cgk", "debug": True, "timeout": 1}, "drop --scheduler and --timeout"),
    ],
)
def test_a_wrong_argument_gets_advice_before_any_work(bench, options, advice):
    with pytest.raises(UserError, match=advice):
        levbench.run(bench.suite, **options)
    assert not (bench.folder / "results").exists()


def test_python_and_the_command_line_have_the_same_documented_options():
    names = set(inspect.signature(levbench.run).parameters)
    assert names == set(inspect.signature(cli.run).parameters) == {f.name for f in fields(Options)}
    assert all(f"\n    {name}: " in inspect.getdoc(levbench.run) for name in names)


@pytest.mark.parametrize("name", levbench.__all__)
def test_every_public_name_has_a_docstring(name):
    public = getattr(levbench, name)
    members = [v for k, v in vars(public).items() if k[0] != "_" and not hasattr(v, "_fields")]
    routines = [each for each in members if inspect.isroutine(each) or isinstance(each, property)]
    assert name in dir(levbench) and not public.__doc__.startswith(f"{name}(")
    assert [each for each in routines if not each.__doc__] == []


def test_version(cli):
    assert cli("--version")[:2] == (0, f"levbench {version('levbench')}\n")
    assert levbench.__version__ == version("levbench")


def test_a_failed_cell_keeps_its_whole_traceback_and_the_report_says_where(bench):
    bench.extend("""
        def innermost():
            try:
                {}["absent"]
            except KeyError as error:
                raise RuntimeError(f"boom in {__file__}") from error

        Counts.estimate = lambda self, distance: innermost() if os.environ["BREAK"] else distance
    """)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BREAK", "yes")
        bench.run("counts")
        named = re.search(r"records/\S+\.txt", (bench.out / "report.md").read_text())[0]
        text = (bench.out / named).read_text()
        for part in "KeyError: 'absent'", "in innermost", '"plugin.py", line', "levbench/model.py":
            assert part in text
        assert str(bench.folder) not in text and 'File "/' not in text
        patch.setenv("BREAK", "")
        assert bench.run("counts").status[0] == "ok" and not (bench.out / named).exists()


def test_debug_stops_at_a_breakpoint_every_time_and_gives_the_same_errors(bench):
    bench.extend("""
        class Stops(Counts):
            name = "stops"

            def fit(self, training):
                breakpoint()
                super().fit(training)
    """)
    for _ in range(2):
        run = spawn(*bench.command("stops"), "--debug", stdin=subprocess.PIPE)
        shown, _ = run.communicate("p os.getpid(), training.budget\nc\n", timeout=60)
        assert run.returncode == 0 and f"({run.pid}, 600)" in shown

    run = spawn(*bench.command("stops"), "--debug", stdin=subprocess.PIPE)
    run.communicate("q\ny\n", timeout=60)
    assert run.returncode == 130

    assert "add --debug" in bench.run("stops").reason[0]
    methods, environment = ("counts", "siamese[dim=8]"), dict(os.environ)
    assert errors_of(bench.run(*methods, debug=True)) == errors_of(bench.run(*methods))
    assert bench.fits().count("counts 1 0") == 2 and os.environ == environment


LAZILY_ANNOTATED = """
from typing import Literal
from levbench_baselines.qgram import QGram

class Lazy(QGram):
    name = "lazy"
    size: Literal["s", "m"] = "s"
    network: list[Undefined]

    def __init__(self, other: Undefined = None, **params):
        super().__init__(q=2, **params)

    def notes(self) -> Undefined:
        return repr(self)
"""


def test_annotations_may_name_what_is_never_imported(bench):
    bench.extend(LAZILY_ANNOTATED)
    exec(LAZILY_ANNOTATED.replace("lazy", "in-memory"), cell := {"__name__": "__main__"})
    table = bench.run("lazy[size=m]", cell["Lazy"](size="m"))
    assert table.status.tolist() == ["ok", "ok"]
    assert all(re.search(rb"\[[^]]*size=m", record) for record in bench.records().values())


def test_a_preset_that_repeats_a_parameters_type_shares_its_key():
    type_of_q = QGram.parameter_types()["q"]

    class Typed(QGram):
        name = "typed"
        q: type_of_q = 3

    assert in_memory("method", Typed).code == in_memory("method", QGram(q=3)).code


def test_equal_networks_in_memory_have_one_key():
    import torch

    def key(seed):
        torch.manual_seed(seed)
        return in_memory("method", holding(torch.nn.Linear(3, 2))).code

    assert key(0) == key(0) != key(1)
