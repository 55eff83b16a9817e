"""A plugin's share in a key: its code and parameters, and the versions of its libraries."""

import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import Any

import numpy as np

from levbench.contracts.plugin import Plugin, implementation
from levbench.keys import key_of, objects
from levbench.keys.sources import Source

_SLOW_TO_IMPORT = ("numba", "torch")


@dataclass(frozen=True)
class Code:
    """What one plugin runs on. Two are equal if they compute the same, wherever they lie."""

    digest: str  # of its code and its parameters
    libraries: tuple[str, ...]  # NumPy is always one, since every plugin is handed arrays
    folder: Path | None = field(default=None, compare=False)  # that holds its module
    files: tuple[Path, ...] = field(default=(), compare=False)  # whose code is in the digest
    strings: tuple[str, ...] = field(default=(), compare=False)  # that may name other files

    @property
    def uses_torch(self) -> bool:
        return "torch" in self.libraries

    @property
    def slow_libraries(self) -> tuple[str, ...]:
        """Those that are worth importing once for many jobs."""
        return tuple(name for name in _SLOW_TO_IMPORT if name in self.libraries)

    def key(self, versions: dict[str, str]) -> str:
        """Its key on a machine that has these versions of its libraries."""
        return key_of(self.digest, {name: versions[name] for name in self.libraries})


def code_on_disk(plugin: Plugin, *, with_harness: bool = False) -> Code:
    """The code of a plugin as its files have it. Presets that come to the same thing share it.

    What is timed needs its code `with_harness`, whose speed no protocol version holds still.
    """
    cls = implementation(type(plugin))
    source = Source(with_harness=with_harness).add_module(cls.__module__)
    return _code(plugin, source, cls.__qualname__, getattr(cls, "name", ""))


def code_in_memory(plugin: Plugin, *, with_state: bool, with_harness: bool = False) -> Code:
    """The code of a plugin that was handed over as an object.

    `with_state` also counts the attributes of this instance, beyond its parameters.
    """
    attributes = vars(plugin) if with_state else {}
    state = {
        name: attributes[name] for name in sorted(attributes.keys() - plugin.parameter_types())
    }
    cls = implementation(type(plugin))
    if all(map(objects.is_importable, cls.__mro__)) and not state:
        return code_on_disk(plugin, with_harness=with_harness)
    source = Source(with_harness=with_harness)
    source.strings |= {str(value) for value in state.values() if isinstance(value, str | Path)}
    return _code(plugin, source, objects.digest_of(cls, state, source))


def code_of_timed_harness() -> Code:
    """What stands between a task and the method that it times: `Model`, and Python itself."""
    source = Source(with_harness=True).add_import("levbench.model")
    return Code(source.digest, tuple(sorted(source.libraries | {"python"})))


def _code(plugin: Plugin, source: Source, *identity: Any) -> Code:
    params = {key: np.asarray(value).tolist() for key, value in plugin.parameter_values().items()}
    file = getattr(sys.modules.get(type(plugin).__module__), "__file__", None)
    own_file = (Path(file),) if file else ()
    return Code(
        digest=key_of(*identity, params, source.digest),
        libraries=tuple(sorted(source.libraries | {"numpy"})),
        folder=Path(file).parent if file else None,
        files=(*own_file, *source.files.values()),
        strings=(*source.strings, *(value for value in params.values() if isinstance(value, str))),
    )


def versions_of(libraries: Iterable[str]) -> dict[str, str]:
    """The installed version of each library, by the name that imports it, or of "python"."""
    return {name: _version(name) for name in sorted(libraries)}


def _version(library: str) -> str:
    if library == "python":
        return platform.python_version()
    try:
        return version(library)
    except PackageNotFoundError:  # its project has another name, as sklearn's has
        projects = _projects(tuple(sys.path)).get(library, [])
        return ", ".join(version(project) for project in sorted(set(projects))) or "unknown"


@cache
def _projects(search_path: tuple[str, ...]) -> dict[str, list[str]]:
    return dict(packages_distributions())  # which reads every installed project's list of files
