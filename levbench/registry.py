"""Finding methods: entry points, which load only when asked for, and plugin files."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from importlib import import_module, invalidate_caches
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from levbench.contracts.method import Method
from levbench.contracts.plugin import create
from levbench.errors import UserError, one_line, unknown
from levbench.selector import Selector

GROUP = "levbench.methods"


class BrokenPlugin(UserError):
    """A plugin could not be imported. That is its own failure, and no one else's."""


@dataclass(frozen=True)
class Entry:
    """Where a method is to be found."""

    name: str
    source: str  # the installed package or the file's name, for people
    attribute: str
    module: str = ""
    file: str = ""

    def load(self) -> type[Method]:
        try:
            with redirect_stdout(sys.stderr):
                module = _import_file(Path(self.file)) if self.file else import_module(self.module)
            found = getattr(module, self.attribute)
        except (Exception, SystemExit) as error:
            lost = "" if self.attribute else f", so {self.name!r} was not found"
            raise BrokenPlugin(
                f"{self.source} failed to import{lost}: {one_line(error)}"
            ) from error
        if not _is_method(found):
            raise BrokenPlugin(f"{self.attribute} in {self.source} is not a Method with a name")
        return found


class Registry:
    def __init__(self, plugins: Iterable[str | Path] = ()) -> None:
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        for point in entry_points(group=GROUP):
            package = point.dist.name if point.dist else point.module
            self._entries[point.name].append(Entry(point.name, package, point.attr, point.module))
        files = dict.fromkeys(Path(plugin).resolve() for plugin in plugins)
        self.from_files = [entry for file in files for entry in _entries_in(file)]
        for entry in self.from_files:
            self._entries[entry.name].append(entry)
            self.find(entry.name)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for name in sorted(self._entries) for entry in self._entries[name])

    def find(self, name: str) -> Entry:
        if name not in self._entries:
            for broken in self.from_files:
                if not broken.attribute:  # the name may well be in the file that did not import
                    return replace(broken, name=name)
            error = unknown("method", name, self._entries)
            raise UserError(f"{error}, or name its file with --plugin FILE.py")
        first, *others = self._entries[name]
        if others:
            both = " and ".join(f"{e.attribute} in {e.file or e.source}" for e in (first, *others))
            raise UserError(f"two methods are named {name!r}, {both}: rename or remove one")
        return first

    def create(self, selector: Selector) -> tuple[Entry, Method]:
        """The method that a selector names, not yet fitted."""
        entry = self.find(selector.name)
        return entry, create(entry.load(), selector.params)


def _entries_in(file: Path) -> list[Entry]:
    if not file.is_file() or file.suffix != ".py":
        raise UserError(f"no Python file at {file}: give --plugin the path of a .py file")
    try:
        with redirect_stdout(sys.stderr):
            module = _import_file(file)
    except (Exception, SystemExit):
        # It stands in under its file's name, and tells what went wrong when it is loaded.
        return [Entry(file.stem, file.name, "", file=str(file))]
    classes = {
        value: attribute
        for attribute, value in vars(module).items()
        if _is_method(value) and "name" in vars(value) and value.__module__ == module.__name__
    }
    if not classes:
        raise UserError(f"{file} defines no method: subclass levbench.Method and give it a name")
    return [Entry(cls.name, file.name, name, file=str(file)) for cls, name in classes.items()]


def _is_method(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Method) and hasattr(value, "name")


_helpers: set[str] = set()  # modules that the last plugin file found beside itself


def _import_file(file: Path) -> ModuleType:
    """Run the file as a script would, with itself and its helpers read as they are now."""
    while _helpers:
        sys.modules.pop(_helpers.pop(), None)
    folder = str(file.parent)
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    invalidate_caches()
    name = f"levbench_plugin_{file.stem.replace('.', '_')}"
    module = module_from_spec(spec_from_file_location(name, file))  # type: ignore[arg-type]
    sys.modules[name] = module
    # Cached bytecode would hide an edit that was made within the same second.
    before, setting, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = setting
        _helpers.update(new for new in set(sys.modules) - before if _lies_in(file.parent, new))
    return module


def _lies_in(folder: Path, module: str) -> bool:
    top = module.partition(".")[0]
    path = Path(vars(sys.modules[module]).get("__file__") or "") if sys.modules[module] else Path()
    return top != "levbench" and (path == folder / f"{top}.py" or path.is_relative_to(folder / top))
