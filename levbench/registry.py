"""Finding plugins: entry points, which load only when asked for, and `--plugin` files."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from levbench.contracts.index import Index
from levbench.contracts.method import Method
from levbench.contracts.plugin import Plugin, create
from levbench.contracts.section import Section
from levbench.contracts.task import Task
from levbench.contracts.tool import Tool
from levbench.errors import UserError, one_line, unknown
from levbench.io.files import redirect_library_caches
from levbench.plugin_files import forget_files, import_file
from levbench.selector import Selector


class Kind(NamedTuple):
    """One kind of plugin. Its entry points are in the group `levbench.PLURAL`."""

    contract: type[Plugin]
    plural: str


KINDS = {
    "method": Kind(Method, "methods"),
    "index": Kind(Index, "indexes"),
    "tool": Kind(Tool, "tools"),
    "task": Kind(Task, "tasks"),
    "section": Kind(Section, "sections"),
}


class BrokenPlugin(UserError):
    """A plugin could not be imported. That is its own failure, and no one else's."""


@dataclass(frozen=True)
class Entry:
    """Where a plugin is to be found: in an installed `module`, or in a `file`."""

    kind: str
    name: str
    source: str  # the installed package or the file's name, for people
    attribute: str  # empty if its file did not import
    module: str = ""
    file: str = ""

    def load(self) -> type[Any]:
        """The plugin's class. Raises `BrokenPlugin`."""
        try:
            with redirect_stdout(sys.stderr):
                module = import_file(Path(self.file)) if self.file else import_module(self.module)
            found = getattr(module, self.attribute)
        except (Exception, SystemExit) as error:
            lost = "" if self.attribute else f", so {self.name!r} was not found"
            problem = f"{self.source} failed to import{lost}: {one_line(error)}"
            raise BrokenPlugin(problem) from error
        if kind_of(found) != self.kind or not hasattr(found, "name"):
            contract = KINDS[self.kind].contract.__name__
            raise BrokenPlugin(f"{self.attribute} in {self.source} is no {contract} with a name")
        return found


class Registry:
    """Every installed plugin, and those in the given files as the files are now."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        redirect_library_caches()  # a plugin may ask numba for a cache as it is imported
        forget_files()
        self._entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        paths = dict.fromkeys(Path(file).resolve() for file in files)
        self._from_files = [entry for path in paths for entry in _entries_in(path)]
        for entry in _installed() + self._from_files:
            self._entries[entry.kind, entry.name].append(entry)
        for entry in self._from_files:
            self.find(entry.kind, entry.name)  # refuses a name that is taken

    def entries(self, kind: str) -> list[Entry]:
        """All plugins of one kind, in order of name."""
        return [entry for name in self.names(kind) for entry in self._entries[kind, name]]

    def names(self, kind: str) -> list[str]:
        """The names of all plugins of one kind, in order."""
        return sorted(name for its_kind, name in self._entries if its_kind == kind)

    def from_files(self, kind: str) -> list[Entry]:
        """The plugins of one kind that the files define, in the order written."""
        return [entry for entry in self._from_files if entry.kind == kind]

    def find(self, kind: str, name: str) -> Entry:
        """The one plugin of this kind and name."""
        if (kind, name) not in self._entries:
            for entry in self._from_files:
                if not entry.attribute:  # the name may well be in the file that did not import
                    return replace(entry, kind=kind, name=name)
            error = unknown(kind, name, self.names(kind))
            raise UserError(f"{error}, or name its file with --plugin FILE.py")
        first, *others = self._entries[kind, name]
        if others:
            both = " and ".join(f"{e.attribute} in {e.file or e.source}" for e in (first, *others))
            plural = KINDS[kind].plural
            raise UserError(f"two {plural} are named {name!r}, {both}: rename or remove one")
        return first

    def create(self, kind: str, selector: Selector) -> Any:
        """A new instance of the plugin that a selector names."""
        return create(self.find(kind, selector.name).load(), selector.params)


def kind_of(value: object) -> str | None:
    """Which contract a class meets, such as "method". None if it is no plugin's class."""
    is_class = isinstance(value, type)
    met = (name for name, kind in KINDS.items() if is_class and issubclass(value, kind.contract))  # type: ignore[arg-type]
    return next(met, None)


def _installed() -> list[Entry]:
    points = entry_points()
    return [
        Entry(name, point.name, point.dist.name if point.dist else "", point.attr, point.module)
        for name, kind in KINDS.items()
        for point in points.select(group=f"levbench.{kind.plural}")
    ]


def _entries_in(file: Path) -> list[Entry]:
    if not file.is_file() or file.suffix != ".py":
        raise UserError(f"no Python file at {file}: give --plugin the path of a .py file")
    try:
        with redirect_stdout(sys.stderr):
            module = import_file(file)
    except Exception, SystemExit:
        # It stands in as a method of its file's name, and tells what went wrong when it is loaded.
        return [Entry("method", file.stem, file.name, "", file=str(file))]
    entries = {
        cls: Entry(kind, cls.name, file.name, attribute, file=str(file))
        for attribute, cls in vars(module).items()
        if (kind := kind_of(cls)) and "name" in vars(cls) and cls.__module__ == module.__name__
    }
    if not entries:
        raise UserError(
            f"{file} defines no plugin: subclass levbench.Method, Index, Tool or Task, "
            "and give it a name"
        )
    return list(entries.values())
