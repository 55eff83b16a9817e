"""How likely each length of oligo is, before its own reads are seen."""

from typing import NamedTuple

import numpy as np

# Both are logs of the odds of one length against another.
_HIGHEST_ODDS = 12.0  # so that reads which clearly show a length always keep it
_DESIGN_ODDS = 8.0  # what the user's word adds: a pool that plainly disagrees can undo it
_STEPS = 30


class Lengths(NamedTuple):
    """A pool's mix of lengths.

    Attributes:
        counts: How many oligos have each length, plus one so that none is ruled out.
        designed: The length that the user gave, if any.
    """

    counts: np.ndarray
    designed: int | None

    @classmethod
    def of(cls, lengths: np.ndarray, longest: int, designed: int | None) -> Lengths:
        """A first guess, from the lengths of some drafts."""
        return cls(1.0 + np.bincount(lengths, minlength=longest + 1), designed)

    def refitted(self, lengths: np.ndarray, gains: np.ndarray, trust: float) -> Lengths:
        """The mix that best explains some clusters, by expectation and maximisation.

        Args:
            lengths: Those of the clusters' drafts.
            gains: For each, the log-likelihood of its best oligo of each length. The draft's own
                length is in the middle column.
            trust: That of the error model.
        """
        counts, growths = self.counts, np.arange(gains.shape[1]) - gains.shape[1] // 2
        nearby = np.clip(lengths[:, None] + growths, 0, len(counts) - 1)
        likelihoods = np.exp(trust * (gains - gains.max(1, keepdims=True)))
        for _ in range(_STEPS):
            shares = likelihoods * counts[nearby]
            shares /= shares.sum(1, keepdims=True)
            counts = 1.0 + np.bincount(nearby.ravel(), shares.ravel(), len(counts))
        return self._replace(counts=counts)

    def prior(self, trust: float) -> np.ndarray:
        """The log of each length's odds. It weighs more where the reads are trusted less."""
        odds = np.log(self.counts) / trust
        if self.designed is not None and self.designed < len(odds):
            odds[self.designed] += _DESIGN_ODDS
        return np.maximum(odds - odds.max() + _HIGHEST_ODDS, 0)
