"""Classes and instances from a script or a notebook, which no worker could import by name."""

import dis
import pickle
import sys
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from levbench.keys.sources import Source, is_installed, plugin_packages
from levbench.plugin_files import MODULE_PREFIX

# What a class holds that is prose, or that says only where it was written.
_INCIDENTAL = {"__doc__", "__module__", "__firstlineno__", "__dict__", "__weakref__", "_abc_impl"}
_INCIDENTAL |= {"__slotnames__"}  # left behind by the first copy that is made of an instance


def is_importable(cls: type) -> bool:
    """Whether a class and all its bases stand in installed packages or `--plugin` files."""
    return not _loose_modules(cls) and "<locals>" not in cls.__qualname__


def pickled(plugin: Any) -> bytes:
    """A plugin's class or instance with its code, for a worker of this same run to load."""
    cls = plugin if isinstance(plugin, type) else type(plugin)
    wanted = _loose_modules(cls) - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in wanted if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(plugin)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def digest_of(cls: type, state: dict[str, Any], source: Source) -> str:
    """A hash of a class as it is in memory, with every global that it uses, and of `state`.

    What it takes from modules on disk is added to `source` instead.
    """
    content = BytesIO()
    _Describer(content, _loose_modules(cls), source).dump((cls, state))
    return sha256(content.getvalue()).hexdigest()


def _loose_modules(cls: type) -> set[str]:
    return {base.__module__ for base in cls.__mro__ if _is_loose(base.__module__)}


def _is_loose(module: str) -> bool:
    top = module.partition(".")[0]
    if top in (*sys.stdlib_module_names, *plugin_packages()) or top.startswith(MODULE_PREFIX):
        return False
    file = getattr(sys.modules.get(module), "__file__", None)
    return module == "__main__" or not file or not is_installed(Path(file))


class _Describer(cloudpickle.Pickler):
    """Pickles for hashing alone. It leaves out docstrings, line numbers and random class ids."""

    def __init__(self, file: BytesIO, loose_modules: set[str], source: Source) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._loose_modules, self._source = loose_modules | {"__main__"}, source
        self._described: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        """What to write in place of `value`, or None to pickle it as usual."""
        if isinstance(value, str):  # equal strings are sometimes one object, and sometimes two
            return value.encode(errors="backslashreplace")
        if isinstance(value, set | frozenset):  # whose order varies from process to process
            return "set", sorted(value, key=repr)
        if isinstance(value, ModuleType):
            self._source.add_import(value.__name__)
            return "module", value.__name__
        if isinstance(value, CodeType):
            return self._code(value)
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            self._source.add_import("numba")
            return "compiled", value.py_func, value.targetoptions
        if not isinstance(value, type | FunctionType):
            return None
        module = value.__module__ or ""
        is_on_disk = module in sys.modules and module not in self._loose_modules
        if is_on_disk and "<" not in value.__qualname__:  # as in <locals> and <lambda>
            self._source.add_import(module)
            return "imported", module, value.__qualname__
        if id(value) in self._described:  # a class and its methods refer to each other
            return "again", self._described[id(value)]
        self._described[id(value)] = len(self._described)
        return self._class(value) if isinstance(value, type) else self._function(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, property):  # less its docstring
            return property, (value.fget, value.fset)
        return super().reducer_override(value)

    def _class(self, cls: type) -> tuple:
        members = {name: value for name, value in vars(cls).items() if name not in _INCIDENTAL}
        self._note_strings(members.values())
        return cls.__name__, cls.__bases__, sorted(members.items())

    def _function(self, function: FunctionType) -> tuple:
        names = sorted(_globals_read_by(function.__code__) & function.__globals__.keys())
        used = [function.__globals__[name] for name in names]
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        self._note_strings(used + enclosed)
        return function.__code__, function.__defaults__, function.__kwdefaults__, used, enclosed

    def _code(self, code: CodeType) -> tuple:
        steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
        self._note_strings(value for name, value in steps if name == "LOAD_CONST")
        imported = ""
        for name, value in steps:
            if name == "IMPORT_NAME":
                self._source.add_import(imported := value)
            elif name == "IMPORT_FROM":
                self._source.add_import(f"{imported}.{value}")
        # Some instructions name their constant only by its place, so the rest are kept too.
        keywords = [constant for constant in code.co_consts if isinstance(constant, tuple)]
        steps = [step for step in steps if step[0] != "NOP"]
        return steps, keywords, code.co_varnames, code.co_argcount, code.co_exceptiontable

    def _note_strings(self, values: Any) -> None:
        self._source.strings |= {str(each) for each in values if isinstance(each, str | Path)}


def _globals_read_by(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*map(_globals_read_by, inner))
