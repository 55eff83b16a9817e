"""The text of `levbench list`."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from levbench.errors import one_line, unknown
from levbench.registry import KINDS, Registry
from levbench.runs import built_in_suites


def listing(what: str | None, plugins: list[Path]) -> str:
    """One kind of thing, or all but the sections, whose code is slow to import."""
    registry = Registry(plugins)
    parts = {kind.plural: _plugins(registry, name) for name, kind in KINDS.items()}
    parts |= {"suites": _suites(), "datasets": _datasets()}
    if what and what not in parts:
        raise unknown("list", what, parts)
    return "\n\n".join(
        "\n".join([kind.capitalize(), *(_item(name, lines) for name, *lines in items)])
        for kind, items in parts.items()
        if kind == what or (not what and kind != "sections")
    )


def _item(name: str, lines: list[str]) -> str:
    indent = " " * 22
    text = "\n".join(
        fill(line, 100, initial_indent=indent, subsequent_indent=indent) for line in lines if line
    )
    return f"  {name:<19} {text.lstrip()}"


def _plugins(registry: Registry, kind: str) -> Iterator[list[str]]:
    for entry in registry.entries(kind):
        try:
            cls = entry.load()
            types = cls.parameter_types()
        except Exception as error:
            yield [entry.name, f"BROKEN: {one_line(error)}"]
            continue
        summary = (cls.__doc__ or "").strip().partition("\n")[0]
        parameters = [
            f"  {key}={getattr(cls, key)} ({_spell(hint)})" for key, hint in types.items()
        ]
        yield [entry.name, summary, *parameters, f"  from {entry.source}"]


def _spell(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _spell(arguments[0])
    if origin is Literal:
        return "|".join(map(str, arguments))
    return (
        "|".join(map(_spell, arguments))
        if origin is Union
        else getattr(hint, "__name__", str(hint))
    )


def _suites() -> Iterator[list[str]]:
    for name, path in built_in_suites().items():
        yield [name, tomllib.loads(path.read_text("utf-8"))["title"]]


def _datasets() -> Iterator[list[str]]:
    from levbench.data.load import DATASETS

    yield from map(list, DATASETS.items())
