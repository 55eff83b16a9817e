"""Importing a `--plugin` file as a script would run, with the helper modules beside it."""

import sys
import zlib
from importlib import invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

MODULE_PREFIX = "levbench_plugin_"

# Two folders may each hold a `helper.py`, so only one folder's modules are imported at a time.
_plugins: dict[Path, ModuleType] = {}
_helpers: set[str] = set()


def import_file(file: Path) -> ModuleType:
    """The module in this file, which is run only once until `forget_files` is called."""
    if any(other.parent != file.parent for other in _plugins):
        forget_files()
    if file not in _plugins:
        _plugins[file] = _run(file)
    return _plugins[file]


def forget_files() -> None:
    """Have each plugin file and its helpers read again when they are next asked for."""
    _plugins.clear()
    while _helpers:
        sys.modules.pop(_helpers.pop(), None)


def _run(file: Path) -> ModuleType:
    folder = str(file.parent)
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    invalidate_caches()
    name = f"{MODULE_PREFIX}{zlib.crc32(bytes(file)):08x}"
    module = module_from_spec(spec_from_file_location(name, file))  # type: ignore[arg-type]
    sys.modules[name] = module
    imported_before = set(sys.modules)
    # Cached bytecode would hide an edit that was made within the same second.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = usual
        imported_now = set(sys.modules) - imported_before
        _helpers.update(each for each in imported_now if _lies_in(file.parent, each))
    return module


def _lies_in(folder: Path, module: str) -> bool:
    top = module.partition(".")[0]
    path = Path(vars(sys.modules[module]).get("__file__") or "") if sys.modules[module] else Path()
    return top != "levbench" and (path == folder / f"{top}.py" or path.is_relative_to(folder / top))
