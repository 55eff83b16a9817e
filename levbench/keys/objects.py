"""Classes and instances from a script or a notebook, which no worker could import by name.

They travel by value, as do the user's own modules that they refer to, so a worker runs just what
was in memory. Whatever is installed travels by name.
"""

import dis
import functools
import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import Distribution
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from levbench.contracts.plugin import annotations_of
from levbench.keys.sources import Source, is_installed, plugin_packages
from levbench.plugin_files import MODULE_PREFIX

# What a class holds that is prose, or that says only where it was written.
_INCIDENTAL = {"__doc__", "__module__", "__firstlineno__", "__dict__", "__weakref__", "_abc_impl"}
_INCIDENTAL |= {"__slotnames__"}  # left behind by the first copy that is made of an instance
_INCIDENTAL |= {"__annotate_func__", "__annotations_cache__"}  # the annotations count by value
_CachedFunction = type(functools.cache(len))


def is_importable(value: type | FunctionType) -> bool:
    """Whether a worker can find a class or a function by its name, in code that is installed."""
    module = value.__module__ or ""
    is_named = "<" not in value.__qualname__  # as in <locals> and <lambda>
    return is_named and module in sys.modules and not _is_loose(module)


def pickled(plugin: Any) -> bytes:
    """A plugin's class or instance with its code, for a worker of this same run to load."""
    loose = set(filter(_is_loose, list(sys.modules))) - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in loose if sys.modules[name].__name__ == name]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(content := BytesIO()).dump(plugin)
        return content.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def digest_of(cls: type, state: dict[str, Any], source: Source) -> str:
    """A hash of a class as it is in memory, with every global that it uses, and of `state`.

    What it takes from installed modules is added to `source` instead.
    """
    _Describer(content := BytesIO(), source).dump((cls, state))
    return sha256(content.getvalue()).hexdigest()


def _is_loose(module: str) -> bool:
    """Whether this is the script itself, or a Python file that belongs to no installed project."""
    top, loaded = module.partition(".")[0], sys.modules[module]
    file = vars(loaded).get("__file__") if isinstance(loaded, ModuleType) else None
    if module == "__main__":
        return True
    if not (isinstance(file, str) and file.endswith(".py")) or is_installed(Path(file)):
        return False
    is_editable_install = top in plugin_packages() or any(Distribution.discover(name=top))
    return not (is_editable_install or top.startswith(MODULE_PREFIX))


class _Pickler(cloudpickle.Pickler):
    """Also takes the caching decorators of `functools`, which arrive with their caches empty."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, functools.cached_property):
            return _cached_property, (value.func, value.attrname)
        if isinstance(value, _CachedFunction) and not is_importable(value):  # type: ignore[arg-type]
            return _cached_function, (value.__wrapped__, value.cache_parameters())  # type: ignore[attr-defined]
        if isinstance(value, type | FunctionType) and not is_importable(value):
            # Annotations are lazy. cloudpickle loses a class's, and fails on an undefined name.
            with suppress(TypeError):  # a built-in type cannot be changed
                value.__annotations__ = annotations_of(value)
        return super().reducer_override(value)


def _cached_property(function: Callable[..., Any], name: str) -> Any:
    cached = functools.cached_property(function)
    cached.attrname = name
    return cached


def _cached_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Describer(_Pickler):
    """Pickles for hashing alone. It leaves out docstrings, line numbers and addresses."""

    def __init__(self, file: BytesIO, source: Source) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._source = source
        self._described: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        """What to write in place of `value`, or None to pickle it as usual."""
        library = str(type(value).__module__).partition(".")[0]
        if isinstance(value, str):  # equal strings are sometimes one object, and sometimes two
            return value.encode(errors="backslashreplace")
        if isinstance(value, set | frozenset):  # whose order varies from process to process
            return "set", sorted(value, key=repr)
        if isinstance(value, property):
            return "property", value.fget, value.fset
        if isinstance(value, CodeType):
            return self._code(value)
        if library == "numba" and hasattr(value, "py_func"):
            self._source.add_import(library)
            return "compiled", value.py_func, value.targetoptions
        if library == "torch" and hasattr(value, "untyped_storage"):
            self._source.add_import(library)
            return "tensor", str(value.dtype), value.detach().cpu().tolist()
        if isinstance(value, ModuleType | type | FunctionType):
            return self._definition(value)
        return None

    def _definition(self, value: ModuleType | type | FunctionType) -> tuple:
        if isinstance(value, ModuleType):
            if value.__name__ in sys.modules and not _is_loose(value.__name__):
                self._source.add_import(value.__name__)
                return "imported", value.__name__
        elif is_importable(value):
            self._source.add_import(value.__module__)
            return "imported", value.__module__, value.__qualname__
        if id(value) in self._described:  # a class and its methods refer to each other
            return "again", self._described[id(value)]
        self._described[id(value)] = len(self._described)
        if isinstance(value, ModuleType):
            return self._members({k: v for k, v in vars(value).items() if not k.startswith("__")})
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _INCIDENTAL}
            members["__annotations__"] = annotations_of(value)
            return value.__name__, value.__bases__, self._members(members)
        return self._function(value)

    def _members(self, members: dict[str, Any]) -> tuple:
        self._note_strings(members.values())
        return tuple(sorted(members.items()))

    def _function(self, function: FunctionType) -> tuple:
        code, defaults = function.__code__, (function.__defaults__, function.__kwdefaults__)
        used = _globals_read_by(code) & function.__globals__.keys()
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        outside = {name: function.__globals__[name] for name in used}
        outside |= {name: cell.cell_contents for name, cell in cells}
        return code, defaults, self._members(outside), self._members(vars(function))

    def _code(self, code: CodeType) -> tuple:
        steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
        self._note_strings(value for name, value in steps if name == "LOAD_CONST")
        imported = ""
        for name, value in steps:
            if name == "IMPORT_NAME":
                self._source.add_import(imported := value)
            elif name == "IMPORT_FROM":
                self._source.add_import(f"{imported}.{value}")
        # The instruction that passes keywords names them only by their place among the constants.
        keywords = [constant for constant in code.co_consts if isinstance(constant, tuple)]
        steps = [step for step in steps if step[0] != "NOP"]
        return steps, keywords, code.co_varnames, code.co_argcount, code.co_exceptiontable

    def _note_strings(self, values: Iterable[Any]) -> None:
        self._source.strings |= {str(each) for each in values if isinstance(each, str | Path)}


def _globals_read_by(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*map(_globals_read_by, inner))
