"""The one contract that every method meets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from inspect import get_annotations, signature
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from levbench.errors import UserError, unknown
from levbench.metrics import paired
from levbench.selector import Selector, convert

if TYPE_CHECKING:
    from levbench.data.dataset import Clusters, Pairs
    from levbench.sequences import Sequences


@dataclass(frozen=True)
class Training:
    """All that a method may learn from. It holds no test data."""

    train: Clusters
    validation: Clusters
    validation_pairs: Pairs
    width: int  # at least the longest read, and a multiple of 32
    seed: int
    budget: int  # training sequences that the method may see
    device: str
    progress: Callable[[float], None]  # takes the share done, from 0 to 1
    fit: Callable[[Method], Method]  # fits another method on these terms, or finds it in the cache


@dataclass_transform(kw_only_default=True)
class Method:
    """Subclass this, give it a `name` and a `metric`, and write `embed`.

    Typed fields with defaults are the method's parameters. A subclass that changes only the name
    and the defaults is a preset, and shares its fits with its parent.
    """

    name: ClassVar[str]
    metric: ClassVar[str] = "l2"  # l1, l2, sqeuclidean, cosine or hamming
    refines_metric: ClassVar[bool] = False  # `distance` is its own, but an index may use `metric`
    device: ClassVar[str] = "cpu"  # the harness sets it before `fit` and `load_state`

    def __init__(self, **params: Any) -> None:
        super().__init__()
        for key in params.keys() - self.parameter_types().keys():
            raise unknown(f"{self.name} parameter", key, self.parameter_types())
        vars(self).update(params)

    def fit(self, training: Training) -> None:
        """Learn from the data, or draw random tables from `training.seed`."""

    def embed(self, sequences: Sequences) -> np.ndarray:
        """One row for each sequence."""
        raise NotImplementedError(f"{self.name} must define embed(self, sequences)")

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The distance between each row of `u` and the same row of `v`."""
        return paired(self.metric, u, v)

    def estimate(self, distance: np.ndarray) -> np.ndarray | None:
        """The method's own reading of its distance as edits, or None if it only ranks."""
        return None

    def state(self) -> dict[str, np.ndarray]:
        """What `fit` found. By default, the arrays and numbers that it set on `self`."""
        return {
            key: np.asarray(value)
            for key, value in vars(self).items()
            if isinstance(value, np.ndarray | np.number | int | float)
            and key not in self.parameter_types()
        }

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        vars(self).update({k: v if v.ndim else v.item() for k, v in state.items()})

    def notes(self) -> str:
        """Anything that a reader of the results should know about this fit."""
        return ""

    @classmethod
    def parameter_types(cls) -> dict[str, Any]:
        """The typed fields that default to a number, a string, a bool, or None for one of those."""
        types = {}
        for owner in reversed(cls.__mro__):
            fields = get_annotations(owner) if issubclass(owner, Method) else {}
            for key, written in fields.items():
                default = getattr(cls, key, ...)
                if key in get_annotations(Method) or key.startswith("_"):
                    continue
                if (hint := _evaluate(written, owner)) and _is_plain(hint, default):
                    types[key] = hint
        return types

    def parameter_values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.parameter_types()}

    def __repr__(self) -> str:
        return str(Selector(self.name, {k: str(v) for k, v in self.parameter_values().items()}))


def create(cls: type[Method], params: dict[str, Any]) -> Method:
    """A method from a selector's text or a file's values, whoever wrote its `__init__`."""
    written = {*get_annotations(cls), *vars(cls), *signature(cls.__init__).parameters}
    written -= {*get_annotations(Method), *vars(Method), "self", "params"}
    for key in params.keys() & written - cls.parameter_types().keys():
        raise UserError(
            f"{key} is no parameter of {cls.name}: in the class, give it a type and default it "
            f"to a number or string, as in `{key}: int = 3`"
        )
    params = convert(cls.name, params, cls.parameter_types())
    return cls(**{key: value for key, value in params.items() if value != getattr(cls, key)})


def _evaluate(written: Any, owner: type) -> Any:
    holder = type("", (), {"__annotations__": {"field": written}, "__module__": owner.__module__})
    try:
        return get_type_hints(holder, include_extras=True)["field"]
    except NameError:  # a name that is imported only for type checkers
        return None


def _is_plain(hint: Any, default: Any) -> bool:
    if default is None:
        return bool(get_args(hint)) and {*get_args(hint)} <= {int, float, str, bool, type(None)}
    return type(default) in (int, float, str, bool) and ClassVar not in (hint, get_origin(hint))


def implementation(cls: type[Method]) -> type[Method]:
    """The class that does the work: `cls` itself, or the one it is a preset of."""
    (parent, *others), own = cls.__bases__, vars(cls)
    if others or parent is Method:
        return cls
    inherited = parent.parameter_types()  # type: ignore[attr-defined]
    is_preset = cls.parameter_types() == inherited and all(
        key == "name" or key in inherited or (key.startswith("__") and not callable(own[key]))
        for key in own
    )
    return implementation(parent) if is_preset else cls
