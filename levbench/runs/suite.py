"""Suite files."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from levbench.errors import UserError, unknown
from levbench.runs import built_in_suites, suites_folder
from levbench.runs.budgets import BUDGETS
from levbench.selector import Selector


class Suite(BaseModel):
    """What to run and how to report it. `_defaults.toml` has each key that a file leaves out."""

    model_config = ConfigDict(extra="forbid", strict=True)

    title: str = ""
    methods: list[str] = []  # selectors, in which `a|b` makes a grid
    heavy: list[str] = []  # more of them, which the quick budget leaves out
    sweep: list[str] = []  # `key=a|b,...` for each method that has these keys and sets none
    params: str = ""  # `key=value,...` for each method that has such a key and leaves it open
    tools: list[str] | None = None  # by default, every one that does a job for a task
    index: str
    data: str
    task: str | list[str]
    timing: str  # one more task, or "none"
    sections: list[str]
    sequences: dict[str, PositiveInt] = {}  # a budget's size, where this suite needs its own

    @property
    def usual_params(self) -> dict[str, str]:
        return Selector.parse(f"params[{self.params}]").params

    @property
    def tasks(self) -> list[str]:
        """The selectors of all its tasks."""
        listed = [self.task] if isinstance(self.task, str) else self.task
        return listed if self.timing == "none" else [*listed, self.timing]


def load_suite(name: str | Path) -> tuple[str, Suite]:
    """A suite and its name, from a file or from among those built in."""
    path = Path(name)
    if not path.is_file():
        if path.suffix == ".toml":
            raise UserError(f"no suite file at {path}: check the path")
        if str(name) not in built_in_suites():
            raise unknown("suite", str(name), built_in_suites())
        path = built_in_suites()[str(name)]
    try:
        suite = Suite(**defaults() | tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise UserError(f"{path}: {unknown('suite key', key, Suite.model_fields)}") from None
        raise UserError(f"{path}: mend {key!r}: {problem['msg'].lower()}") from None
    for budget in suite.sequences.keys() - BUDGETS.keys():
        raise UserError(f"{path}: {unknown('budget', budget, BUDGETS)}")
    return path.stem, suite


def defaults() -> dict[str, Any]:
    """What a suite has unless it says otherwise."""
    return tomllib.loads((suites_folder() / "_defaults.toml").read_text("utf-8"))
