"""The rule that reads the early-stopping dimension (ESD) from an embedding's eigenvalues."""

from typing import Literal, NamedTuple

import numpy as np

DIMENSIONS = range(40, 201, 20)  # the paper's grid
CONTROL_SHARE = 0.25  # of the budget, for the fit that shows whether the rank still moves
SAMPLES_PER_RANK = 3  # with fewer, the rank may be that of the sample and not of the embedding

# A cliff is one step down by this factor. It must start above the eigenvalues that are mere
# noise, and leave little variance after it.
_CLIFF_FACTOR = 10
_PLATEAU_TO_NOISE = 20
_VARIANCE_BEFORE_CLIFF = 0.8

# With no cliff, the drop runs between these two shares of the plateau.
_DROP_START = 0.3
_DROP_END = 0.1
_WIDEST_SHARP_DROP = 0.15  # as a share of the rank; a wider drop is a smooth decay

_RANK_TOLERANCE = 0.05  # the share by which the control's rank may differ in a converged fit


class Verdict(NamedTuple):
    """What a spectrum says about the ESD.

    Attributes:
        answer: "dimension" if there is an ESD, or else why there is none.
        rank: How many eigenvalues count. It is the ESD if the answer is "dimension".
        control_rank: The rank of the same fit trained for less, if there is such a fit.
        effective_rank: See `effective_rank`.
    """

    answer: Literal["dimension", "no sharp drop", "not converged"]
    rank: int
    control_rank: int | None
    effective_rank: float


class Rank(NamedTuple):
    """How many eigenvalues count, and whether they end in a sharp drop."""

    size: int
    is_sharp: bool


def effective_rank(eigenvalues: np.ndarray) -> float:
    """The number of equal eigenvalues that would have the same entropy."""
    shares = eigenvalues[eigenvalues > 0] / eigenvalues.sum()
    return float(np.exp(-shares @ np.log(shares)))


def read_rank(eigenvalues: np.ndarray) -> Rank:
    """The rank of a spectrum that is sorted from the largest eigenvalue down.

    It counts the eigenvalues before a cliff, or else those above a tenth of the plateau. The
    plateau is the eigenvalue at which half of the variance is reached.
    """
    cumulative = np.cumsum(eigenvalues)
    plateau = eigenvalues[np.searchsorted(cumulative, cumulative[-1] / 2)]
    if before_cliff := _count_before_cliff(eigenvalues, cumulative, plateau):
        return Rank(before_cliff, is_sharp=True)

    rank = int((eigenvalues > _DROP_END * plateau).sum())
    drop_width = rank - int((eigenvalues > _DROP_START * plateau).sum())
    # A curve that merely bends down at its very end has no unused dimensions after the bend.
    unused = len(eigenvalues) - rank
    return Rank(rank, is_sharp=drop_width < unused and drop_width <= _WIDEST_SHARP_DROP * rank)


def ranks_agree(rank: int, other: int) -> bool:
    """Whether another fit's rank is near enough to this one to count as the same."""
    return abs(rank - other) <= _RANK_TOLERANCE * rank


def find_esd(eigenvalues: np.ndarray, control: np.ndarray | None, samples: int) -> Verdict:
    """Read the ESD from the spectrum of the widest embedding.

    Args:
        eigenvalues: That spectrum, from the largest down.
        control: The spectrum of the same fit trained for less, or None. Too little training
            looks just like a low ESD, so a rank that still moves, or is unchecked, is no answer.
        samples: How many independent samples the spectrum rests on. They cap the rank by
            themselves, so a rank close to their number is no answer either.
    """
    rank, is_sharp = read_rank(eigenvalues)
    effective = effective_rank(eigenvalues)
    control_rank = None if control is None else read_rank(control).size
    is_stable = control_rank is not None and ranks_agree(rank, control_rank)
    if not is_stable or samples < SAMPLES_PER_RANK * rank:
        return Verdict("not converged", rank, control_rank, effective)
    return Verdict("dimension" if is_sharp else "no sharp drop", rank, control_rank, effective)


def _count_before_cliff(
    eigenvalues: np.ndarray, cumulative: np.ndarray, plateau: float
) -> int | None:
    """How many eigenvalues come before the first cliff, or None if there is no cliff."""
    upper, lower = eigenvalues[:-1], eigenvalues[1:]
    is_steep = upper >= _CLIFF_FACTOR * lower
    is_above_noise = upper > plateau / _PLATEAU_TO_NOISE
    leaves_little = cumulative[:-1] > _VARIANCE_BEFORE_CLIFF * cumulative[-1]
    cliffs = np.flatnonzero(is_steep & is_above_noise & leaves_little)
    return int(cliffs[0]) + 1 if len(cliffs) else None
