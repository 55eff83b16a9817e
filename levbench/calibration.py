"""The one step that turns any method's distance into a number of edits."""

import numpy as np


def calibrate(distance: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The cuts of the monotone map with the least absolute error.

    The map exceeds t from `cuts[t]` on. That is where an isotonic fit of `truth > t` exceeds one
    half: the suffix in which pairs above t most outnumber the rest.
    """
    values, group = np.unique(distance.astype(np.float64), return_inverse=True)
    borders = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
    cuts = []
    for t in range(int(truth.max())):
        votes = np.bincount(group, np.where(truth > t, 1, -1))
        lead = np.concatenate([[0], np.cumsum(votes[::-1])])
        cuts.append(borders[len(values) - lead.argmax()])
    return np.array(cuts)


def apply(cuts: np.ndarray, distance: np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, distance, side="left").astype(np.float32)
