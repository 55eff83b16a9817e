"""How a pool's reads differ from their oligos: a pair hidden Markov model, fitted to the pool.

An error's rate depends on its context in the oligo, on the strand that was sequenced. Errors come
in bursts, so one that directly follows another has a rate of its own.
"""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import DELETION, INSERTION, KINDS
from levbench.reads.pileup import Witnesses, aligned
from levbench.reads.spans import Spans, fetch
from levbench.sequences import N

# A context is a situation and the five bases around a position. The situation is one of these, or
# else how many more bases lengthen a run that the two bases on the left belong to.
_LONGEST_RUN, _FIRST_BASE, _LAST_BASE, _PAST_END = 4, 5, 6, 7
_OUTCOMES = INSERTION + N + 1  # a kind of edit, where the oligo's own base is a match
_SHAPE = (_PAST_END + 1, 4, 4, 4, 4, 4)
_SITUATION, _FAR_LEFT, _LEFT, _BASE, _RIGHT, _FAR_RIGHT = range(6)
# The parts of a context that may each scale a rate, from the coarse to the fine.
_FACTORS = (
    (_BASE,),
    (_LEFT, _BASE),
    (_LEFT, _BASE, _RIGHT),
    (_SITUATION,),
    (_FAR_LEFT, _LEFT, _BASE),
    (_SITUATION, _LEFT, _BASE),
    (_BASE, _RIGHT, _FAR_RIGHT),
    (_FAR_LEFT, _LEFT, _BASE, _RIGHT),
    (_LEFT, _BASE, _RIGHT, _FAR_RIGHT),
    (_FAR_LEFT, _LEFT, _BASE, _RIGHT, _FAR_RIGHT),
)
_MATCHED, _SUBSTITUTED, _DELETED, _INSERTED = range(4)  # the model's states
_ASSUMED_BURSTS = np.array([17.0, 1, 1, 1])  # what follows an error, until the pool shows more
_ASSUMED_BASES, _ASSUMED_RATE = 100, 0.002  # likewise, for each single kind of edit
_HIGHEST_RATE = 0.7
_BAND = 2  # diagonals on each side of those that an alignment must cross


class ErrorModel(NamedTuple):
    """The chance of each thing that can happen to a base.

    Attributes:
        rates: By context and kind of edit, after a match. The oligo's own base stands for a match.
        bursts: By the state that an error has left, and the next state.
        rate: The errors for each base, in all.
    """

    rates: np.ndarray
    bursts: np.ndarray
    rate: float

    @classmethod
    def fit(cls, drafts: Spans, witnesses: Witnesses, waves: np.ndarray) -> "ErrorModel":
        """Count how the reads differ from the drafts of their oligos."""
        visits, errors, bursts = _counted(drafts, witnesses, waves)
        visits, errors = visits.reshape(*_SHAPE, 1), errors.reshape(*_SHAPE, _OUTCOMES)
        is_match = (np.arange(_OUTCOMES) == np.arange(4)[:, None])[:, None, None]
        rates = _smoothed(visits, errors, ~is_match)
        total = rates.sum(-1, keepdims=True)
        rates *= np.minimum(_HIGHEST_RATE / total, 1)
        rates += is_match * (1 - np.minimum(total, _HIGHEST_RATE))
        # An N says nothing about the base that it stands for.
        rates[..., N] = rates[..., :N].mean(-1)
        rates[..., INSERTION + N] = rates[..., INSERTION : INSERTION + N].mean(-1)
        bursts = bursts + _ASSUMED_BURSTS
        bursts /= bursts.sum(1, keepdims=True) * [1, 3, 1, 4]  # the bases that each may give
        rate = (errors.sum() + bursts[1:, 1:].sum() + 1) / (visits.sum() + _ASSUMED_BASES)
        return cls(rates.reshape(-1, _OUTCOMES), bursts, float(rate))


def _smoothed(visits: np.ndarray, errors: np.ndarray, is_error: np.ndarray) -> np.ndarray:
    """Rates as a product of factors, each of which strays from 1 only as far as the counts prove."""
    is_error = is_error & (np.arange(_OUTCOMES) != N) & (np.arange(_OUTCOMES) != INSERTION + N)
    contexts = tuple(range(len(_SHAPE)))
    overall = errors.sum(contexts) + _ASSUMED_BASES * _ASSUMED_RATE
    rates = is_error * overall / ((visits * is_error).sum(contexts) + _ASSUMED_BASES)
    rates = np.broadcast_to(rates, errors.shape).copy()
    for factor in _FACTORS:
        seen = np.einsum(errors, [*contexts, 6], [*factor, 6])
        expected = np.einsum(rates, [*contexts, 6], visits[..., 0], contexts, [*factor, 6])
        # The variance of the true factors is what Poisson noise leaves unexplained.
        variance = max(((seen - expected) ** 2 - seen).sum(), 0) / ((expected**2).sum() + 1)
        scale = (1 + variance * seen) / (1 + variance * expected)
        rates *= np.expand_dims(scale, tuple(set(contexts) - set(factor)))
    return rates


