"""What every kind of plugin has: a name, and typed parameters that a selector can set."""

import sys
from annotationlib import Format, get_annotations
from inspect import signature
from typing import Any, ClassVar, dataclass_transform, get_args, get_origin, get_type_hints

from levbench.errors import UserError, unknown
from levbench.selector import Selector, convert

_PLAIN_TYPES = {int, float, str, bool}


@dataclass_transform(kw_only_default=True)
class Plugin:
    """The base of `Method`, `Index`, `Tool`, `Task` and `Section`.

    A typed field whose default is a number, a string or a bool is a parameter. The selector
    `name[key=value]` sets it, and so does `Class(key=value)`.

    Attributes:
        name: What selectors call it.
    """

    name: ClassVar[str]

    def __init__(self, **params: Any) -> None:
        super().__init__()
        for key in params.keys() - self.parameter_types().keys():
            raise unknown(f"{self.name} parameter", key, self.parameter_types())
        vars(self).update(params)

    @classmethod
    def parameter_types(cls) -> dict[str, Any]:
        """The type of each parameter, by name."""
        reserved, types = _members_of_contract(cls), {}
        for owner in reversed(cls.__mro__):
            fields = annotations_of(owner) if issubclass(owner, Plugin) else {}
            for key, written in fields.items():
                if key in reserved or key.startswith("_"):
                    continue
                hint = _evaluate(written, owner)
                if hint and _is_parameter(hint, default=getattr(cls, key, ...)):
                    types[key] = hint
        return types

    def parameter_values(self) -> dict[str, Any]:
        """The value of each parameter, by name."""
        return {key: getattr(self, key) for key in self.parameter_types()}

    def __repr__(self) -> str:
        values = {key: str(value) for key, value in self.parameter_values().items()}
        return str(Selector(self.name, values))


def create[AnyPlugin: Plugin](cls: type[AnyPlugin], params: dict[str, Any]) -> AnyPlugin:
    """A plugin from a selector's text or a file's values, whoever wrote its `__init__`."""
    arguments = signature(cls.__init__, annotation_format=Format.STRING).parameters
    written = {*annotations_of(cls), *vars(cls), *arguments}
    written -= {*_members_of_contract(cls), *vars(_contract_of(cls)), "self", "params"}
    for key in params.keys() & written - cls.parameter_types().keys():
        raise UserError(
            f"{key} is no parameter of {cls.name}: in the class, give it a type and default it "
            f"to a number or string, as in `{key}: int = 3`"
        )
    params = convert(cls.name, params, cls.parameter_types())
    return cls(**{key: value for key, value in params.items() if value != getattr(cls, key)})


def implementation[AnyPlugin: Plugin](cls: type[AnyPlugin]) -> type[AnyPlugin]:
    """The class that does the work: `cls` itself, or the one that it is a preset of.

    A preset is a subclass that changes only the name and the defaults.
    """
    parent, *other_parents = cls.__bases__
    # Classes that a function makes may differ in what they enclose, and yet share one name.
    is_made = getattr(sys.modules.get(parent.__module__), parent.__qualname__, None) is not parent
    if other_parents or is_made or parent is _contract_of(cls):
        return cls
    inherited = parent.parameter_types()  # type: ignore[attr-defined]
    only_sets_defaults = all(
        key in ("name", "citation", "__annotate_func__")
        or key in inherited
        or (key.startswith("__") and not callable(value))
        for key, value in vars(cls).items()
    )
    is_preset = only_sets_defaults and cls.parameter_types() == inherited
    return implementation(parent) if is_preset else cls


def annotations_of(owner: Any) -> dict[str, Any]:
    """A class's or a function's own annotations. One that names something undefined is text."""
    try:
        return get_annotations(owner)
    except NameError:  # as for what is imported only for type checkers
        values = get_annotations(owner, format=Format.FORWARDREF)
        texts = get_annotations(owner, format=Format.STRING)
        return {key: _evaluate(value, owner) or texts[key] for key, value in values.items()}


def _contract_of(cls: type[Plugin]) -> type:
    return next(owner for owner in cls.__mro__ if Plugin in owner.__bases__)


def _members_of_contract(cls: type[Plugin]) -> set[str]:
    """Names such as `metric`, which stay what they are even if a plugin gives them a type."""
    return {"name", *annotations_of(_contract_of(cls))}


def _evaluate(written: Any, owner: Any) -> Any:
    """One annotation as a type, or None if it names what is imported only for type checkers."""
    holder = type("", (), {"__annotations__": {"field": written}, "__module__": owner.__module__})
    try:
        return get_type_hints(holder, include_extras=True)["field"]
    except NameError:
        return None


def _is_parameter(hint: Any, default: Any) -> bool:
    if default is None:  # as in `limit: int | None = None`
        return bool(get_args(hint)) and set(get_args(hint)) <= _PLAIN_TYPES | {type(None)}
    return type(default) in _PLAIN_TYPES and ClassVar not in (hint, get_origin(hint))
