"""Improving a draft of an oligo by the changes that make its reads and its length likelier."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.centres import appended
from levbench.reads.changes import applied, extent, growth_of, suggested
from levbench.reads.error_model import ErrorModel
from levbench.reads.gains import gain_of, new_room, window
from levbench.reads.pileup import Witnesses, piled_up, reads_of
from levbench.reads.spans import Spans, fetch
from levbench.sequences import N

_REACH, _REACH_SHARE = 8, 0.02  # a round alters the length by at most these bases plus this share
_HOPELESS = 3.0  # a change is not scored if votes alone put the log of the odds against it at this
_SPACING = 4  # bases between two changes of one round, so that their gains add up
_DISTURBED = 8  # bases on each side of a change, which the next round looks at again
_CLEAR_LEAD = 2  # of the reads that equal a draft over all others, which no prior may overrule
_TIE = 1e-6


@compiled(nogil=True)
def polished(
    drafts: Spans,
    witnesses: Witnesses,
    model: ErrorModel,
    length_prior: np.ndarray,
    rounds: int,
    waves: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Change each draft until no change helps, or for so many rounds.

    Returns:
        The codes and the offsets of the oligos, and a row for each of what the last round could
        have gained with each length. The middle column is for the length that it began with.
    """
    clusters, room = len(drafts.starts), new_room()
    codes, offsets = np.empty(drafts.lengths.sum(), np.uint8), np.zeros(clusters + 1, np.int64)
    gains_by_length = np.full((clusters, 2 * _REACH + 1), -np.inf)
    for cluster in range(clusters):
        draft, reads = fetch(drafts, cluster, False), reads_of(witnesses, cluster)
        is_open = np.ones(len(draft) + 1, np.bool_)
        gains_by_length[cluster, _REACH] = 0
        for _ in range(0 if _is_settled(draft, reads) else rounds):
            priors = _priors_around(len(draft), length_prior)
            changes, best = _best_changes(draft, is_open, reads, model, priors, waves, room)
            for column in range(2 * _REACH + 1):
                gains_by_length[cluster, column] = best[len(best) // 2 - _REACH + column]
            if not len(changes):
                break
            draft = applied(changes, draft, 0, len(draft))
            is_open = _disturbed(changes, len(draft))
        codes = appended(codes, offsets[cluster], draft)
        offsets[cluster + 1] = offsets[cluster] + len(draft)
    return codes[: offsets[-1]], offsets, gains_by_length


@compiled()
def _is_settled(draft: np.ndarray, reads: Spans) -> bool:
    """Whether there is one read, or a clear majority are the draft itself, which has no N."""
    lead = -len(reads.starts)
    for r in range(len(reads.starts)):
        if lead < _CLEAR_LEAD and reads.lengths[r] == len(draft):
            read, faults = fetch(reads, r, False), 0
            for i in range(len(draft)):
                faults += (read[i] != draft[i]) | (read[i] == N)
            lead += 0 if faults else 2  # one more for the draft, and one fewer against it
    return lead >= _CLEAR_LEAD or len(reads.starts) < 2


@compiled()
def _priors_around(length: int, length_prior: np.ndarray) -> np.ndarray:
    """The prior of each length that one round can reach, with this one in the middle."""
    reach = _REACH + int(_REACH_SHARE * length)
    priors = np.zeros(2 * reach + 1)
    for other in range(max(length - reach, 0), min(length + reach + 1, len(length_prior))):
        priors[other - length + reach] = length_prior[other]
    return priors


@compiled()
def _best_changes(
    draft: np.ndarray,
    is_open: np.ndarray,
    reads: Spans,
    model: ErrorModel,
    priors: np.ndarray,
    waves: np.ndarray,
    room: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The changes to make in one round, and the most that the reads can gain with each length.

    Only changes with a fair share of the votes are scored at first. If the reads then disagree with
    the prior, so are those that lead towards the likeliest length and that the prior could pay for.
    """
    pileup = piled_up(draft, reads, waves)
    changes, deficits = suggested(draft, pileup)
    gains, vote = np.full(len(changes), -np.inf), -np.log(model.rate)
    has_likeliest_length = priors[len(priors) // 2] == priors.max()
    disagreement, direction = 0.0, 0
    for _ in range(2):
        for number, change in enumerate(changes):
            is_new = gains[number] == -np.inf
            is_due = is_open[extent(change)[0]] or not has_likeliest_length
            bar = _HOPELESS + (disagreement if growth_of(change) * direction > 0 else 0)
            if is_new and is_due and deficits[number] * vote < bar:
                own = changes[number : number + 1]
                gains[number] = gain_of(own, draft, pileup.places, reads, model.chances, room)
                if deficits[number] >= 0 and _extends(change, draft):
                    # What a minority have beyond an end may be left of an adapter.
                    gains[number] = min(gains[number], 0)
        best, following = _best_sets(draft, changes, gains, len(priors))
        column = _likeliest(best[0], priors)
        disagreement = best[0].max() + priors.max() - (best[0, column] + priors[column])
        direction = priors.argmax() - best[0].argmax()
        if disagreement < _TIE:
            break
    return _traced(changes, best, following, column), best[0]


@compiled()
def _extends(change: int, draft: np.ndarray) -> bool:
    """Whether a change adds bases at either end of a draft."""
    start, end, _ = extent(change)
    return growth_of(change) > 0 and (start == 0 or end == len(draft))


@compiled()
def _best_sets(
    draft: np.ndarray, changes: np.ndarray, gains: np.ndarray, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """The most that changes which lie well apart can gain together, by dynamic programming.

    Returns:
        A table, and the first change that may follow each. Row c is for the changes from number c
        on, and has a column for each net growth, with none in the middle.
    """
    best, following = np.full((len(changes) + 1, columns), -np.inf), np.empty_like(changes)
    best[-1, columns // 2] = 0
    for number in range(len(changes) - 1, -1, -1):
        then, growth = number + 1, growth_of(changes[number])
        if gains[number] > -np.inf:
            while then < len(changes) and _are_too_near(draft, changes[number], changes[then]):
                then += 1
        following[number] = then
        for column in range(columns):
            rest = column - growth
            with_it = gains[number] - _TIE + best[then, rest] if 0 <= rest < columns else -np.inf
            best[number, column] = max(best[number + 1, column], with_it)
    return best, following


@compiled()
def _are_too_near(draft: np.ndarray, first: int, second: int) -> bool:
    """Whether both changes might be mending the same fault."""
    end, start = extent(first)[1], extent(second)[0]
    return start < end + _SPACING or window(draft, start, len(draft))[0] < end - 1


@compiled()
def _likeliest(gains: np.ndarray, priors: np.ndarray) -> int:
    """The column with the highest sum. A tie leaves the length as it is."""
    best = len(priors) // 2
    for column in range(len(priors)):
        if gains[column] + priors[column] > gains[best] + priors[best] + _TIE:
            best = column
    return best


@compiled()
def _traced(
    changes: np.ndarray, best: np.ndarray, following: np.ndarray, column: int
) -> np.ndarray:
    """The changes behind one column of the first row from `_best_sets`."""
    chosen, count, number = np.empty_like(changes), 0, 0
    while number < len(changes):
        if best[number, column] > best[number + 1, column]:
            chosen[count], count = changes[number], count + 1
            column, number = column - growth_of(changes[number]), following[number]
        else:
            number += 1
    return chosen[:count]


@compiled()
def _disturbed(changes: np.ndarray, length: int) -> np.ndarray:
    """Marks the positions near these changes, in the draft of this length that they gave."""
    is_near, shift = np.zeros(length + 1, np.bool_), 0
    for change in changes:
        start, _, added = extent(change)
        is_near[max(start + shift - _DISTURBED, 0) : start + shift + added + _DISTURBED] = True
        shift += growth_of(change)
    return is_near
