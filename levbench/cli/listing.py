"""The text of `levbench list`."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from levbench.errors import one_line, unknown
from levbench.registry import KINDS, Registry
from levbench.runs import built_in_suites

_WIDTH = 100
_NAME_WIDTH = 19
_INDENT = " " * (2 + _NAME_WIDTH + 1)  # a description lines up after the margin, name and space


class _Item(NamedTuple):
    name: str
    description: list[str]  # each line is wrapped by itself


def listing(what: str | None, plugins: list[Path]) -> str:
    """The names and descriptions of what is at hand, under a heading for each kind.

    Args:
        what: The kind to list, such as "methods". None lists every kind but the sections, whose
            code is slow to import.
        plugins: Files whose plugins are listed beside the installed ones.
    """
    registry = Registry(plugins)
    # These are generators, so a kind that is not shown imports nothing.
    groups = {kind.plural: _plugins(registry, name) for name, kind in KINDS.items()}
    groups |= {"suites": _suites(), "datasets": _datasets()}
    if what and what not in groups:
        raise unknown("list", what, groups)
    shown = [what] if what else [kind for kind in groups if kind != "sections"]
    return "\n\n".join(_format_group(kind, groups[kind]) for kind in shown)


def _format_group(kind: str, items: Iterator[_Item]) -> str:
    return "\n".join([kind.capitalize(), *map(_format_item, items)])


def _format_item(item: _Item) -> str:
    text = "\n".join(
        fill(line, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)
        for line in item.description
        if line
    )
    return f"  {item.name:<{_NAME_WIDTH}} {text.lstrip()}"


def _plugins(registry: Registry, kind: str) -> Iterator[_Item]:
    for entry in registry.entries(kind):
        try:
            cls = entry.load()
            types = cls.parameter_types()
        except Exception as error:
            yield _Item(entry.name, [f"BROKEN: {one_line(error)}"])
            continue
        summary = (cls.__doc__ or "").strip().partition("\n")[0]
        parameters = [
            f"  {key}={getattr(cls, key)} ({_type_name(hint)})" for key, hint in types.items()
        ]
        yield _Item(entry.name, [summary, *parameters, f"  from {entry.source}"])


def _type_name(hint: Any) -> str:
    """A parameter's type as a user would write its values, such as `int|auto`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is Literal:
        return "|".join(map(str, arguments))
    if origin is Union:
        return "|".join(map(_type_name, arguments))
    return getattr(hint, "__name__", str(hint))


def _suites() -> Iterator[_Item]:
    for name, path in built_in_suites().items():
        yield _Item(name, [tomllib.loads(path.read_text("utf-8"))["title"]])


def _datasets() -> Iterator[_Item]:
    from levbench.data.load import DATASETS

    for name, description in DATASETS.items():
        yield _Item(name, [description])
