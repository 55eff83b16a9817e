"""The surroundings of a base in an oligo, and how often a sequencer errs in each.

A context is a situation and the five bases around a position. The situation is an end of the
oligo, or else the length, less one, of the run of equal bases that ends just before the position.
"""

from functools import cache

import numpy as np

from levbench.compiling import compiled

_LONGEST_RUN = 6  # longer ones count as this
_FIRST_BASE, _LAST_BASE, _PAST_END = range(_LONGEST_RUN, _LONGEST_RUN + 3)
_SHAPE = (_PAST_END + 1, 4, 4, 4, 4, 4)
_FIVE_MERS = 4**5
CONTEXTS = (_PAST_END + 1) * _FIVE_MERS
SIGHT = _LONGEST_RUN + 2  # no base further than this from a position bears on its context

_ASSUMED_VISITS = 100  # the weight of an assumed rate, against what the pool shows
_EXPECTED_VARIANCE = 0.5  # of the factors for runs and ends, which most sequencers have
_AMPLE_ERRORS = 100  # groups that expect more than this have an equal say in a variance


@compiled()
def contexts_in(oligo: np.ndarray, start: int, end: int) -> np.ndarray:
    """The context of each position from `start` to `end`, which may be the one past the last."""
    contexts, five_mer, run = np.empty(end + 1 - start, np.int32), 0, 0
    for i in range(start - SIGHT, end + 1):
        newest = oligo[i + 2] & 3 if 0 <= i + 2 < len(oligo) else 0
        five_mer = (five_mer << 2 | newest) & _FIVE_MERS - 1
        run = run + 1 if i >= 2 and five_mer >> 8 == five_mer >> 6 & 3 else 1
        if i >= start:
            situation = min(run, _LONGEST_RUN) - 1
            if i == 0:
                situation = _FIRST_BASE
            elif i >= len(oligo) - 1:
                situation = _LAST_BASE if i < len(oligo) else _PAST_END
            contexts[i - start] = situation * _FIVE_MERS + five_mer
    return contexts


@compiled(inline="always")
def base_of(context: int) -> int:
    """The base in the middle of a context, or of each in an array."""
    return context >> 4 & 3


def is_at_end(contexts: np.ndarray) -> np.ndarray:
    """Marks those of an oligo's first and last base, and of the position after it."""
    return contexts // _FIVE_MERS >= _FIRST_BASE


def unevenness(visits: np.ndarray, rates: np.ndarray) -> float:
    """The relative variance of a rate between contexts, away from the ends and from any run."""
    situation, _, left, base, right, _ = np.indices(_SHAPE).reshape(len(_SHAPE), -1)
    weights = (visits + 1) * ((situation == 0) & (left != base) & (base != right))
    return float(
        np.average(rates**2, weights=weights) / np.average(rates, weights=weights) ** 2 - 1
    )


def smoothed_rates(visits: np.ndarray, errors: np.ndarray, assumed: float) -> np.ndarray:
    """The rate of one kind of error in each context, though most contexts were seldom read.

    It starts as the overall rate. Then, for ever finer groups of contexts, each group's rates are
    scaled towards what it shows, as far as the groups differ by more than chance explains.

    Args:
        visits: How often the error could have happened, in a form that broadcasts to `errors`.
        errors: How often it did: a row for each context, and one column or one for each new base.
        assumed: The overall rate, if there are few visits.
    """
    visits = np.broadcast_to(visits, errors.shape).ravel()
    overall = (errors.sum() + _ASSUMED_VISITS * assumed) / (visits.sum() + _ASSUMED_VISITS)
    rates, where = np.full(errors.size, overall), np.flatnonzero(errors)
    counts = errors.ravel()[where]
    for groups, is_expected_to_matter in _groupings(errors.shape[1]):
        expected = np.bincount(groups, rates * visits)
        seen = np.bincount(groups[where], counts, len(expected))
        variance = _EXPECTED_VARIANCE if is_expected_to_matter else _excess_variance(seen, expected)
        if variance:  # this is the mean of a gamma-distributed factor, given a Poisson count
            rates *= ((1 + variance * seen) / (1 + variance * expected))[groups]
    return rates.reshape(errors.shape)


def _excess_variance(seen: np.ndarray, expected: np.ndarray) -> float:
    """The variance of the groups' true factors: that of their counts, less a Poisson count's."""
    weights = 1 / (expected + _AMPLE_ERRORS) ** 2
    excess = weights @ ((seen - expected) ** 2 - seen)
    return max(excess, 0) / (weights @ expected**2 + 1 / _AMPLE_ERRORS)


@cache
def _groupings(columns: int) -> list[tuple[np.ndarray, bool]]:
    """Each way to group the errors, coarse ones first, and whether it is expected to matter."""
    situation, far_left, left, base, right, far_right, new = np.indices(
        (*_SHAPE, columns), sparse=True
    )
    repeats = [base == left, base == right]
    if columns > 1:
        repeats += [new == left, new == base, new == right]
    run = np.where(situation < _LONGEST_RUN, situation, 0)
    by_run = [[*repeats, np.minimum(run, longest)] for longest in range(_LONGEST_RUN)]
    by_end = [situation - run]
    by_bases = [
        [base],
        [left, base],
        [left, base, right],
        [far_left, left, base],
        [base, right, far_right],
        [far_left, left, base, right],
        [left, base, right, far_right],
        [far_left, left, base, right, far_right],
        [situation, left, base],
    ]

    def numbered(features: list[np.ndarray]) -> np.ndarray:
        groups = np.ravel_multi_index(features, [int(each.max()) + 1 for each in features])
        return np.broadcast_to(groups, (*_SHAPE, columns)).flatten()

    return [(numbered(features), True) for features in (*by_run, by_end)] + [
        (numbered([*features, new]), False) for features in by_bases
    ]
