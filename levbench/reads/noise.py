"""How noisy a pool is, and which differences between two reads that noise explains."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import KINDS, edits_between, new_waves, overlap, traced_edits
from levbench.reads.distances import edits_in_overlap
from levbench.reads.mates import Mates, random_pairs
from levbench.reads.partition import Partition
from levbench.reads.spans import Spans, fetch

NO_THRESHOLD = -1
UNRELATED_SHARE = 0.52  # of their length, is about how many edits lie between random sequences
RELATED_SHARE = 0.39  # no more than this is ever put down to noise
_LEAST_UNRELATED = 0.25  # random pairs that are nearer than this may be reads of one oligo
_OUTLYING = 3  # times the median error rate, beyond which a read may be in the wrong cluster

_DEVIATIONS = 3  # above the usual distance, within which reads of one oligo nearly always lie
_QUALITY_SPREAD = 0.6  # of the usual distance: long reads differ more in quality than by chance
_QUANTILE = 0.35  # low, since some of the mates come from different oligos
_MOST_MATES, _MOST_BASES = 600, 500_000
_SURVEYED_READS, _FEWEST_READS = 100_000, 4  # in a cluster, for its centre to be near its oligo
_OVERHANG_QUANTILE, _LEAST_RAGGED = 0.75, 3
_LONGEST_OVERHANG = 12  # mates that usually overhang by more are overlapping oligos
_ASSUMED_RATE = 0.01  # where no two reads are alike
_FOREIGN_RATE = 0.55  # edits for each base, in a stretch where two sequences have nothing in common
_FEWEST_FOREIGN = 3  # edits
_FOREIGN_ODDS = 7.0  # the log of a likelihood ratio that even noise seldom reaches


class Noise(NamedTuple):
    """What two reads of one oligo may differ by.

    Attributes:
        rate: The usual edits between them, for each base.
        ragged: The bases by which one may run past the other's end.
        unrelated: The usual edits for each base between two oligos, which primers lower.
        coverage: The usual reads of an oligo, or 0 while that is unknown.
        threshold: The user's limit in edits, which then decides alone, or `NO_THRESHOLD`.
    """

    rate: float
    ragged: int = _LEAST_RAGGED
    unrelated: float = UNRELATED_SHARE
    coverage: int = 0
    threshold: int = NO_THRESHOLD


def estimate_noise(reads: Spans, mates: Mates, share_repeated: float) -> Noise:
    """A first estimate, from before anything is clustered.

    Args:
        reads: The trimmed reads that `mates` refers to.
        mates: Pairs of them that may come from one oligo.
        share_repeated: The share of all reads that have an exact copy. Those have no errors, which
            sets a limit where the only mates are different oligos.
    """
    rates, overhangs = _compare(*mates.take(slice(_MOST_MATES)).among(reads))
    rate = np.quantile(rates[rates >= 0], _QUANTILE) if (rates >= 0).any() else _ASSUMED_RATE
    if share_repeated:
        rate = min(rate, -2 * np.log(share_repeated) / max(np.median(reads.lengths), 1))
    overhang = np.quantile(overhangs, _OVERHANG_QUANTILE) if len(overhangs) else 0
    ragged = 2 * int(overhang) + _LEAST_RAGGED if overhang <= _LONGEST_OVERHANG else _LEAST_RAGGED
    return Noise(float(rate), ragged, _unrelated_share(reads))


def _unrelated_share(reads: Spans) -> float:
    strands = [random_pairs(reads, opposite=each).among(reads) for each in (False, True)]
    shares = np.minimum(*(_shares_apart(*pairs) for pairs in strands))
    usual = np.median(shares) if len(shares) else UNRELATED_SHARE
    return float(np.clip(usual, _LEAST_UNRELATED, UNRELATED_SHARE))


def measured_noise(partition: Partition, noise: Noise) -> Noise:
    """The noise that clusters show, where they show more. Mates are the better of the reads."""
    sizes = partition.sizes
    [clustered] = (sizes[partition.labels[:_SURVEYED_READS]] >= _FEWEST_READS).nonzero()
    chosen = clustered[:_MOST_MATES]
    chosen = chosen[np.cumsum(partition.reads.lengths[chosen]) <= _MOST_BASES]
    centres = partition.centres.take(partition.labels[chosen])
    rates, _ = _compare(centres, partition.reads.take(chosen))
    if not (counts := rates >= 0).any():
        return noise
    counts &= rates <= _OUTLYING * np.median(rates[counts]) + _ASSUMED_RATE
    rate = np.average(rates[counts], weights=partition.copies[chosen][counts])
    # Two reads have the errors of both, less those that meet.
    rate = max(noise.rate, float(1 - (1 - rate) ** 2))
    return noise._replace(rate=rate, coverage=int(np.median(sizes[sizes > 1])))


@compiled()
def radius(noise: Noise, length: int) -> int:
    """The edits within which two sequences of this length are taken for one oligo."""
    if noise.threshold != NO_THRESHOLD:
        return noise.threshold
    usual = noise.rate * length
    spread = max(_DEVIATIONS * np.sqrt(usual + 0.5), _QUALITY_SPREAD * usual)
    return int(min(usual + spread, related_edits(noise, length)))


@compiled()
def radius_of_oligo(noise: Noise, length: int) -> int:
    """The edits within which a read lies from the oligo itself, which has no errors of its own."""
    return radius(noise, length // 2)


@compiled()
def related_edits(noise: Noise, length: int) -> int:
    """The most edits between two sequences of this length that could ever be noise."""
    return int(length * noise.unrelated * RELATED_SHARE / UNRELATED_SHARE)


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
def _compare(firsts: Spans, seconds: Spans) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's edits for each base, or -1 unless they look like noise, and its overhang.

    The overhang is the lesser of the lengths by which each runs past the other.
    """
    rates, overhangs = np.empty(len(firsts.starts)), np.empty(len(firsts.starts))
    for pair in range(len(rates)):
        a, b = fetch(firsts, pair), fetch(seconds, pair)
        waves = new_waves(len(a))
        start, end, b_start, b_end = overlap(a, b, waves)
        overhangs[pair] = min(len(a) - (end - start), len(b) - (b_end - b_start))
        a, b, limit = a[start:end], b[b_start:b_end], int(RELATED_SHARE * (end - start))
        count = edits_between(a, b, limit, waves)
        is_even = count <= limit and not foreign_edits(traced_edits(a, b, count, waves), len(a))
        rates[pair] = count / max(len(a), 1) if is_even else -1
    return rates, overhangs


@compiled()
def _shares_apart(firsts: Spans, seconds: Spans) -> np.ndarray:
    """Each pair's edits for each base of the shorter."""
    shares = np.empty(len(firsts.starts))
    for pair in range(len(shares)):
        a, b = fetch(firsts, pair), fetch(seconds, pair)
        length = max(min(len(a), len(b)), 1)
        shares[pair] = edits_in_overlap(a, b, length, new_waves(max(len(a), len(b)))) / length
    return shares
