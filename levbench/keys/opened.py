"""The files that plugins read, such as weights, which are known only once they have run.

A record or a cached model lists a digest of each, and is reused only while all of them still hold.
Results get published, so no name in that list is an absolute path:

    here:weights.npy      relative to the working directory
    method:weights.npy    relative to the folder of the method's module, and likewise for the rest
    elsewhere:3f9a...     anywhere else, with the path itself kept in the cache
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

import levbench
from levbench.io.files import cache_dir, write_atomically
from levbench.keys import key_of
from levbench.keys.code import Code
from levbench.keys.named import named_files
from levbench.keys.sources import is_installed
from levbench.keys.syntax import syntax_of

_ABSENT = "absent"  # in place of a digest: a plugin looked for this file, and there was none
_CHANGED = "changed while in use"  # which no file ever matches
_SYSTEM_FOLDERS = tuple(map(Path, ("/dev/fd", "/dev/stdin", "/etc", "/proc", "/sys")))
_COMPILED_CODE = (".pyc", ".nbi", ".nbc")  # Python's and numba's
_EVENTS = {"open", "os.listdir", "os.scandir"}
_NEW_CONTENT = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL

Stamp = tuple[int, ...] | None  # a file's size and times, or None if there is no such file
Plugins = dict[str, Code]  # by kind, such as "method"


_watchers: list[OpenedFiles] = []


@contextmanager
def _unwatched() -> Iterator[None]:
    """What this module itself opens is no plugin's input."""
    paused, _watchers[:] = list(_watchers), []
    try:
        yield
    finally:
        _watchers[:] = paused


