"""How noisy a pool is, and which differences between two reads that noise explains."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import KINDS, edits_between, new_waves, traced_edits
from levbench.reads.mates import Mates
from levbench.reads.spans import Spans, fetch

NO_THRESHOLD = -1
UNRELATED_SHARE = 0.52  # of their length, is about how many edits lie between random sequences
RELATED_SHARE = 0.39  # no more than this is ever put down to noise

_DEVIATIONS = 3  # above the usual distance, within which reads of one oligo nearly always lie
_QUANTILE = 0.35  # low, since some of the mates come from different oligos
_MOST_MATES = 600
_ENOUGH_CLEAR_MATES = 100
_ASSUMED_RATE = 0.01  # where no two reads are alike
_FOREIGN_RATE = 0.55  # edits for each base, in a stretch where two sequences have nothing in common
_FOREIGN_ODDS = 9.0  # the log of a likelihood ratio that even noise reaches in 1 pair of 1,000


class Noise(NamedTuple):
    """What two reads of one oligo may differ by.

    Attributes:
        rate: The usual edits between them, for each base.
        threshold: The user's limit in edits, which then decides alone, or `NO_THRESHOLD`.
    """

    rate: float
    threshold: int


def estimate_noise(reads: Spans, mates: Mates, share_repeated: float) -> float:
    """The usual edits for each base between two reads of one oligo.

    Args:
        reads: The trimmed reads that `mates` refers to.
        mates: Pairs of them that may come from one oligo.
        share_repeated: The share of all reads that have an exact copy. Those have no errors, which
            sets a limit where the only mates are different oligos.
    """
    if mates.is_clear.sum() >= _ENOUGH_CLEAR_MATES:
        mates = mates.take(mates.is_clear)
    mates = mates.take(np.arange(len(mates.first))[:_MOST_MATES])
    rates = _noise_rates(reads.take(mates.first), reads.take(mates.second).turn(mates.opposite))
    rate = np.quantile(rates[rates >= 0], _QUANTILE) if (rates >= 0).any() else _ASSUMED_RATE
    if share_repeated:
        rate = min(rate, -2 * np.log(share_repeated) / max(np.median(reads.lengths), 1))
    return float(rate)


@compiled()
def radius(noise: Noise, length: int) -> int:
    """The edits within which two sequences of this length are taken for one oligo."""
    if noise.threshold != NO_THRESHOLD:
        return noise.threshold
    usual = noise.rate * length
    return int(min(usual + _DEVIATIONS * np.sqrt(usual + 0.5), RELATED_SHARE * length))


@compiled()
def has_foreign_stretch(edits: np.ndarray, length: int) -> bool:
    """Whether the edits crowd into one stretch, as where two oligos have only a part in common.

    Noise spreads its edits along the read. `edits` are those of `traced_edits`.
    """
    rate = len(edits) / max(length, 1)
    if not 0 < rate < _FOREIGN_RATE:
        return rate > 0
    # The stretch that looks the most foreign is the run of bases with the highest sum of odds.
    for_base = np.log((1 - _FOREIGN_RATE) / (1 - rate))
    for_edit = np.log(_FOREIGN_RATE / rate) - for_base
    odds = best_odds = 0.0
    first = best_first = best_last = 0
    for last in range(len(edits)):
        if last:
            odds += for_base * (edits[last] // KINDS - edits[last - 1] // KINDS)
        if odds <= 0:
            odds, first = 0.0, last
        odds += for_edit
        if odds > best_odds:
            best_odds, best_first, best_last = odds, first, last
    inside = best_last - best_first + 1
    bases = max(edits[best_last] // KINDS - edits[best_first] // KINDS + 1, inside)
    two_rates = _log_likelihood(inside, bases) + _log_likelihood(len(edits) - inside, length - bases)
    return two_rates - _log_likelihood(len(edits), length) > _FOREIGN_ODDS


@compiled()
def _log_likelihood(edits: int, bases: int) -> float:
    """Of so many edits among so many bases, at the rate that suits them best."""
    if not 0 < edits < bases:
        return 0.0
    return edits * np.log(edits / bases) + (bases - edits) * np.log(1 - edits / bases)


@compiled()
def _noise_rates(firsts: Spans, seconds: Spans) -> np.ndarray:
    """Each pair's edits for each base, or -1 if they do not look like noise."""
    rates = np.full(len(firsts.starts), -1.0)
    for pair in range(len(rates)):
        a, b = fetch(firsts, pair), fetch(seconds, pair)
        waves, limit = new_waves(len(a)), int(RELATED_SHARE * len(a))
        count = edits_between(a, b, limit, waves)
        if count <= limit and not has_foreign_stretch(traced_edits(a, b, count, waves), len(a)):
            rates[pair] = count / max(len(a), 1)
    return rates
