"""How much a run spends. Budgets count training sequences, never seconds."""

from typing import NamedTuple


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
