"""One grammar for naming methods and data, in flags and in suite files: `name[key=value,...]`."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self, get_args

from levbench.errors import UserError, unknown


@dataclass(frozen=True)
class Selector:
    name: str
    params: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([^\[\]]+)(?:\[([^\[\]]*)\])?", text.strip())
        if not match:
            raise UserError(f"cannot read {text!r}: write name or name[key=value,...]")
        params: dict[str, str] = {}
        for item in filter(str.strip, (match[2] or "").split(",")):
            key, _, value = map(str.strip, item.partition("="))
            if not value or key in params:
                raise UserError(f"cannot read {item!r} in {text!r}: write each key=value once")
            params[key] = value
        return cls(match[1].strip(), params)

    def grid(self) -> list["Selector"]:
        """Every combination of the values written as `a|b`."""
        choices = [[part.strip() for part in value.split("|")] for value in self.params.values()]
        return [
            Selector(self.name, dict(zip(self.params, values, strict=True)))
            for values in product(*choices)
        ]

    def __str__(self) -> str:
        inner = ",".join(f"{key}={value}" for key, value in self.params.items())
        return f"{self.name}[{inner}]" if inner else self.name


def convert(owner: str, params: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    """Parameters as their declared types, or an error that says what `owner` accepts."""
    from pydantic import TypeAdapter, ValidationError

    converted = {}
    for key, value in params.items():
        if key not in types:
            raise unknown(f"{owner} parameter", key, types)
        adapter = TypeAdapter(types[key])
        if value == "None" and type(None) in get_args(types[key]):
            value = None
        try:
            is_text = isinstance(value, str)
            converted[key] = (adapter.validate_strings if is_text else adapter.validate_python)(
                value
            )
        except ValidationError as error:
            causes = " or ".join(detail["msg"].lower() for detail in error.errors())
            raise UserError(f"{owner} cannot take {key}={value}: {causes}") from None
    return converted
