"""The rule that reads the early-stopping dimension (ESD) from an embedding's eigenvalues."""

from typing import Literal, NamedTuple

import numpy as np

DIMENSIONS = range(40, 201, 20)  # the paper's grid
CONTROL_SHARE = 0.25  # of the budget, for the fit that shows whether the rank still moves
SAMPLES_PER_RANK = 3

_ALIVE = 0.1  # of the plateau
_SHOULDER = 0.3
_WIDEST_FALL = 0.15  # of the rank
_CLIFF = 10
_DRIFT = 0.05


class Verdict(NamedTuple):
    answer: Literal["dimension", "no sharp drop", "not converged"]
    rank: int  # the ESD, if the answer is a dimension
    control_rank: int | None
    effective_rank: float


def effective_rank(values: np.ndarray) -> float:
    """The number of equal eigenvalues that would have the same entropy."""
    shares = values[values > 0] / values.sum()
    return float(np.exp(-shares @ np.log(shares)))


def read_rank(values: np.ndarray) -> tuple[int, bool]:
    """How many eigenvalues count, and whether they end in a sharp drop."""
    held = np.cumsum(values)
    plateau = values[np.searchsorted(held, held[-1] / 2)]  # where half the variance is reached
    # A single tenfold step, with little variance after it, settles the matter.
    steps = values[:-1] >= _CLIFF * values[1:]
    cliffs = np.flatnonzero(steps & (values[:-1] > plateau / 20) & (held[:-1] > 0.8 * held[-1]))
    if len(cliffs):
        return int(cliffs[0]) + 1, True
    rank = int((values > _ALIVE * plateau).sum())
    falling = rank - (values > _SHOULDER * plateau).sum()
    # A curve that merely bends down at its very end has no dead stretch after it.
    return rank, bool(falling < len(values) - rank and falling <= _WIDEST_FALL * rank)


def find_esd(values: np.ndarray, control: np.ndarray | None, samples: int) -> Verdict:
    """Read the widest embedding's spectrum, given that of the same fit trained for less.

    Too little training looks just like a low ESD, so a rank that still moves is no answer.
    Nor is one near the number of independent `samples`, which caps the rank by itself.
    """
    (rank, sharp), effective = read_rank(values), effective_rank(values)
    earlier = None if control is None else read_rank(control)[0]
    if earlier is None or abs(rank - earlier) > _DRIFT * rank or samples < SAMPLES_PER_RANK * rank:
        return Verdict("not converged", rank, earlier, effective)
    return Verdict("dimension" if sharp else "no sharp drop", rank, earlier, effective)
