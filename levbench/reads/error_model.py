"""How a pool's reads differ from their oligos: a pair hidden Markov model, fitted to the pool.

An error's rate depends on its context in the oligo, on the strand that was sequenced. Errors come
in bursts, so the model's state is what happened last.
"""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import DELETION, INSERTION, KINDS
from levbench.reads.contexts import (
    CONTEXTS,
    base_of,
    contexts_in,
    is_at_end,
    smoothed_rates,
    unevenness,
)
from levbench.reads.pileup import Witnesses, aligned
from levbench.reads.spans import Spans, fetch
from levbench.sequences import N

STATES = 4
_MATCHED, _SUBSTITUTED, _DELETED, _INSERTED = range(STATES)
_OUTCOMES = INSERTION + N + 1  # the kinds of edit, where the oligo's own base is a match
_CALLED_BASES, _INSERTED_BASES = slice(N), slice(INSERTION, INSERTION + N)
_IS_MATCH = np.eye(N)[base_of.py_func(np.arange(CONTEXTS))]

# These hold until the pool shows more.
_ASSUMED_RATE = 0.002  # of each single outcome that is an error
_ASSUMED_EXTENSION = 0.1  # the chance that a deletion takes one more base
_ASSUMED_BURSTS = np.array([17, 1, 1, 1])  # how often each state follows an error

_HIGHEST_RATE = 0.9  # so that no context rules out a match
_UNSEEN_VARIANCE = 3.0  # of a rate from site to site, for each unit that contexts explain
_LEAST_TRUST = 0.5
_BAND = 2  # diagonals on each side of those that an alignment must cross


class ErrorModel(NamedTuple):
    """The chance of each thing that can happen to a base.

    Attributes:
        chances: By context, kind of edit and state. The oligo's own base stands for a match.
        rate: How often a base that follows a match is misread, in all.
        trust: How far the reads of one oligo count as independent evidence, from a half to one.
    """

    chances: np.ndarray
    rate: float
    trust: float

    @classmethod
    def fit(cls, drafts: Spans, witnesses: Witnesses, waves: np.ndarray) -> ErrorModel:
        """Count how the reads differ from the drafts of their oligos."""
        visits, errors, extensible, extended, bursts = _counted(drafts, witnesses, waves)
        rates, bursts = _after_match(visits[:, None], errors), bursts + _ASSUMED_BURSTS
        extensions = smoothed_rates(extensible[:, None], extended[:, None], _ASSUMED_EXTENSION)

        chances = np.empty((CONTEXTS, _OUTCOMES, STATES), np.float32)
        chances[..., _MATCHED] = rates
        chances[..., _DELETED] = _after_error(bursts[_DELETED], extensions[:, 0])
        for state in _SUBSTITUTED, _INSERTED:
            usual = bursts[state, _DELETED] / bursts[state].sum()
            chances[..., state] = _after_error(bursts[state], np.maximum(rates[:, DELETION], usual))
        # An N says nothing about the base that it stands for.
        chances[:, N] = chances[:, _CALLED_BASES].mean(1)
        chances[:, INSERTION + N] = chances[:, _INSERTED_BASES].mean(1)
        rate = float((errors.sum() + 1) / (visits.sum() + 1 / _ASSUMED_RATE))
        # If errors depend on the five nearest bases, they also depend on those that the model does
        # not see. Reads then share more errors than it expects.
        trust = max(
            1 / (1 + _UNSEEN_VARIANCE * unevenness(visits, rates[:, DELETION])), _LEAST_TRUST
        )
        return cls(chances, rate, trust)


