"""The source that a module runs on, found by following its imports without running them."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path

_OURS = {"levbench", "levbench_baselines"}


@dataclass
class Source:
    files: dict[str, Path] = field(default_factory=dict)  # by module name
    libraries: set[str] = field(default_factory=set)  # installed packages, imported but not read

    @property
    def slow_libraries(self) -> tuple[str, ...]:
        return tuple(name for name in ("numba", "torch") if name in self.libraries)

    @property
    def digest(self) -> str:
        """Of the text alone, so that moving a folder or renaming a plugin changes nothing."""
        parts = sorted(sha256(path.read_bytes()).digest() for path in self.files.values())
        return sha256(b"".join(parts)).hexdigest()


def source_of(module: str) -> Source:
    """The module's file, and all that it imports from its own package or from loose files."""
    source, top = Source(), module.partition(".")[0]
    start = Path(getattr(sys.modules.get(module), "__file__", None) or _files(module, None)[module])
    beside = start.parent if module == top else None
    followed = _OURS | {top}
    if top not in _OURS and _is_installed(start):
        owners = packages_distributions()
        followed |= {name for name, owner in owners.items() if owner == owners.get(top)}

    pending = {module: start}
    while pending:
        name, path = pending.popitem()
        source.files[name] = path
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in _imports(path.read_bytes(), package):
            root = imported.partition(".")[0]
            for found, file in _files(imported, beside).items():
                if root not in followed and _is_installed(file):
                    source.libraries.add(root)
                elif found not in source.files:
                    pending[found] = file
    return source


@cache
def _imports(text: bytes, package: str) -> tuple[str, ...]:
    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            yield from (str(a.value) for a in node.args[:1] if isinstance(a, ast.Constant))

    every = {name for node in ast.walk(ast.parse(text)) for name in names(node)}
    outside = sys.stdlib_module_names | {""}
    return tuple(name for name in every if name.partition(".")[0] not in outside)


def _files(dotted: str, beside: Path | None) -> dict[str, Path]:
    """The files that importing `dotted` would run: each package on the way, then the module."""
    name, *parts = dotted.split(".")
    spec = PathFinder.find_spec(name, [str(beside)]) if beside else None
    if not (spec and spec.origin) and name != "__main__":
        spec = find_spec(name) or spec
    files = {}
    while spec:
        if spec.origin and spec.origin.endswith(".py"):
            files[name] = Path(spec.origin)
        if not (parts and spec.submodule_search_locations):
            break
        name = f"{name}.{parts[0]}"
        spec = PathFinder.find_spec(parts.pop(0), list(spec.submodule_search_locations))
    return files


def _is_installed(path: Path) -> bool:
    in_library = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_library) or path.is_relative_to(sysconfig.get_path("purelib"))
