"""How noisy a pool is, and which differences between two reads that noise explains."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import KINDS, edits_between, new_waves, traced_edits
from levbench.reads.mates import Mates
from levbench.reads.partition import Partition
from levbench.reads.spans import Spans, fetch

NO_THRESHOLD = -1
UNRELATED_SHARE = 0.52  # of their length, is about how many edits lie between random sequences
RELATED_SHARE = 0.39  # no more than this is ever put down to noise

_DEVIATIONS = 3  # above the usual distance, within which reads of one oligo nearly always lie
_QUANTILE = 0.35  # low, since some of the mates come from different oligos
_MOST_MATES, _MOST_BASES = 600, 500_000
_SURVEYED_READS, _FEWEST_READS = 100_000, 4  # in a cluster, for its centre to be near its oligo
_ENOUGH_CLEAR_MATES = 100
_ASSUMED_RATE = 0.01  # where no two reads are alike
_FOREIGN_RATE = 0.55  # edits for each base, in a stretch where two sequences have nothing in common
_FEWEST_FOREIGN = 3  # edits
_FOREIGN_ODDS = 7.0  # the log of a likelihood ratio that even noise seldom reaches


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


def measured_noise(partition: Partition, noise: Noise) -> Noise:
    """The noise that clusters show, where they show more. Mates are the better of the reads."""
    [clustered] = (partition.sizes[partition.labels[:_SURVEYED_READS]] >= _FEWEST_READS).nonzero()
    chosen = clustered[:_MOST_MATES]
    chosen = chosen[np.cumsum(partition.reads.lengths[chosen]) <= _MOST_BASES]
    centres = partition.centres.take(partition.labels[chosen])
    rates = _noise_rates(centres, partition.reads.take(chosen))
    if not (counts := rates >= 0).any():
        return noise
    rate = np.average(rates[counts], weights=partition.copies[chosen][counts])
    # Two reads have the errors of both, less those that meet.
    return noise._replace(rate=max(noise.rate, float(1 - (1 - rate) ** 2)))


@compiled()
def radius(noise: Noise, length: int) -> int:
    """The edits within which two sequences of this length are taken for one oligo."""
    if noise.threshold != NO_THRESHOLD:
        return noise.threshold
    usual = noise.rate * length
    return int(min(usual + _DEVIATIONS * np.sqrt(usual + 0.5), RELATED_SHARE * length))


@compiled()
def is_noise(a: np.ndarray, b: np.ndarray, count: int, noise: Noise, waves: np.ndarray) -> bool:
    """Whether the edits that `edits_between` has just counted are spread as noise spreads them."""
    if count < _FEWEST_FOREIGN or noise.threshold != NO_THRESHOLD:
        return True
    return not foreign_edits(traced_edits(a, b, count, waves), len(a))


@compiled()
def foreign_edits(edits: np.ndarray, length: int) -> int:
    """How many of the edits crowd into one stretch, as where oligos have only a part in common.

    Noise spreads its edits along the read. `edits` are those of `traced_edits`.
    """
    rate = len(edits) / max(length, 1)
    if not 0 < rate < _FOREIGN_RATE:
        return len(edits)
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
    two_rates = log_likelihood(inside, bases) + log_likelihood(len(edits) - inside, length - bases)
    return inside if two_rates - log_likelihood(len(edits), length) > _FOREIGN_ODDS else 0


@compiled()
def log_likelihood(hits: float, trials: float) -> float:
    """Of so many hits in so many trials, at the rate that suits them best."""
    if not 0 < hits < trials:
        return 0.0
    return hits * np.log(hits / trials) + (trials - hits) * np.log(1 - hits / trials)


@compiled()
def _noise_rates(firsts: Spans, seconds: Spans) -> np.ndarray:
    """Each pair's edits for each base, or -1 if they do not look like noise."""
    rates = np.full(len(firsts.starts), -1.0)
    for pair in range(len(rates)):
        a, b = fetch(firsts, pair), fetch(seconds, pair)
        waves, limit = new_waves(len(a)), int(RELATED_SHARE * len(a))
        count = edits_between(a, b, limit, waves)
        if count <= limit and not foreign_edits(traced_edits(a, b, count, waves), len(a)):
            rates[pair] = count / max(len(a), 1)
    return rates
