"""Suite files."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from levbench.errors import UserError, unknown
from levbench.report import SECTIONS
from levbench.runs import built_in_suites
from levbench.runs.budgets import BUDGETS


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    title: str = ""
    methods: list[str] = []  # selectors, in which `a|b` makes a grid
    heavy: list[str] = []  # more of them, which the quick budget leaves out
    sweep: list[str] = []  # `key=a|b,...` for each method that has these keys and sets none
    data: str = "fountain-sim"
    task: Literal["error", "diagnostics"] = "error"
    timing: Literal["none", "embedding", "throughput", "search", "cluster"] = "embedding"
    sections: list[str] = ["errors", "table1", "spectra", "by-distance", "frontier"]
    sequences: dict[str, PositiveInt] = {}  # a budget's size, where this suite needs its own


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
        suite = Suite(**tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise UserError(f"{path}: {unknown('suite key', key, Suite.model_fields)}") from None
        raise UserError(f"{path}: mend {key!r}: {problem['msg'].lower()}") from None
    for kind, used, known in (
        ("section", suite.sections, SECTIONS),
        ("budget", suite.sequences, BUDGETS),
    ):
        for stranger in set(used) - set(known):
            raise UserError(f"{path}: {unknown(kind, stranger, known)}")
    return path.stem, suite
