"""What a key covers: code less its prose, libraries' versions, and the files that are read."""

import json
import shutil

import numpy as np
import pytest
from levbench_baselines.qgram import QGram
from levbench_baselines.siamese import Siamese
from safetensors.numpy import save_file

from levbench.keys.code import code_on_disk
from levbench.keys.syntax import syntax_of
from levbench.tasks.error import ErrorTask
from levbench.tasks.search import SearchTask

CODE = """
def f(x):
    return x + 1

class Mine(Task):
    def report(self, results):
        return []
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("x + 1", "x + 1  # one more", True),
        ("    return x", '    """One more."""\n\n    return x', True),
        ("\ndef f", '"""A module."""\n\n\ndef f', True),
        ("x + 1", "(\n        x\n        + 1\n    )", True),
        ("return []", "return [Note('new')]", True),
        ("x + 1", "x + 2", False),
        ("\nclass", "if not TYPE_CHECKING: f = 1\nclass", False),
        ("x + 1", "x + 1.0", False),
        ("(Task)", "(Method)", False),
    ],
)
def test_only_what_can_change_a_measurement_changes_the_digest(tmp_path, old, new, same):
    (before := tmp_path / "before.py").write_text(CODE)
    (after := tmp_path / "after.py").write_text(CODE.replace(old, new))
    assert old in CODE and (syntax_of(before).digest == syntax_of(after).digest) == same


def test_a_fit_covers_its_own_code_and_a_timing_also_what_it_times():
    def stems(code):
        return {path.stem for path in code.files}

    network, counts = code_on_disk(Siamese()), code_on_disk(QGram())
    assert "cnn" in stems(network) and not {"cgk", "errors", "calibration"} & stems(network)
    assert network.uses_torch and not counts.uses_torch and "numba" in counts.libraries
    assert stems(code_on_disk(ErrorTask())) == {"error"}  # its place, and none of its code
    timed = code_on_disk(SearchTask(), with_harness=True)
    assert {"search", "lookup"} <= stems(timed) and "rapidfuzz" in timed.libraries
    assert not [path for path in timed.files if "report" in f"{path.parent.name}/{path.name}"]


def test_rewording_a_plugin_reruns_nothing(bench):
    bench.write("suite.toml", 'sections = ["errors"]')
    bench.run("counts")
    before, _ = bench.records(), bench.fits()
    bench.plugin.write_text('"""Counts."""\n# Of bases.\n' + bench.plugin.read_text())
    bench.run("counts")
    assert bench.fits() == [] and bench.records() == before


def test_a_new_version_of_an_imported_library_refits(bench, monkeypatch):
    site = bench.folder / "site-packages"
    bench.write("site-packages/fancy.py", "")
    metadata = bench.write("site-packages/Other_Name-1.dist-info/METADATA", "")
    bench.write("site-packages/Other_Name-1.dist-info/top_level.txt", "fancy")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    bench.extend("\nimport fancy\n")
    for version, fits in ("1.0", 1), ("1.0", 0), ("1.1", 1):
        metadata.write_text(f"Name: Other-Name\nVersion: {version}\n")
        assert bench.run("counts").status[0] == "ok" and len(bench.fits()) == fits
    assert {json.loads(t)["versions"]["fancy"] for t in bench.records().values()} == {"1.0", "1.1"}


# Names that are put together are seen only when they are opened.
READERS = {
    "on import": "W = np.load(Path(__file__).with_name('w' + '.npy'))[0]\nscale = lambda: W",
    "from here": "scale = lambda: np.load('w' + '.npy')[0]",
    "from afar": "scale = lambda: np.load(os.environ['AFAR'])[0]",
    "compiled": "import safetensors.numpy as s\nscale = lambda: s.load_file('w.safetensors')['w']",
    "joined": "import safetensors.numpy as s\nscale = lambda: s.load_file(NESTED)['w']\n"
    "NESTED = Path(__file__).parent / 'fits' / ('%s.safe' % 'best' + 'tensors')",
    "listed": "import glob\nscale = lambda: float(glob.glob('marks/*')[0][6:])",
    "a module": "import importlib\nscale = lambda: importlib.import_module('w' + '_py').W",
}
WEIGHTED = """
class Scaled(Counts):
    name = "scaled"

    def fit(self, training):
        super().fit(training)
        self.weights *= scale()
