"""The harness knows no plugin, reports measure nothing, and imports run one way."""

import ast
import re
from pathlib import Path

import pytest

from levbench.registry import Registry

ROOT = Path(__file__).parents[1]
HARNESS = sorted(
    path for path in (ROOT / "levbench").rglob("*") if path.suffix in (".py", ".jinja")
)
LAYERS = re.findall(r"^\| `levbench/(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
REPORTS = [
    *(ROOT / "levbench/report").glob("*.py"),
    *(ROOT / "levbench/tasks").glob("*_report.py"),
    *(p for p in (ROOT / "suites/paper").glob("*.py") if p.stem not in ("diagnostics", "means")),
]


def imports(path, lazy_too=True):
    """The modules that a file imports when it runs."""
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        if is_for_types or (isinstance(node, ast.FunctionDef) and not lazy_too):
            node.body = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def test_the_harness_imports_no_plugin_package():
    modules = {name for path in HARNESS if path.suffix == ".py" for name in imports(path)}
    assert "levbench.model.Model" in modules
    assert not [name for name in modules if name.startswith(("levbench_", "torch"))]


def test_the_harness_names_no_method_tool_or_paper():
    registry = Registry()
    plugins = {*registry.names("method"), *registry.names("tool")} - {
        "exact",
        "kmers",
    }  # plain words
    study = r"the paper|paper's|Wei|Table 1|table1|ESD|PNLL|CNN|GRU|diagnostics|claims"
    forbidden = re.compile(rf"\b({'|'.join(map(re.escape, plugins))}|{study})\b", re.IGNORECASE)
    assert {"siamese", "cd-hit"} <= plugins
    assert not {(p.name, word) for p in HARNESS for word in forbidden.findall(p.read_text("utf-8"))}


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.name)
def test_reports_import_no_measuring_code(path):
    measuring = r"levbench\.(calibration|data|indexes|keys|model|reads|runs|scoring)\b"
    tasks = r"levbench\.tasks\.(?!\w+_report\b)|\.diagnostics\.|numba|rapidfuzz|torch"
    assert not [name for name in imports(path) if re.match(f"{measuring}|{tasks}", name)]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_down_the_documented_layers(layer):
    above = LAYERS[: LAYERS.index(layer)]
    for path in (ROOT / "levbench" / layer).glob("*.py"):
        # A task's default report is laid out by the report layer, when it is asked for.
        used = imports(path, lazy_too=layer != "contracts")
        assert not [n for n in used if re.match(rf"levbench\.({'|'.join(above)})\.", n)], path


def test_every_folder_is_a_documented_layer():
    assert sorted(LAYERS) == sorted(p.parent.name for p in ROOT.glob("levbench/*/__init__.py"))
