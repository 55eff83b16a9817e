"""A saved model as a row of a run, so that a fit on some reads can be tested on others."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from levbench.contracts.plugin import Plugin
from levbench.errors import UserError
from levbench.keys import key_of
from levbench.keys.code import Code
from levbench.model import Model, load_model
from levbench.registry import Registry
from levbench.runs.choice import ByName, Choice, choice_of


@dataclass(frozen=True)
class Saved(ByName):
    """A method with the content of its model's file."""

    content: bytes

    def code(self, plugin: Plugin, *, with_harness: bool = False) -> Code:
        code = super().code(plugin, with_harness=with_harness)
        return replace(code, digest=key_of(code.digest, sha256(self.content).hexdigest()))


def names_a_model(registry: Registry, given: object) -> bool:
    """Whether this is a `Model` or the path of a file. A method's name wins over a file's."""
    is_text = isinstance(given, str) and given not in registry.names("method")
    return isinstance(given, Model | Path) or (is_text and os.path.isfile(str(given)))  # noqa: PTH113


def saved_model(registry: Registry, given: Any, plugins: Iterable[str | Path]) -> Choice:
    """The choice of a model, which is labelled by its file or by what it was fitted on."""
    model = given if isinstance(given, Model) else load_model(given, plugins=plugins)
    method = model.method
    try:
        entry = registry.find("method", method.name)
    except UserError as error:
        raise UserError(f"a model needs its method's file: {error}") from None
    fitted_on = f"{method.name}@{model.about['dataset'].partition('[')[0]}"
    label = fitted_on if isinstance(given, Model) else Path(given).name
    return choice_of(Saved(entry, method.parameter_values(), model.dumps()), label, method.name)
