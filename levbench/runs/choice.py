"""A plugin as the user chose it, in a form from which any worker can make a new instance."""

from copy import copy, deepcopy
from dataclasses import dataclass, field
from math import inf
from numbers import Real
from typing import Any

import cloudpickle

from levbench.contracts.method import Method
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
    params: dict[str, Any]  # for a class
    _pickled: bytes = field(default=b"", repr=False)

    def create(self) -> Any:
        if self.given is None:
            self.given = cloudpickle.loads(self._pickled)
        return (
            create(self.given, self.params)
            if isinstance(self.given, type)
            else deepcopy(self.given)
        )

    def code(self, plugin: Plugin, *, with_harness: bool = False) -> Code:
        # What a class's own `__init__` draws is drawn again in each cell, from that cell's seed.
        if isinstance(self.given, type):
            return code_in_memory(plugin, with_state=False, with_harness=with_harness)
        return code_in_memory(self.given, with_state=True, with_harness=with_harness)

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels as bytes, so that only the job's own process imports what it needs."""
        self._pickled = self._pickled or objects.pickled(self.given)
        return InMemory, (None, self.params, self._pickled)


@dataclass(frozen=True)
class Choice:
    """One method, task, tool or index with its parameters."""

    label: str  # what tables call it
    name: str
    implementation: str  # the plugin that it is a preset of, or its own name
    params: dict[str, Any]  # as records show them
    origin: ByName | InMemory
    code: Code
    summary: str  # the first line of its docstring
    citation: str
    fit_cost: float = 1  # as `Method.fit_cost`

    def create(self) -> Any:
        """A new instance."""
        return self.origin.create()


def by_name(entry: Entry, selector: Selector, usual: dict[str, str]) -> Choice:
    """The choice that a selector makes. `usual` has values for parameters that it leaves open."""
    params = _that_apply(usual, entry.load()) | selector.params
    return choice_of(ByName(entry, params), str(selector), selector.name)


def in_memory(kind: str, given: Any, usual: dict[str, str] | None = None) -> Choice:
    """The choice of a class or an instance, labelled by the parameters that it changes."""
    cls: Any = given if isinstance(given, type) else type(given)
    if kind_of(cls) != kind:
        raise UserError(
            f"{given!r} is no {kind}: give a selector, or a subclass of "
            f"levbench.{KINDS[kind].contract.__name__} or an instance of one"
        )
    if not hasattr(cls, "name"):
        raise UserError(f'{cls.__name__} has no name: add a line such as `name = "mine"`')
    values = {} if given is cls else given.parameter_values()
    changed = {key: str(value) for key, value in values.items() if value != getattr(cls, key)}
    left_open = {
        k: v
        for k, v in _that_apply(usual or {}, cls).items()
        if given is cls or k not in vars(given)
    }
    params = convert(cls.name, left_open, cls.parameter_types())
    if given is not cls and params:
        given, params = _copy_with(given, params), {}
    return choice_of(InMemory(given, params), str(Selector(cls.name, changed)), cls.name)


def _that_apply(usual: dict[str, str], cls: type[Plugin]) -> dict[str, str]:
    return {key: value for key, value in usual.items() if key in cls.parameter_types()}


def _copy_with(plugin: Plugin, params: dict[str, Any]) -> Plugin:
    changed = copy(plugin)
    vars(changed).update(params)
    return changed


def check_it_travels(choice: Choice) -> None:
    """Refuse, before any work, an object that cannot be sent to a worker."""
    try:
        cloudpickle.dumps(choice)
    except Exception as error:
        raise _unsendable(choice.label, error) from error


def choice_of(origin: ByName | InMemory, label: str, name: str) -> Choice:
    """Make the plugin once, to learn its parameters and its code."""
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
    summary = (type(plugin).__doc__ or "").strip().partition("\n")[0]
    citation = str(getattr(plugin, "citation", ""))
    cost = plugin.fit_cost() if isinstance(plugin, Method) else 1
    if not (isinstance(cost, Real) and 0 < float(cost) < inf):
        raise UserError(f"the fit_cost of {name} must be a number above 0, not {cost!r}")
    label = without_folders(label)
    return Choice(label, name, parent, shown, origin, code, summary, citation, float(cost))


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
