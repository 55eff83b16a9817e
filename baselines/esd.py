"""Finding the early-stopping dimension for the data at hand, on validation reads."""

from collections.abc import Callable
from functools import cache

import numpy as np

from levbench import Method, Training
from levbench.model import embed_pairs
from levbench.scoring import spectrum

from .esd_rule import CONTROL_SHARE, DIMENSIONS, find_esd


def search(fit: Callable[..., Method], training: Training, share: float) -> tuple[Method, str]:
    """The fit to use, and a note on how it was chosen. It takes three to five trainings."""
    pairs = training.validation_pairs

    @cache
    def trial(dim: int, share: float = share) -> tuple[Method, np.ndarray, float]:
        method = fit(dim=dim, share=share)
        u, v = embed_pairs(method, training.validation, pairs)
        error = np.abs(method.distance(u, v) - pairs.distance)[pairs.homologous].mean()
        return method, spectrum(u[~pairs.homologous], v[~pairs.homologous]), error

    top = DIMENSIONS[-1]
    samples = min(len(training.validation), len(pairs) // 2)
    verdict = find_esd(trial(top)[1], trial(top, share * CONTROL_SHARE)[1], samples)
    # Dimensions are rounded up to the grid, so that a sweep's fits serve here too.
    nearest = next(dim for dim in DIMENSIONS if dim >= verdict.rank)
    if verdict.answer == "dimension":
        return trial(nearest)[0], f"The ESD is {verdict.rank}, so it uses {nearest} dimensions."
    tried = [dim for dim in DIMENSIONS if abs(dim - nearest) <= DIMENSIONS.step or dim == top]
    best = min(tried, key=lambda dim: trial(dim)[2])
    return trial(best)[0], (
        f"The ESD rule says {verdict.answer}, so it uses {best} dimensions: "
        f"the lowest validation AE_h among {', '.join(map(str, tried))}."
    )
