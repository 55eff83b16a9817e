"""The one step that turns any method's distance into a number of edits."""

import numpy as np


def calibrate(
    distance: np.ndarray, truth: np.ndarray, weight: np.ndarray | float = 1
) -> np.ndarray:
    """Fit the non-decreasing map from distance to edits that has the least absolute error.

    Args:
        distance: A method's distance for each of some pairs.
        truth: The exact number of edits for each of those pairs.
        weight: How much each pair counts.

    Returns:
        The map's cuts, for `apply`. A distance above `cuts[t]` maps to more than t edits.
    """
    values, value_of_pair = np.unique(distance.astype(np.float64), return_inverse=True)
    midpoints = (values[:-1] + values[1:]) / 2
    possible_cuts = np.concatenate([[np.inf], midpoints[::-1], [-np.inf]])  # from the top down
    # A pair's absolute error is the number of cuts that it is on the wrong side of, so each cut
    # is chosen alone. Above the best one, pairs of more than t edits most outnumber the others.
    cuts = []
    for t in range(int(truth.max())):
        surplus_at_value = np.bincount(value_of_pair, np.where(truth > t, weight, -weight))
        surplus_above_cut = np.concatenate([[0], np.cumsum(surplus_at_value[::-1])])
        cuts.append(possible_cuts[surplus_above_cut.argmax()])
    return np.array(cuts)


_WORTH_COMPILING = 2**17  # distances: more than any split has pairs, and less than a full tile


def apply(cuts: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The edits for each distance, as float32: how many of `calibrate`'s cuts lie below it."""
    if np.size(distance) < _WORTH_COMPILING:
        return np.searchsorted(cuts, distance, side="left").astype(np.float32)
    from levbench.kernels import look_up  # numba is slow to import

    values = np.ravel(distance).astype(np.result_type(distance, np.float32), copy=False)
    distinct_cuts, cuts_below = np.unique(np.asarray(cuts, np.float64), return_index=True)
    edits = np.append(cuts_below, len(cuts)).astype(np.float32)
    return look_up(distinct_cuts, edits, values).reshape(np.shape(distance))