class OpenedFiles:
    """Collects the files that are read inside its `watching` blocks."""

    def __init__(self) -> None:
        self._read: dict[tuple[Path, Path], Stamp] = {}  # by working directory and name as given
        self._listed: set[tuple[Path, Path]] = set()
        self._written: set[Path] = set()
        self._modules: set[str] = set()
        self._inherited: dict[str, str] = {}
        self._start = Path.cwd()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note every file that Python opens in this block, and every module that it imports."""
        _listen()
        before = set(sys.modules)
        _watchers.append(self)
        try:
            yield
        finally:
            _watchers.remove(self)
            self._modules |= set(sys.modules) - before

    def inherit(self, digests: dict[str, str]) -> None:
        """Count the files of a fit that came from the cache, and so opened none here."""
        self._inherited |= digests

    @_unwatched()
    def digests(self, plugins: Plugins) -> dict[str, str]:
        """A digest of each file that may have swayed these plugins, by its portable name."""
        found = dict(self._inherited)
        followed = {file for code in plugins.values() for file in code.files}
        named = [file for code in plugins.values() for file in named_files(code)]
        unseen = [*named, *self._module_files()]
        stamps = {(self._start, name): _stamp(self._start / name) for name in unseen}
        stamps = {k: v for k, v in stamps.items() if k[0] / k[1] not in self._written}
        listed = dict.fromkeys(self._listed)
        for (folder, given), stamp in (stamps | listed | self._read).items():
            path, now = folder / given, _stamp(folder / given)
            was_temporary = stamp and not now
            if path in followed or was_temporary or not _may_be_input(path, plugins):
                continue
            is_relative = folder == self._start and not given.is_absolute()
            if name := _portable(given if is_relative else path, plugins, exists=path.exists()):
                found[name] = _CHANGED if stamp and stamp != now else _digest(path)
        return dict(sorted(found.items()))

    def paths(self, method: Code) -> list[Path]:
        """Every file that a method needs: its code, and those that it read or names."""
        plugins = {"method": method}
        located = (_located(name, plugins) for name in self.digests(plugins))
        return [*method.files, *filter(None, located)]

    def _module_files(self) -> Iterator[Path]:
        """Loose modules that were imported, perhaps by a name that was computed."""
        modules = filter(None, map(sys.modules.get, self._modules))
        files = filter(None, (vars(module).get("__file__") for module in modules))
        return (path for path in map(Path, files) if path.is_absolute() and not is_installed(path))

    def _note_open(self, given: Path, flags: int) -> None:
        if flags & _NEW_CONTENT:
            self._written.add(given.absolute())
        elif not given.name.endswith((".py", *_COMPILED_CODE)) and not given.is_dir():
            self._read.setdefault((Path.cwd(), given), _stamp(given))

    def _note_listing(self, given: Path) -> None:
        """A folder counts by the names in it. Python lists those that it imports from, too."""
        searched_for_modules = {Path(entry).absolute() for entry in sys.path_importer_cache}
        if given.absolute() not in searched_for_modules | {
            Path(each).absolute() for each in sys.path
        }:
            self._listed.add((Path.cwd(), given))


@_unwatched()
def still_hold(digests: dict[str, str], plugins: Plugins) -> bool:
    """Whether each file in a stored list is as it was."""
    paths = {name: _located(name, plugins) for name in digests}
    return all(path and _digest(path) == digests[name] for name, path in paths.items())


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is only ever one."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not _watchers or isinstance(arguments[0], int):
            return
        with suppress(OSError, ValueError):  # the call itself will say what is wrong
            given = Path(os.fsdecode(arguments[0] or "."))
            for watcher in _watchers:
                if event == "open":
                    watcher._note_open(given, flags=arguments[2])
                else:
                    watcher._note_listing(given)

    sys.addaudithook(hear)


def _may_be_input(path: Path, plugins: Plugins) -> bool:
    """False for files of the system, of libraries, of the harness and of its cache."""
    own = [code.folder for code in plugins.values() if code.folder]
    harness = Path(levbench.__file__).parent
    if path.is_relative_to(harness) or any(".dist-info" in part for part in path.parts):
        return False
    if is_installed(path):
        return any(is_installed(folder) and path.is_relative_to(folder) for folder in own)
    cached = cache_dir().absolute()
    if path.is_relative_to(cached):  # where a Dask worker also keeps the plugins that it is sent
        return any(folder.is_relative_to(cached) and path.is_relative_to(folder) for folder in own)
    return not any(map(path.is_relative_to, _SYSTEM_FOLDERS))


def _portable(path: Path, plugins: Plugins, *, exists: bool) -> str | None:
    if not path.is_absolute():
        return f"here:{path}"
    for kind, code in plugins.items():
        if code.folder and path.is_relative_to(code.folder):
            return f"{kind}:{path.relative_to(code.folder)}"
    if not exists:  # libraries look in many places
        return None
    alias = key_of(str(path))
    with suppress(OSError):  # without the note, the result is merely computed again
        write_atomically(_note_of_place(alias, plugins), bytes(path))
    return f"elsewhere:{alias}"


def _located(name: str, plugins: Plugins) -> Path | None:
    anchor, _, rest = name.partition(":")
    if anchor == "here":
        return Path(rest)
    if anchor == "elsewhere":
        note = _note_of_place(rest, plugins)
        return Path(os.fsdecode(note.read_bytes())) if note.is_file() else None
    folder = plugins[anchor].folder if anchor in plugins else None
    return folder / rest if folder else None


def _note_of_place(alias: str, plugins: Plugins) -> Path:
    """A copy of the plugin in another folder may well mean another file, so it has other notes."""
    first = next(iter(plugins.values()))
    return cache_dir() / "places" / key_of(alias, first.folder, Path.cwd())


def _stamp(path: Path) -> Stamp:
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises on a name that is too long)
        return None
    found = path.stat()
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def _digest(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112 (as in `_stamp`)
        return key_of(sorted(each.name for each in path.glob("*")))
    stamp = _stamp(path)
    return _content_digest(path.absolute(), stamp) if stamp else _ABSENT


@cache
def _content_digest(path: Path, stamp: Stamp) -> str:
    """Many records may list one large file, which is read again only if its stamp changes."""
    try:
        if path.suffix == ".py":
            return syntax_of(path).digest
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError, SyntaxError:
        return "unreadable"
