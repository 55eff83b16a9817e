import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from levbench import UserError, load_model
from levbench.check import check_method
from levbench.registry import Registry
from levbench.report.results import Results
from tests.conftest import TINY, errors_of

TUTORIAL = (Path(__file__).parents[1] / "docs" / "plugins.md").read_text()


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def test_the_tutorials_files_and_commands_work(bench, cli):
    first, second = snippets("python")
    bench.write("dimers.py", first)
    check, run = (shlex.split(line)[1:] for line in snippets("sh")[0].splitlines())
    assert cli(*check)[0] == 0
    status, shown, _ = cli(*run, "--data", TINY)
    assert status == 0 and "dimers[gap=2]" in shown
    assert not any(check_method("weighted", [bench.write("weighted.py", second)]).values())
    suite = bench.write("gaps.toml", snippets("toml")[1])
    status, _, said = cli(
        "run", "--suite", suite, "--plugin", "dimers.py", "--data", TINY, "--dry-run"
    )
    assert status == 0 and "4 cells" in said


def test_the_tutorials_package_arrives_by_its_entry_point(bench, monkeypatch):
    bench.write("package/dimers.py", snippets("python")[0])
    bench.write("package/pyproject.toml", snippets("toml")[0])
    site = bench.folder / "site-packages"
    install = "-m pip install -q --no-index --no-deps --no-build-isolation ./package --target"
    subprocess.run([sys.executable, *install.split(), site], check=True)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert bench.run("dimers[gap=2]", plugin=[]).status.tolist() == ["ok"]

    (site / "dimers.py").write_text("import no_such_library")
    monkeypatch.delitem(sys.modules, "dimers")
    table = bench.run("dimers", "counts")
    assert table.status.tolist() == ["failed", "ok"] and "no_such_library" in table.reason[0]


@pytest.mark.parametrize("entry", Registry().entries("method"), ids=lambda entry: entry.name)
def test_every_built_in_method_keeps_the_contract(entry):
    problems = check_method(entry.name)
    assert len(problems) == 6 and not any(problems.values()), problems


@pytest.mark.parametrize(
    ("heading", "body"),
    [
        ("shapes", "def embed(self, s): return super().embed(s)[1:]"),
        ("finite", "def embed(self, s): return super().embed(s) * np.nan"),
        ("symmetric", "def distance(self, u, v): return (u - v).clip(0)[:, 0]"),
        ("seed", "def fit(self, t): self.weights = np.random.default_rng().random(4)"),
        ("batch", "def embed(self, s): return super().embed(s) / len(s)"),
        ("order", "def embed(self, s): return super().embed(sorted(s))"),
        ("takes N", "def embed(self, s): return super().embed(s) / [[r.count('A')] for r in s]"),
        ("saving", "def state(self): return {'weights': np.ones(4)}"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_check_catches_each_breach(bench, heading, body):
    bench.extend(f"\nclass Bad(Counts):\n    name = 'bad'\n    {body}\n")
    problems = check_method("bad", [bench.plugin])
    assert [problem for name, problem in problems.items() if heading in name and problem]


def test_a_file_that_fails_to_import_breaks_only_itself(bench, cli):
    broken = bench.write("broken.py", "def (:")
    table = bench.run(plugin=[bench.plugin, broken])
    assert table[["method", "status"]].to_numpy().tolist() == [
        ["counts", "ok"],
        ["broken", "failed"],
    ]
    assert "SyntaxError" in table.reason[1]
    status, shown, _ = cli("list", "methods", "--plugin", broken)
    assert status == 0 and "BROKEN" in shown and "cgk" in shown


@pytest.mark.parametrize(
    ("body", "selector", "advice"),
    [
        ("size = 3", "bad[size=4]", "`size: int = 3`"),
        ("def __init__(self, size=3): pass", "bad[size=4]", "`size: int = 3`"),
        ("metric = 'euclidean'", "bad", "write 'l2'"),
        ("def embed(self, s): pass", "bad", "embed gave None"),
        ("pass", "absent", "--plugin FILE.py"),
    ],
)
def test_a_beginners_mistake_gets_the_right_advice(bench, cli, body, selector, advice):
    bench.extend(f"\nclass Bad(Counts):\n    name = 'bad'\n    {body}\n")
    status, shown, said = cli("check", selector, "--plugin", bench.plugin)
    assert status and advice in shown + said


def test_two_plugins_with_one_name_are_an_error_that_names_both(bench):
    twin = bench.write("twin.py", bench.plugin.read_text())
    with pytest.raises(UserError, match=r"plugin\.py and .*twin\.py"):
        bench.run(plugin=[bench.plugin, twin])


def test_each_plugin_gets_the_helper_beside_it(bench):
    plugins = []
    for name, k in ("left", 1), ("right", 2):
        bench.write(f"{name}/helper.py", f"K_{name} = {k}")
        text = (
            bench.plugin.read_text().replace('"counts"', f'"{name}"').replace("int = 1", "int = K")
        )
        plugins.append(
            bench.write(f"{name}/plugin.py", f"from helper import K_{name} as K\n{text}")
        )
    bench.run(plugin=plugins)
    assert bench.fits() == ["left 1 0", "right 2 0"]


def test_state_that_saving_misses_is_never_served_half_loaded(bench):
    bench.extend("""
        class Holds(Counts):
            name = "holds"

            def __init__(self):
                self.box = [np.random.rand(4)]

            def fit(self, training):
                super().fit(training)
                self.box[0] = self.box[0] * 9

            def embed(self, sequences):
                return super().embed(sequences) * self.box[0]

        class Shares(Counts):
            name = "shares"
            box = []

            def fit(self, training):
                super().fit(training)
                self.box.append(9)

            def estimate(self, distance):
                return distance * sum(self.box)
    """)
    first = bench.run("holds", "shares")
    assert errors_of(bench.run("holds", "shares", out=bench.folder / "other")) == errors_of(first)
    assert len(bench.fits()) == 4 and set(first.status) == {"ok"}


def test_plugins_as_people_write_them(bench, cli):
    bench.write("pandas.log", "")
    bench.extend("""
        from dataclasses import dataclass
        print("loading")

        def make(size):
            class Made(Counts):
                name = f"made{size}"

                def estimate(self, distance):
                    return distance * size

            return Made

        One, Two = make(1), make(2)

        @dataclass
        class Data(Counts):
            name = "data"
            double: bool = True
            limit: int | None = 3
            weights: np.ndarray | None = None
            net: "torch.nn.Module" = None

            def estimate(self, distance):
                assert self.limit is None
                return distance * (2 if self.double else 1)

            def notes(self):
                return None

        class Needy(Counts):
            name = "needy"

            def __init__(self, size):
                pass
    """)
    status, shown, _ = cli(
        *bench.command("made1", "made2", "data[double=false,limit=None]", "needy")
    )
    table = Results.load(bench.out).table()
    assert status == 1 and "loading" not in shown and "TypeError" in table.reason[3]
    assert table.ae_h[0] == table.ae_h[2] != table.ae_h[1]
    assert "default it to" in cli(*bench.command("data[weights=1]"))[2]


def test_a_model_refuses_code_that_answers_differently(bench, cli):
    assert cli("fit", "counts", "--plugin", bench.plugin, "--data", TINY, "--out", "m")[0] == 0
    bench.extend("# a comment changes nothing\n")
    assert load_model("m", plugins=[bench.plugin]).estimate(["AC"], ["AC"]) == 0
    bench.extend("Counts.estimate = lambda self, distance: 10 * distance\n")
    with pytest.raises(UserError, match="fit it again"):
        load_model("m", plugins=[bench.plugin])
