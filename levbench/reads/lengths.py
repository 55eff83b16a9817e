"""How likely each length of oligo is, before its reads are seen.

A prior is the log of the odds of each length from 0 to the longest that could arise. The odds are
finite, so reads that clearly show a length always keep it.
"""

import numpy as np

_HIGHEST_ODDS = 12.0  # their log, for one length against another
# Reads of one oligo share errors that the model takes to be independent, so it is too sure of a
# wrong length. Their evidence on the length counts only this much.
_TRUST = 0.5
_STEPS = 30


def given_length_prior(length: int, longest: int) -> np.ndarray:
    """The prior for a pool that was designed with one length."""
    return _HIGHEST_ODDS * (np.arange(longest + 1) == length)


def first_length_prior(lengths: np.ndarray, longest: int) -> np.ndarray:
    """A first guess, from the lengths of some drafts."""
    return _prior_of(1.0 + np.bincount(lengths, minlength=longest + 1))


def learned_length_prior(lengths: np.ndarray, gains: np.ndarray, longest: int) -> np.ndarray:
    """The mix of lengths that best explains some clusters, by expectation and maximisation.

    Args:
        lengths: Those of the clusters' drafts.
        gains: For each, the log-likelihood of its best oligo of each length. The draft's own length
            is in the middle column.
        longest: The last length that the prior covers.
    """
    nearby = np.clip(lengths[:, None] + np.arange(gains.shape[1]) - gains.shape[1] // 2, 0, longest)
    likelihoods = np.exp(_TRUST * (gains - gains.max(1, keepdims=True)))
    counts = 1.0 + np.bincount(lengths, minlength=longest + 1)
    for _ in range(_STEPS):
        shares = likelihoods * counts[nearby]
        shares /= shares.sum(1, keepdims=True)
        counts = 1.0 + np.bincount(nearby.ravel(), shares.ravel(), longest + 1)
    return _prior_of(counts)


def _prior_of(counts: np.ndarray) -> np.ndarray:
    """To weigh the prior more is to trust the reads less."""
    return np.maximum(np.log(counts / counts.max()) / _TRUST + _HIGHEST_ODDS, 0)
