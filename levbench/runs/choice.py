"""A plugin as the user chose it, in a form from which any worker can make a new instance."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from levbench.contracts.plugin import Plugin, create, implementation
from levbench.errors import UserError, one_line, without_folders
from levbench.keys import objects
from levbench.keys.code import Code, code_in_memory, code_on_disk
from levbench.registry import KINDS, Entry, kind_of
from levbench.selector import Selector, convert


@dataclass(frozen=True)
class ByName:
    """A plugin that is installed or in a file."""

    entry: Entry
    params: dict[str, Any]

    def create(self) -> Any:
        return create(self.entry.load(), self.params)

    def code(self, plugin: Plugin, *, with_harness: bool = False) -> Code:
        return code_on_disk(plugin, with_harness=with_harness)


@dataclass
class InMemory:
    """A class or an instance that was handed over from Python. It is never changed."""

    given: Any
    _pickled: bytes = field(default=b"", repr=False)

    def create(self) -> Any:
        if self.given is None:
            self.given = cloudpickle.loads(self._pickled)
        return create(self.given, {}) if isinstance(self.given, type) else deepcopy(self.given)

    def code(self, plugin: Plugin, *, with_harness: bool = False) -> Code:
        # What a class's own `__init__` draws is drawn again in each cell, from that cell's seed.
        if isinstance(self.given, type):
            return code_in_memory(plugin, with_state=False, with_harness=with_harness)
        return code_in_memory(self.given, with_state=True, with_harness=with_harness)

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels as bytes, so that only the job's own process imports what it needs."""
        self._pickled = self._pickled or objects.pickled(self.given)
        return InMemory, (None, self._pickled)


@dataclass(frozen=True)
class Choice:
    """One method, task, tool or index with its parameters."""

    label: str  # what tables call it
    name: str
    implementation: str  # the plugin that it is a preset of, or its own name
    params: dict[str, Any]  # as records show them
    origin: ByName | InMemory
    code: Code

    def create(self) -> Any:
        """A new instance."""
        return self.origin.create()


def by_name(entry: Entry, selector: Selector) -> Choice:
    """The choice that a selector makes."""
    return _choice(ByName(entry, selector.params), str(selector), selector.name)


def in_memory(kind: str, given: Any) -> Choice:
    """The choice of a class or an instance, labelled by the parameters that it changes."""
    cls, contract = given if isinstance(given, type) else type(given), KINDS[kind].contract
    if kind_of(cls) != kind:
        raise UserError(
            f"{given!r} is no {kind}: give a selector, or a subclass of "
            f"levbench.{contract.__name__} or an instance of one"
        )
    if not hasattr(cls, "name"):
        raise UserError(f'{cls.__name__} has no name: add a line such as `name = "mine"`')
    values = {} if given is cls else given.parameter_values()
    changed = {key: str(value) for key, value in values.items() if value != getattr(cls, key)}
    return _choice(InMemory(given), str(Selector(cls.name, changed)), cls.name)


def check_it_travels(choice: Choice) -> None:
    """Refuse, before any work, an object that cannot be sent to a worker."""
    try:
        cloudpickle.dumps(choice)
    except Exception as error:
        raise _unsendable(choice.label, error) from error


def _choice(origin: ByName | InMemory, label: str, name: str) -> Choice:
    if isinstance(origin, InMemory):
        plugin = origin.create() if isinstance(origin.given, type) else origin.given
        try:
            code = origin.code(plugin)
        except Exception as error:
            raise _unsendable(label, error) from error
        params = _checked_params(plugin)
    else:
        plugin = origin.create()
        code, params = origin.code(plugin), plugin.parameter_values()
    parent = getattr(implementation(type(plugin)), "name", name)
    shown = {key: without_folders(v) if isinstance(v, str) else v for key, v in params.items()}
    return Choice(without_folders(label), name, parent, shown, origin, code)


def _checked_params(plugin: Plugin) -> dict[str, Any]:
    """No selector has checked an instance's values, which may also be NumPy's numbers."""
    values = plugin.parameter_values()
    changed = {key: value for key, value in values.items() if value != getattr(type(plugin), key)}
    converted = convert(plugin.name, changed, plugin.parameter_types())
    for key in (key for key in changed if converted[key] != changed[key]):
        raise UserError(f"{plugin.name} has {key}={changed[key]!r}: give {converted[key]!r}")
    return values | converted


def _unsendable(label: str, error: Exception) -> UserError:
    return UserError(
        f"{label} holds or uses something that cannot be sent to a worker ({one_line(error)}): "
        "make that inside its methods"
    )
