"""Choosing among a read's candidate references, or declining to."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, new_waves
from levbench.reads.kmers import NO_CANDIDATE
from levbench.reads.matches import CHIMERIC, TIED, UNMATCHED
from levbench.reads.placing import UNALIGNED, Library, Placement, place
from levbench.reads.spans import Spans, fetch

# Whether other candidates might change a read's match. `best` and `second` are candidates. If they
# are close, `read[start:end]` is where they differ, and otherwise it is empty.
DOUBT = np.dtype(
    [
        ("best", np.int32),
        ("second", np.int32),
        ("start", np.int32),
        ("end", np.int32),
        ("is_open", np.bool_),
    ]
)

_FEW_VOTES = 0.25  # of the leader's: a candidate with more may be the other part of a chimera
_LEADERS = 3  # are always placed. Those behind them are first tried in the best one's place.
_END_EDITS = 2  # that a place of their own may save them
# The search stops after so many candidates in a row that match only by chance, and more if noisy.
_MISSES, _MISSES_FOR_RATE = 6, 100

_DEVIATIONS = 3  # above the usual edits, are still noise
_CHANCE_BASES = 2.0  # times the longest exact match by chance, is what a chance alignment is worth
_MOST_FOREIGN = 0.25  # of the reference's length
# Edits by which the best must beat the second, beyond any that the pool's noise does not explain.
_LEAST_MARGIN, _CLEAR_MARGIN = 0.5, 4


class _Trials(NamedTuple):
    """Working room. For each candidate of a read: its cost, and that of each base of the read."""

    totals: np.ndarray
    costs: np.ndarray
    waves: np.ndarray


@compiled(nogil=True)
def choose(
    reads: Spans,
    references: Spans,
    candidates: tuple[np.ndarray, np.ndarray],
    lead: float,
    library: Library,
    matches: np.ndarray,
    doubts: np.ndarray,
) -> None:
    """Fill in each read's `MATCH` and `DOUBT`, from what a `KmerIndex` gave for it.

    A candidate that trails the first by `lead` votes need not be tried.
    """
    (named, votes), longest = candidates, reads.lengths.max()
    waves = new_waves(longest + references.lengths.max())
    trials = _Trials(np.empty(named.shape[1]), np.empty((named.shape[1], longest)), waves)
    places = 2.0 * references.lengths.sum()
    for number in range(len(matches)):
        read, match, doubt = fetch(reads, number, False), matches[number], doubts[number]
        # An alignment that saves fewer edits than this may be one of many by chance.
        chance = _CHANCE_BASES * UNALIGNED * np.log(places * len(read) + 1) / np.log(4)
        best, found, doubt.is_open = _try_in_turn(
            read, references, named[number], votes[number], lead, library, chance, trials
        )
        match.reference = UNMATCHED
        doubt.best = doubt.second = NO_CANDIDATE
        doubt.start = doubt.end = 0
        if found.start < found.end:
            doubt.best = named[number, best]
            reference = fetch(references, doubt.best // 2, doubt.best % 2 == 1)
            _describe(match, read, reference, found, doubt.best % 2 == 1, waves)
            costs = trials.costs[best][: len(read)]
            _judge(match, doubt, found, costs, named[number], library, chance, trials)


@compiled()
def _try_in_turn(
    read: np.ndarray,
    references: Spans,
    named: np.ndarray,
    votes: np.ndarray,
    lead: float,
    library: Library,
    chance: float,
    trials: _Trials,
) -> tuple[int, Placement, bool]:
    """The best candidate's rank and place, and whether one that was not named might be better."""
    trials.totals[:] = np.inf
    best, found, excess, misses = 0, Placement(0, 0, 0, 0, 0, np.inf), np.inf, 0
    for rank in range(len(named)):
        has_room_for_two = found.cost - UNALIGNED * (library.lead + library.tail) >= chance
        may_be_a_part = has_room_for_two and votes[rank] >= _FEW_VOTES * votes[0]
        if excess < chance / 2 and votes[0] - votes[rank] >= lead and not may_be_a_part:
            return best, found, False
        if named[rank] == NO_CANDIDATE or misses >= _MISSES + _MISSES_FOR_RATE * library.rate:
            break
        reference = fetch(references, named[rank] // 2, named[rank] % 2 == 1)
        is_behind = votes[0] > votes[rank] and votes[0] >= lead and not has_room_for_two
        is_outsider = excess == 0 and (rank >= _LEADERS or is_behind)
        if is_outsider and _is_worse(read, reference, found, trials.waves):
            continue
        costs = trials.costs[rank][: len(read)]
        placement = place(read, reference, library, trials.waves, costs)
        trials.totals[rank] = placement.cost
        if placement.start < placement.end and placement.cost < found.cost:
            best, found, excess = rank, placement, _excess(placement, costs, library)
        misses = misses + 1 if UNALIGNED * len(read) - placement.cost < chance else 0
    return best, found, found.cost > 0


@compiled()
def _judge(
    match: np.record,
    doubt: np.record,
    found: Placement,
    costs: np.ndarray,
    named: np.ndarray,
    library: Library,
    chance: float,
    trials: _Trials,
) -> None:
    """Give the read to its best candidate, unless that is too poor or another is as good."""
    size = found.reference_end - found.reference_start + match.missing_start + match.missing_end
    is_whole = match.missing_start + match.missing_end == 0
    is_close = is_whole and match.distance <= _most_noise(library, size)
    if not is_close and UNALIGNED * len(costs) - costs.sum() < chance:
        doubt.is_open = True
        return

    second, margin = 0, np.inf
    for rank in range(len(named)):
        if trials.totals[rank] < np.inf and named[rank] // 2 != doubt.best // 2:
            if _saved_at_an_end(costs, trials.costs[rank]) >= chance:
                match.reference = CHIMERIC
                return
            if trials.totals[rank] - found.cost < margin:
                second, margin, doubt.second = rank, trials.totals[rank] - found.cost, named[rank]
    if found.foreign > _MOST_FOREIGN * size:
        return

    excess = _excess(found, costs, library)
    if margin >= excess + _LEAST_MARGIN:
        match.reference = doubt.best // 2
    elif excess == 0:
        match.reference = TIED
    if margin < excess + _CLEAR_MARGIN and excess < chance:
        doubt.start, doubt.end = _where_unlike(costs, trials.costs[second])


@compiled()
def _excess(found: Placement, costs: np.ndarray, library: Library) -> float:
    """By how many edits the part that faces the reference is worse than noise makes it."""
    edits = costs[found.start : found.end].sum()
    return max(edits - _most_noise(library, found.end - found.start), 0.0)


@compiled()
def _most_noise(library: Library, length: int) -> int:
    """The edits within which nearly all reads lie from a reference of this length."""
    usual = library.rate * length
    return int(min(usual + _DEVIATIONS * np.sqrt(usual + 0.5), UNALIGNED * length))


@compiled()
def _is_worse(read: np.ndarray, rival: np.ndarray, found: Placement, waves: np.ndarray) -> bool:
    """Whether a rival of the length that the read covers has clearly more edits there."""
    if found.reference_end - found.reference_start != len(rival):
        return False
    part = read[found.start : found.end]
    limit = int(found.cost - UNALIGNED * (len(read) - len(part))) + _END_EDITS
    return edits_between(part, rival, limit, waves) > limit


@compiled()
def _saved_at_an_end(costs: np.ndarray, rival_costs: np.ndarray) -> float:
    """The most edits that are saved by taking the start or the end of the read from a rival."""
    saved = most = least = 0.0
    for i in range(len(costs)):
        saved += min(costs[i], 1) - rival_costs[i]  # a long deletion is no sign of a chimera
        most, least = max(most, saved), min(least, saved)
    return max(most, saved - least)


@compiled()
def _where_unlike(costs: np.ndarray, rival_costs: np.ndarray) -> tuple[int, int]:
    start, end = len(costs), 0
    for i in range(len(costs)):
        if costs[i] != rival_costs[i]:
            start, end = min(start, i), i + 1
    return min(start, end), end


@compiled()
def _describe(
    match: np.record,
    read: np.ndarray,
    reference: np.ndarray,
    found: Placement,
    is_turned: bool,
    waves: np.ndarray,
) -> None:
    """The reference has been turned to the read's strand."""
    part = read[found.start : found.end]
    own = reference[found.reference_start : found.reference_end]
    match.distance = edits_between(part, own, max(len(part), len(own)), waves)
    match.start, match.end, match.turned = found.start, found.end, is_turned
    before, after = found.reference_start, len(reference) - found.reference_end
    match.missing_start, match.missing_end = (after, before) if is_turned else (before, after)
