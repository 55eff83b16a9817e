"""One grammar for naming methods and data, in flags and in suite files: `name[key=value,...]`."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self, get_args

from levbench.errors import UserError, unknown

_SELECTOR = re.compile(r"(?P<name>[^\[\]]+)(?:\[(?P<params>[^\[\]]*)\])?")


@dataclass(frozen=True)
class Selector:
    """A name with parameters, as in `fountain-sim[oligos=2000,seed=1]`. `str` gives that text.

    Attributes:
        name: The part before the brackets.
        params: The text of each value, by key. `convert` gives the values their types.
    """

    name: str
    params: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `name` or `name[key=value,...]`, ignoring spaces around each part.

        Raises:
            UserError: The text has another form, or a key is repeated or has no value.
        """
        match = _SELECTOR.fullmatch(text.strip())
        if not match:
            raise UserError(f"cannot read {text!r}: write name or name[key=value,...]")
        params: dict[str, str] = {}
        for item in filter(str.strip, (match["params"] or "").split(",")):
            key, _, value = map(str.strip, item.partition("="))
            if not value or key in params:
                raise UserError(f"cannot read {item!r} in {text!r}: write each key=value once")
            params[key] = value
        return cls(match["name"].strip(), params)

    def grid(self) -> list[Selector]:
        """A selector for every combination of the values written as `a|b`."""
        choices = [[part.strip() for part in value.split("|")] for value in self.params.values()]
        return [
            Selector(self.name, dict(zip(self.params, values, strict=True)))
            for values in product(*choices)
        ]

    def __str__(self) -> str:
        inner = ",".join(f"{key}={value}" for key, value in self.params.items())
        return f"{self.name}[{inner}]" if inner else self.name


def convert(owner: str, params: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    """Parameters converted to their declared types, and checked.

    Args:
        owner: What error messages call the method or data set that takes the parameters.
        params: Each value as a selector's text, or as a Python value. The text "None" is None
            where the type allows it.
        types: The type of each parameter that `owner` takes, in any form that pydantic reads.

    Raises:
        UserError: A key is not in `types`, or a value does not fit its type.
    """
    from pydantic import TypeAdapter, ValidationError  # slow to import

    converted = {}
    for key, value in params.items():
        if key not in types:
            raise unknown(f"{owner} parameter", key, types)
        adapter = TypeAdapter(types[key])
        if value == "None" and type(None) in get_args(types[key]):
            value = None
        validate = adapter.validate_strings if isinstance(value, str) else adapter.validate_python
        try:
            converted[key] = validate(value)
        except ValidationError as error:
            causes = " or ".join(detail["msg"].lower() for detail in error.errors())
            raise UserError(f"{owner} cannot take {key}={value}: {causes}") from None
    return converted
