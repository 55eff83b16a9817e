"""The surroundings of a base in an oligo, and how often a sequencer errs in each."""

import numpy as np

from levbench.compiling import compiled

# A context is a situation and the five bases around a position. The situation is one of these, or
# else the length, less one, of the run that ends just before the position.
_LONGEST_RUN = 6
_FIRST_BASE, _LAST_BASE, _PAST_END = range(_LONGEST_RUN, _LONGEST_RUN + 3)
_FIVE_MERS = 4**5
CONTEXTS = (_PAST_END + 1) * _FIVE_MERS
LOOK_BACK = _LONGEST_RUN  # the furthest base that a context depends on

_ASSUMED_VISITS = 100
P = dict(v=0.5, c=100, floor=0.0, last=1, scale=1)


@compiled()
def contexts_in(oligo: np.ndarray, start: int, end: int) -> np.ndarray:
    """The context of each position from `start` to `end`, which may be the one past the last."""
    contexts, bases, run = np.empty(end + 1 - start, np.int32), 0, 0
    for i in range(start - LOOK_BACK - 2, end + 1):
        bases = (bases << 2 | (oligo[i + 2] & 3 if 0 <= i + 2 < len(oligo) else 0)) % _FIVE_MERS
        run = run + 1 if i >= 2 and bases >> 8 == bases >> 6 & 3 else 1
        if i >= start:
            situation = min(run, _LONGEST_RUN) - 1
            if i == 0:
                situation = _FIRST_BASE
            elif i >= len(oligo) - 1:
                situation = _LAST_BASE if i < len(oligo) else _PAST_END
            contexts[i - start] = situation * _FIVE_MERS + bases
    return contexts


@compiled(inline="always")
def base_of(context: int) -> int:
    """The base in the middle of a context."""
    return context >> 4 & 3


def smoothed_rates(visits, errors, assumed):
    situation, far_left, left, base, right, far_right = np.indices((_PAST_END + 1, 4, 4, 4, 4, 4)).reshape(6, -1, 1)
    new = np.arange(errors.shape[1])
    visits = np.broadcast_to(visits, errors.shape)
    rates = np.full(errors.shape, (errors.sum() + _ASSUMED_VISITS * assumed) / (visits.sum() + _ASSUMED_VISITS))
    def scale(features, variance=None):
        cells = 0
        for feature in features:
            cells = cells * (feature.max() + 1) + feature
        cells = np.broadcast_to(cells, errors.shape).ravel()
        seen, expected = np.bincount(cells, errors.ravel()), np.bincount(cells, (rates * visits).ravel())
        if variance is None:
            weights = 1 / (expected + P['c']) ** 2
            variance = P['scale'] * max((weights * ((seen - expected) ** 2 - seen)).sum(), 0) / ((weights * expected**2).sum() + .01) + P['floor']
        rates[:] *= ((1 + variance * seen) / (1 + variance * expected))[cells].reshape(rates.shape)
    shape = [base == left, base == right] + ([new == left, new == base, new == right] if len(new) > 1 else [])
    for longest in range(_LONGEST_RUN):
        scale([*shape, np.where(situation < _LONGEST_RUN, np.minimum(situation, longest), 0)], P['v'])
    scale([np.maximum(situation + 1 - _LONGEST_RUN, 0)], P['v'])
    for bases in (base,), (left, base), (left, base, right), (far_left, left, base), (base, right, far_right), (far_left, left, base, right), (left, base, right, far_right), (far_left, left, base, right, far_right):
        scale([*bases, new])
    if P['last']:
        scale([situation, left, base, new])
    if P['last'] > 1:
        scale([*shape, situation], P['v'])
    return rates
