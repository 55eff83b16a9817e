"""Finding the early-stopping dimension for the data at hand, on validation reads."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from levbench import Method, Training
from levbench.model import embed_pairs
from levbench.scoring import spectrum

from .esd_rule import CONTROL_SHARE, DIMENSIONS, find_esd


class _Trial(NamedTuple):
    """One fit, with its spectrum and its AE_h on the validation pairs."""

    method: Method
    eigenvalues: np.ndarray
    error: float


def search(fit: Callable[..., Method], training: Training, share: float) -> tuple[Method, str]:
    """Fit at the ESD, or where there is none, at the best of a few dimensions.

    It takes three to five trainings.

    Args:
        fit: Trains a method, given the keywords `dim` and `share`.
        training: Has the validation reads and pairs on which the choice is made.
        share: The share of the training budget that a full fit takes.

    Returns:
        The fit to use, and a note on how it was chosen.
    """
    trial_at = cache(partial(_run_trial, fit, training, share))
    largest = DIMENSIONS[-1]
    widest = trial_at(largest)
    control = _run_trial(fit, training, share * CONTROL_SHARE, largest)
    unrelated_pairs = int(np.sum(~training.validation_pairs.homologous))
    samples = min(len(training.validation), unrelated_pairs)
    verdict = find_esd(widest.eigenvalues, control.eigenvalues, samples)

    # Dimensions are rounded up to the grid, so that a sweep's fits serve here too.
    rounded = next(dim for dim in DIMENSIONS if dim >= verdict.rank)
    if verdict.answer == "dimension":
        note = f"The ESD is {verdict.rank}, so it uses {rounded} dimensions."
        return trial_at(rounded).method, note

    candidates = [
        dim for dim in DIMENSIONS if abs(dim - rounded) <= DIMENSIONS.step or dim == largest
    ]
    best = min(candidates, key=lambda dim: trial_at(dim).error)
    note = (
        f"The ESD rule says {verdict.answer}, so it uses {best} dimensions: "
        f"the lowest validation AE_h among {', '.join(map(str, candidates))}."
    )
    return trial_at(best).method, note


def _run_trial(fit: Callable[..., Method], training: Training, share: float, dim: int) -> _Trial:
    method = fit(dim=dim, share=share)
    pairs = training.validation_pairs
    u, v = embed_pairs(method, training.validation, pairs)
    errors = np.abs(method.distance(u, v) - pairs.distance)
    unrelated = ~pairs.homologous
    return _Trial(method, spectrum(u[unrelated], v[unrelated]), errors[pairs.homologous].mean())
