"""Simulated families of related sequences: the synthetic benchmark of Corso et al. 2021."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from levbench.compiling import compiled
from levbench.data.assemble import WIDTH_STEP
from levbench.data.clean import MAX_MEDIAN_LENGTH
from levbench.data.dataset import Dataset
from levbench.data.shares import LEAST_IN_SPLIT, SPLITS
from levbench.data.simulate import MAX_BASES
from levbench.data.unclustered import make_unclustered
from levbench.errors import UserError
from levbench.sequences import Sequences

_LENGTH_IN_MEAN_EDITS = 13  # a copy's edits are 1 + Geometric(13 / length)

FamilyCount = Annotated[int, Field(ge=LEAST_IN_SPLIT)]


@dataclass(frozen=True)
class Families:
    """The parameters of `families-sim`. Their bounds are checked where a selector is parsed.

    Attributes:
        train: The number of training families.
        validation: The number of validation families.
        test: The number of test families.
        size: The number of sequences in a family.
        length: The length of every sequence, in nt.
        seed: The seed of every random choice.

    Raises:
        UserError: There would be too many bases.
    """

    train: FamilyCount = 1400
    validation: FamilyCount = 200
    test: FamilyCount = 400
    size: Annotated[int, Field(ge=2)] = 50
    length: Annotated[int, Field(gt=_LENGTH_IN_MEAN_EDITS, le=MAX_MEDIAN_LENGTH)] = 1024
    seed: Annotated[int, Field(ge=0)] = 0

    def __post_init__(self) -> None:
        if (self.train + self.validation + self.test) * self.size * self.length > MAX_BASES:
            raise UserError(
                f"the simulation would hold over {MAX_BASES:,} bases: ask for fewer families"
            )


def simulate_families(settings: Families, name: str, origin: str) -> Dataset:
    """The simulated families as unclustered data, in splits of the sizes that `settings` gives."""
    rng = np.random.default_rng(settings.seed)
    counts = np.array([settings.train, settings.validation, settings.test])
    size, length = settings.size, settings.length
    codes = np.empty((counts.sum(), size, length), np.uint8)
    codes[:, 0] = rng.integers(4, size=(len(codes), length))
    edits = 1 + rng.geometric(_LENGTH_IN_MEAN_EDITS / length, (len(codes), size))
    _grow(codes, edits, rng)
    return make_unclustered(
        Sequences(codes.ravel(), np.arange(len(codes) * size + 1) * length),
        families=np.arange(len(codes)).repeat(size).tolist(),
        splits=np.repeat(SPLITS, counts * size).tolist(),
        name=name,
        simulated=True,
        origin=origin,
        width=(length // WIDTH_STEP + 1) * WIDTH_STEP,  # with room for a graded copy to be longer
    )


@compiled()
def _grow(families: np.ndarray, edits: np.ndarray, rng: np.random.Generator) -> None:
    """Make each member after the first an edited copy of a random earlier one."""
    for family in range(len(families)):
        members = families[family]
        for member in range(1, len(members)):
            members[member] = members[int(rng.random() * member)]
            _spend(edits[family, member], members[member], rng)


@compiled()
def _spend(edits: int, sequence: np.ndarray, rng: np.random.Generator) -> None:
    """With equal odds, a step redraws a base, or deletes one and inserts one elsewhere."""
    length = len(sequence)
    while edits > 0:
        place = int(rng.random() * length)
        edits -= 1
        if rng.random() < 0.5:
            # The bases between the deleted one and the place of the new one close the gap.
            deleted = int(rng.random() * length)
            for i in range(deleted, place):
                sequence[i] = sequence[i + 1]
            for i in range(deleted, place, -1):
                sequence[i] = sequence[i - 1]
            edits -= 1
        sequence[place] = int(rng.random() * 4)
