"""The source that a module runs on, found by following its imports without running them."""

import sys
import sysconfig
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from levbench.keys import key_of
from levbench.keys.syntax import syntax_of

HARNESS = "levbench"


class Source:
    """Files whose code counts, and the installed libraries that they import.

    Imports are followed into loose files and into any package that offers a levbench plugin. They
    are followed into the harness only `with_harness`, since its protocol version stands for it.
    """

    def __init__(self, *, with_harness: bool = False) -> None:
        self.files: dict[str, Path] = {}  # by module name
        self.libraries: set[str] = set()  # by the name that imports them
        self.strings: set[str] = set()  # written in those files
        self._digests: list[str] = []
        self._with_harness = with_harness
        self._followed = set(plugin_packages())
        self._script_folder: Path | None = None

    @property
    def digest(self) -> str:
        """Of the code alone, so that moving a folder or renaming a plugin changes nothing."""
        return key_of(sorted(self._digests))

    def add_module(self, module: str) -> Source:
        """Add a module that has been imported, and all that it imports."""
        path, top = Path(sys.modules[module].__file__ or ""), module.partition(".")[0]
        self._followed.add(top)
        if module == top:
            self._script_folder = path.parent
        if top != HARNESS or self._with_harness:
            self._read(module, path)
        return self

    def add_import(self, dotted: str) -> Source:
        """Add whatever importing this name would run."""
        top = dotted.partition(".")[0]
        if top in ("", "__main__", *sys.stdlib_module_names):
            return self
        if top == HARNESS and not self._with_harness:
            if dotted.startswith(f"{HARNESS}.compiling"):  # which is numba by another name
                self.libraries.add("numba")
            return self
        for module, path in _files_run_by(dotted, self._script_folder).items():
            if top not in self._followed and is_installed(path):
                self.libraries.add(top)
            else:
                self._read(module, path)
        return self

    def _read(self, module: str, path: Path) -> None:
        if module in self.files:
            return
        self.files[module] = path
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        syntax = syntax_of(path, package)
        self._digests.append(syntax.digest)
        self.strings |= syntax.strings
        for dotted in syntax.imports:
            self.add_import(dotted)


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python or to an installed package."""
    in_library = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_library) or any(map(path.is_relative_to, _python_folders()))


def plugin_packages() -> frozenset[str]:
    """The top-level modules of every installed project that has a levbench entry point."""
    return _plugin_packages(tuple(sys.path))


@cache
def _plugin_packages(search_path: tuple[str, ...]) -> frozenset[str]:
    every = entry_points()
    groups = [group for group in every.groups if group.startswith(f"{HARNESS}.")]
    points = [point for group in groups for point in every.select(group=group)]
    projects = {point.dist.name: point.dist for point in points if point.dist}
    files = [file for project in projects.values() for file in project.files or ()]
    installed = {file.parts[0].removesuffix(".py") for file in files if file.suffix == ".py"}
    return frozenset(installed | {point.module.partition(".")[0] for point in points})


@cache
def _python_folders() -> tuple[str, ...]:
    return tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


def _files_run_by(dotted: str, script_folder: Path | None) -> dict[str, Path]:
    """The file of each package on the way to a module, and then the module's own."""
    module, *rest = dotted.split(".")
    spec = PathFinder.find_spec(module, [str(script_folder)]) if script_folder else None
    if not (spec and spec.origin):
        try:
            spec = find_spec(module) or spec
        except ValueError:  # it was made in memory, and has no file
            return {}
    files = {}
    while spec:
        if spec.origin and spec.has_location:
            files[module] = Path(spec.origin)
        if not (rest and spec.submodule_search_locations):
            break
        module = f"{module}.{rest[0]}"
        spec = PathFinder.find_spec(rest.pop(0), list(spec.submodule_search_locations))
    return files
