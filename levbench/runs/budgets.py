"""How much a run spends. Budgets count training sequences, never seconds."""

import re
from typing import NamedTuple

from levbench.errors import UserError, unknown


class Budget(NamedTuple):
    """How many sequences each learned cell trains on, and how many seeds each method gets."""

    sequences: int
    seeds: int = 1
    subset: int | None = None  # score only this many pairs or reads


BUDGETS = {
    "smoke": Budget(600, subset=300),
    "quick": Budget(150_000),
    "full": Budget(400_000),
    "paper": Budget(3_000_000, seeds=5),
}


def budget_name(given: object) -> str:
    """A budget's name, or a number of sequences as plain digits, even from `50,000` or `5e4`."""
    text = str(given).replace(",", "").replace("_", "")
    if re.fullmatch(r"\d+(\.\d+)?(e\+?\d{1,2})?", text, re.IGNORECASE) and float(text) >= 1:
        return str(int(float(text)))
    if text not in BUDGETS:
        raise UserError(
            f"{unknown('budget', text, BUDGETS)}, or give a number of sequences above 0"
        )
    return text


def budget_named(name: str) -> Budget:
    """The budget for a name that `budget_name` gave."""
    return BUDGETS.get(name) or Budget(int(name))
