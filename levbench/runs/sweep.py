"""A suite's `sweep`: grids that are added to each method that leaves their parameters open."""

from copy import copy
from typing import Any

from levbench.errors import unknown
from levbench.registry import BrokenPlugin, Registry
from levbench.selector import Selector, convert


def swept(registry: Registry, methods: list[Any], sweep: list[str]) -> list[Any]:
    """The selectors, classes and instances in `methods`, with each grid put in their place."""
    grids = [Selector.parse(f"sweep[{text}]").grid() for text in sweep]
    additions = [point.params for grid in grids for point in grid]
    keys = {key for params in additions for key in params}
    known: set[str] = set()
    result = []
    for method in methods:
        has, sets = _parameters(registry, method) or (keys, set())
        known |= has
        applies = keys <= has - sets
        result += [_with(method, params) for params in additions] if applies else [method]
    for key in keys - known:
        raise unknown("parameter to sweep", key, known)
    return result


def _parameters(registry: Registry, method: Any) -> tuple[set[str], set[str]] | None:
    """The parameters that a method has, and those that it sets. None if it does not load."""
    if isinstance(method, Selector):
        try:
            cls = registry.find("method", method.name).load()
        except BrokenPlugin:
            return None
        return set(cls.parameter_types()), set(method.params)
    has = set(method.parameter_types())
    return has, set() if isinstance(method, type) else has & set(vars(method))


def _with(method: Any, params: dict[str, str]) -> Any:
    if isinstance(method, Selector):
        return Selector(method.name, method.params | params)
    values = convert(method.name, params, method.parameter_types())
    if isinstance(method, type):
        return method(**values)
    changed = copy(method)
    vars(changed).update(values)
    return changed
