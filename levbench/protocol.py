"""The definitions in docs/protocol.md that both the measuring code and the reports need."""

from math import inf
from typing import Literal, NamedTuple

HOMOLOGOUS, UNRELATED, GRADED = 0, 1, 2  # the three kinds of pair

# A gross miss is off by more than both of these.
GROSS_MISS_EDITS = 3
GROSS_MISS_SHARE = 0.5  # of the true distance

LEAST_SPEEDUP = 2  # over exact distance, in pairs a second, for a method to be ranked

# How a data set's own pairs were drawn, and what the two kinds among them are then called.
Pairing = Literal["clusters", "unclustered", "given"]
KIND_NAMES: dict[Pairing, tuple[str, str]] = {
    "clusters": ("homologous", "unrelated"),
    "unclustered": ("nearest-neighbour", "random"),
    "given": ("nearer given", "further given"),
}


class Band(NamedTuple):
    """A range of true distances, in edits."""

    least: int
    most: float

    @property
    def label(self) -> str:
        return f"{self.least}-{self.most}" if self.most < inf else f"{self.least}+"

    @property
    def metric(self) -> str:
        """The column of its calibrated mean absolute error."""
        return f"ae_{self.least}_{self.most if self.most < inf else 'up'}"


BANDS = Band(1, 3), Band(4, 8), Band(9, 15), Band(16, 30), Band(31, 50), Band(51, inf)