def _after_match(visits: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The chance of each outcome in each context."""
    rates, is_other = np.zeros(errors.shape), 1 - _IS_MATCH
    # Substitutions at the ends are left out, or they would excuse a draft that has a ragged base.
    counts = is_other * ~is_at_end(np.arange(CONTEXTS))[:, None]
    substitutions = smoothed_rates(
        visits * counts, errors[:, _CALLED_BASES] * counts, _ASSUMED_RATE
    )
    rates[:, _CALLED_BASES] = substitutions * is_other
    for kinds in slice(DELETION, DELETION + 1), _INSERTED_BASES:
        rates[:, kinds] = smoothed_rates(visits, errors[:, kinds], _ASSUMED_RATE)
    rates *= np.minimum(_HIGHEST_RATE / rates.sum(1, keepdims=True), 1)
    rates[:, _CALLED_BASES] += _IS_MATCH * (1 - rates.sum(1, keepdims=True))
    return rates


def _after_error(next_states: np.ndarray, deletions: np.ndarray) -> np.ndarray:
    """The same, from how often each state came next and each context's chance of a deletion."""
    shares = next_states / (next_states.sum() - next_states[_DELETED])
    rates, deletions = np.zeros((CONTEXTS, _OUTCOMES)), np.minimum(deletions, _HIGHEST_RATE)
    rates[:, _CALLED_BASES] = np.where(_IS_MATCH, shares[_MATCHED], shares[_SUBSTITUTED] / 3)
    rates[:, _INSERTED_BASES] = shares[_INSERTED] / 4
    rates *= 1 - deletions[:, None]
    rates[:, DELETION] = deletions
    return rates


@compiled(fastmath=True)
def likelihood(
    contexts: np.ndarray, read: np.ndarray, chances: np.ndarray, room: np.ndarray
) -> float:
    """The chance that a stretch of an oligo is read as `read`, summed over their alignments.

    Args:
        contexts: Those of the stretch and of the position after it, from `contexts_in`.
        read: The part of a read that faces it.
        chances: Those of the error model.
        room: Working room, with `STATES` columns and two more rows than the read has bases.
    """
    growth = len(read) - (len(contexts) - 1)
    lowest, highest = min(growth, 0) - _BAND, max(growth, 0) + _BAND
    # Row j has the chance of each state, once the first i bases have given j of the read's.
    for row in range(len(read) + 2):
        room[row, _MATCHED] = room[row, _SUBSTITUTED] = room[row, _DELETED] = 0
    room[0, _MATCHED], states = 1, (0.0, 0.0, 0.0, 0.0)
    for i in range(len(contexts)):
        context, last = contexts[i], min(i + highest, len(read))
        matched = substituted = inserted = 0.0
        for signed in range(max(i + lowest, 0), last + 1):
            j = np.uint64(signed)  # which numba need not check for a negative index
            states = room[j, _MATCHED], room[j, _SUBSTITUTED], room[j, _DELETED], inserted
            room[j, _MATCHED], room[j, _SUBSTITUTED] = matched, substituted
            room[j, _DELETED] = _chance(chances, context, DELETION, states)
            code = read[j] if signed < len(read) else N
            called = _chance(chances, context, code, states)
            matched, substituted = (called, 0.0) if code == base_of(context) else (0.0, called)
            inserted = _chance(chances, context, INSERTION + code, states)
        room[last + 1, _MATCHED], room[last + 1, _SUBSTITUTED] = matched, substituted
    return states[0] + states[1] + states[2] + states[3]


@compiled(fastmath=True)
def _chance(chances: np.ndarray, context: int, kind: int, states: tuple[float, ...]) -> float:
    """That of being in any state and then making this kind of edit."""
    row, column = np.uint64(context), np.uint64(kind)
    return (
        states[_MATCHED] * chances[row, column, _MATCHED]
        + states[_SUBSTITUTED] * chances[row, column, _SUBSTITUTED]
        + states[_DELETED] * chances[row, column, _DELETED]
        + states[_INSERTED] * chances[row, column, _INSERTED]
    )


@compiled()
def _counted(drafts: Spans, witnesses: Witnesses, waves: np.ndarray) -> tuple[np.ndarray, ...]:
    """Five tallies over the reads, each taken on the strand that was sequenced.

    By context: how often it followed a match, each error then happened, it followed a deletion,
    and it was then deleted too. Last, by state: how often each state followed an error.
    """
    visits, extensible, extended = np.zeros(CONTEXTS), np.zeros(CONTEXTS), np.zeros(CONTEXTS)
    errors, bursts = np.zeros((CONTEXTS, _OUTCOMES)), np.zeros((STATES, STATES))
    reads, starts, counts = witnesses
    for cluster in range(len(starts)):
        strands = fetch(drafts, cluster, False), fetch(drafts, cluster, True)
        length = len(strands[0])
        both = contexts_in(strands[0], 0, length), contexts_in(strands[1], 0, length)
        for r in range(starts[cluster], starts[cluster] + counts[cluster]):
            draft, contexts = strands[int(reads.turned[r])], both[int(reads.turned[r])]
            start, end, _, edits = aligned(draft, fetch(reads, r, reads.turned[r]), waves)
            end += end == length  # bases may be inserted after the last
            for i in range(start, end):
                visits[contexts[i]] += 1
            state, reached = _MATCHED, -1
            for edit in edits:
                position, kind = edit // KINDS, edit % KINDS
                if kind == N or (kind < N and draft[position] == N):
                    continue
                now = _SUBSTITUTED if kind < N else _DELETED if kind == DELETION else _INSERTED
                if position == reached:  # the last error was not followed by a match after all
                    bursts[state, now] += 1
                    bursts[state, _MATCHED] -= 1
                    extended[contexts[position]] += state == now == _DELETED
                else:
                    errors[contexts[position], kind] += 1
                state, reached = now, position + (now != _INSERTED)
                bursts[state, _MATCHED] += 1
                if position < reached < end:
                    visits[contexts[reached]] -= 1
                    extensible[contexts[reached]] += state == _DELETED
    return visits, errors, extensible, extended, bursts