@compiled()
def contexts_in(oligo: np.ndarray, start: int, end: int) -> np.ndarray:
    """The context of each position from `start` to `end`, which may be the one past the last."""
    contexts, bases, run = np.empty(end + 1 - start, np.int32), 0, 0
    for i in range(start - _LONGEST_RUN - 4, end + 1):
        bases = (bases << 2 | (oligo[i + 2] & 3 if 0 <= i + 2 < len(oligo) else 0)) & 4**5 - 1
        run = run + 1 if i >= 2 and bases >> 8 == bases >> 6 & 3 else 0
        if i >= start:
            situation = min(max(run - 1, 0), _LONGEST_RUN)
            if i == 0:
                situation = _FIRST_BASE
            elif i >= len(oligo) - 1:
                situation = _LAST_BASE if i < len(oligo) else _PAST_END
            contexts[i - start] = situation * 4**5 + bases
    return contexts


@compiled(fastmath=True)
def likelihood(
    contexts: np.ndarray, to_end: bool, read: np.ndarray, model: ErrorModel, room: np.ndarray
) -> float:
    """The chance that a stretch of an oligo is read as `read`, summed over their alignments.

    Args:
        contexts: Those of the stretch, from `contexts_in`.
        to_end: Whether bases may be inserted after its last.
        read: The part of a read that faces it.
        model: The error model.
        room: Working room, with four columns and two more rows than the read has bases.
    """
    rates, bursts, bases = model.rates, model.bursts, len(contexts) - 1
    lowest, highest = min(len(read) - bases, 0) - _BAND, max(len(read) - bases, 0) + _BAND
    # Row j has the chance of each state, once the first i bases have given j of the read's.
    for j in range(len(read) + 2):
        room[j, _MATCHED] = room[j, _SUBSTITUTED] = room[j, _DELETED] = 0
    room[0, _MATCHED] = 1
    sm, ss, sd, si = bursts[1, 0], bursts[1, 1], bursts[1, 2], bursts[1, 3]
    dm, ds, dd, di = bursts[2, 0], bursts[2, 1], bursts[2, 2], bursts[2, 3]
    im, is_, id_, ii = bursts[3, 0], bursts[3, 1], bursts[3, 2], bursts[3, 3]
    total = 0.0
    for i in range(bases + 1):
        context = np.uint64(contexts[i])
        base, deletion = contexts[i] >> 4 & 3, rates[context, DELETION]
        next_matched = next_substituted = inserted = 0.0
        last = min(i + highest, len(read))
        for signed in range(max(i + lowest, 0), last + 1):
            j = np.uint64(signed)
            matched, substituted, deleted = room[j, 0], room[j, 1], room[j, 2]
            total = matched + substituted + deleted + inserted
            room[j, _MATCHED], room[j, _SUBSTITUTED] = next_matched, next_substituted
            room[j, _DELETED] = matched * deletion + substituted * sd + deleted * dd + inserted * id_
            code = read[j] if signed < len(read) else np.uint8(N)
            called = matched * rates[context, code]
            as_match = called + substituted * sm + deleted * dm + inserted * im
            as_other = called + substituted * ss + deleted * ds + inserted * is_
            next_matched = as_match if code == base else 0.0
            next_substituted = 0.0 if code == base else as_other
            opened = matched * rates[context, np.uint64(INSERTION + code)]
            inserted = opened + substituted * si + deleted * di + inserted * ii
        room[last + 1, _MATCHED], room[last + 1, _SUBSTITUTED] = next_matched, next_substituted
    return total


@compiled()
def _counted(
    drafts: Spans, witnesses: Witnesses, waves: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How often each context was read, each error began a burst there, and each state followed."""
    size = (_PAST_END + 1) * 4**5
    visits, errors, bursts = np.zeros(size), np.zeros((size, _OUTCOMES)), np.zeros((4, 4))
    reads = witnesses.reads
    for cluster in range(len(witnesses.starts)):
        strands = fetch(drafts, cluster, False), fetch(drafts, cluster, True)
        length = len(strands[0])
        both = contexts_in(strands[0], 0, length), contexts_in(strands[1], 0, length)
        for r in range(witnesses.starts[cluster], witnesses.starts[cluster] + witnesses.counts[cluster]):
            draft, contexts = strands[int(reads.turned[r])], both[int(reads.turned[r])]
            start, end, _, edits = aligned(draft, fetch(reads, r, reads.turned[r]), waves)
            for i in range(start, end + (end == length)):
                visits[contexts[i]] += 1
            state, reached = _MATCHED, -1
            for edit in edits:
                position, kind = edit // KINDS, edit % KINDS
                if kind == N or (kind < N and draft[position] == N):
                    continue
                now = _SUBSTITUTED if kind < N else _DELETED if kind == DELETION else _INSERTED
                if position == reached:
                    bursts[state, now] += 1
                    bursts[state, _MATCHED] -= 1
                else:
                    errors[contexts[position], kind] += 1
                bursts[now, _MATCHED] += 1
                state, reached = now, position + (now != _INSERTED)
    return visits, errors, bursts