"""


@pytest.mark.parametrize("reader", READERS)
def test_a_changed_weights_file_is_never_served_its_old_score(
    bench, monkeypatch, tmp_path_factory, reader
):
    afar = tmp_path_factory.mktemp("afar") / "w.npy"
    monkeypatch.setenv("AFAR", str(afar))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    bench.extend(f"\n{READERS[reader]}\n{WEIGHTED}")

    def score(weight, **options):
        for path in afar, "w.npy":
            np.save(path, [weight])
        save_file({"w": np.array([weight])}, "w.safetensors")
        shutil.rmtree("marks", ignore_errors=True)
        bench.write(f"marks/{weight}", "")
        shutil.copy("w.safetensors", bench.write("fits/best.safetensors", ""))
        bench.write("w_py.py", f"W = {weight}")
        return bench.run("scaled", **options).ae_h[0], len(bench.fits())

    first, _ = score(1.0)
    assert score(1.0) == (first, 0)
    second, fits = score(9.0)
    assert fits == 1 and second > 2 * first and len(bench.records()) == 2  # the old one is kept
    assert score(9.0, out="other") == (second, 0)  # from the cache, with its list of files
    assert score(1.0, out="other") == (first, 1)
    assert not any(str(afar.parent).encode() in text for text in bench.records().values())


def test_a_file_that_appears_reruns_the_cell_that_looked_for_it(bench):
    bench.extend("""
        def scale():
            try:
                return float(open("scale").read())
            except OSError:
                return 1
    """)
    bench.extend(WEIGHTED)
    first = bench.run("scaled").ae_h[0]
    bench.write("scale", "9")
    assert bench.run("scaled").ae_h[0] > 2 * first


def test_a_copy_of_a_project_is_scored_on_its_own_weights(bench):
    text = "def scale(): return np.load(Path(__file__).parents[1] / ('w' + '.npy'))[0]\n"
    (bench.folder / "a").mkdir()
    bench.write("a/code/plugin.py", bench.plugin.read_text() + text + WEIGHTED)
    np.save("a/w.npy", [1.0])
    shutil.copytree("a", "b")
    np.save("b/w.npy", [9.0])
    a, b = (bench.run("scaled", plugin=f"{each}/code/plugin.py").ae_h[0] for each in "ab")
    assert b > 2 * a


def test_subclasses_of_classes_that_a_function_makes_share_nothing(bench):
    bench.extend("""
        def scaled(factor):
            class Scaled(Counts):
                def estimate(self, distance):
                    return distance * factor

            return Scaled

        class One(scaled(1)):
            name = "one"

        class Nine(scaled(9)):
            name = "nine"
    """)
    one, nine = bench.run("one", "nine").ae_h
    assert nine > 2 * one


def test_a_path_in_a_parameter_is_used_whole_and_published_by_its_name(bench):
    bench.extend("""
        class Reads(Counts):
            name = "reads"
            path: str = ""

            def estimate(self, distance):
                return distance * float(Path(self.path).read_text())
    """)
    paths = bench.write("a/scale", "1"), bench.write("b/scale", "9")
    table = bench.run(*(f"reads[path={path}]" for path in paths))
    assert table.method.tolist() == ["reads[path=scale]", "reads#2[path=scale]"]
    assert table.ae_h[1] > 2 * table.ae_h[0]
    assert not any(str(bench.folder) in path.read_text() for path in bench.out.rglob("*.*"))
