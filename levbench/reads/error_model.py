"""How a pool's reads differ from their oligos: a pair hidden Markov model, fitted to the pool.

An error's rate depends on its context in the oligo, on the strand that was sequenced. Errors come
in bursts, so one that directly follows another has a rate of its own.
"""

from typing import NamedTuple

import os
import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import DELETION, INSERTION, KINDS
from levbench.reads.contexts import CONTEXTS, contexts_in, smoothed_rates
from levbench.reads.pileup import Witnesses, aligned
from levbench.reads.spans import Spans, fetch
from levbench.sequences import N

# A context is a situation and the five bases around a position. The situation is one of these, or
# else how many more bases lengthen a run that the two bases on the left belong to.
_LONGEST_RUN, _FIRST_BASE, _LAST_BASE, _PAST_END = 4, 13, 14, 15
_OUTCOMES = INSERTION + N + 1  # a kind of edit, where the oligo's own base is a match
_SHAPE = (_PAST_END + 1, 4, 4, 4, 4, 4)
_SITUATION, _FAR_LEFT, _LEFT, _BASE, _RIGHT, _FAR_RIGHT = range(6)
# The parts of a context that may each scale a rate, from the coarse to the fine.
_FACTORS = (
    (_SITUATION,),
    (_BASE,),
    (_LEFT, _BASE),
    (_LEFT, _BASE, _RIGHT),
    (_FAR_LEFT, _LEFT, _BASE),
    (_SITUATION, _LEFT, _BASE),
    (_BASE, _RIGHT, _FAR_RIGHT),
    (_FAR_LEFT, _LEFT, _BASE, _RIGHT),
    (_LEFT, _BASE, _RIGHT, _FAR_RIGHT),
    (_FAR_LEFT, _LEFT, _BASE, _RIGHT, _FAR_RIGHT),
    (_SITUATION,),
    (_SITUATION, _BASE, _RIGHT),
)
_MATCHED, _SUBSTITUTED, _DELETED, _INSERTED = range(4)  # the model's states
_ASSUMED_BURSTS = np.array([17.0, 1, 1, 1])  # what follows an error, until the pool shows more
_ASSUMED_BASES, _ASSUMED_RATE = 100, 0.002  # likewise, for each single kind of edit
_HIGHEST_RATE = 0.9
_BAND = 2  # diagonals on each side of those that an alignment must cross


class ErrorModel(NamedTuple):
    """The chance of each thing that can happen to a base.

    Attributes:
        rates: By context and kind of edit, after a match. The oligo's own base stands for a match.
        bursts: By the state that an error has left, and the next state.
        rate: The errors for each base, in all.
    """

    rates: np.ndarray
    extensions: np.ndarray
    bursts: np.ndarray
    rate: float

    @classmethod
    def fit(cls, drafts: Spans, witnesses: Witnesses, waves: np.ndarray) -> "ErrorModel":
        """Count how the reads differ from the drafts of their oligos."""
        visits, errors, gaps, bursts = _counted(drafts, witnesses, waves)
        visits = visits[:, None]
        is_match = np.arange(_OUTCOMES) == (np.arange(CONTEXTS)[:, None] >> 4 & 3)
        rates = np.zeros(errors.shape)
        rates[:, :N] = smoothed_rates(visits * ~is_match[:, :N], errors[:, :N], 0.002) * ~is_match[:, :N]
        for kinds in slice(DELETION, INSERTION), slice(INSERTION, INSERTION + N):
            rates[:, kinds] = smoothed_rates(visits, errors[:, kinds], 0.002)
        extensions = np.minimum(smoothed_rates(gaps[0, :, None], gaps[1, :, None], 0.1), 0.95).ravel()
        total = rates.sum(-1, keepdims=True)
        rates *= np.minimum(_HIGHEST_RATE / total, 1)
        rates += is_match * (1 - np.minimum(total, _HIGHEST_RATE))
        # An N says nothing about the base that it stands for.
        rates[..., N] = rates[..., :N].mean(-1)
        rates[..., INSERTION + N] = rates[..., INSERTION : INSERTION + N].mean(-1)
        bursts = bursts + _ASSUMED_BURSTS
        bursts[_DELETED, _DELETED] = 0
        bursts /= bursts.sum(1, keepdims=True) * [1, 3, 1, 4]  # the bases that each may give
        rate = (errors.sum() + bursts[1:, 1:].sum() + 1) / (visits.sum() + _ASSUMED_BASES)
        return cls(rates.reshape(-1, _OUTCOMES), extensions, bursts, float(rate))


@compiled(fastmath=True)
def likelihood(
    contexts: np.ndarray, band: int, mix, read: np.ndarray, model: ErrorModel, room: np.ndarray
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
    lowest, highest = min(len(read) - bases, 0) - band, max(len(read) - bases, 0) + band
    # Row j has the chance of each state, once the first i bases have given j of the read's.
    for j in range(len(read) + 2):
        room[j, _MATCHED] = room[j, _SUBSTITUTED] = room[j, _DELETED] = 0
    room[0, _MATCHED] = 1
    sm, ss, sd, si = bursts[1, 0], bursts[1, 1], bursts[1, 2], bursts[1, 3]
    im, is_, id_, ii = bursts[3, 0], bursts[3, 1], bursts[3, 2], bursts[3, 3]
    total = 0.0
    for i in range(bases + 1):
        context = np.uint64(contexts[i])
        base, deletion = contexts[i] >> 4 & 3, rates[context, DELETION]
        dd = model.extensions[context]
        dm, ds, di = bursts[2, 0] * (1 - dd), bursts[2, 1] * (1 - dd), bursts[2, 3] * (1 - dd)
        next_matched = next_substituted = inserted = 0.0
        last = min(i + highest, len(read))
        for signed in range(max(i + lowest, 0), last + 1):
            j = np.uint64(signed)
            matched, substituted, deleted = room[j, 0], room[j, 1], room[j, 2]
            total = matched + substituted + deleted + inserted
            room[j, _MATCHED], room[j, _SUBSTITUTED] = next_matched, next_substituted
            room[j, _DELETED] = (matched + mix[0] * substituted) * deletion + substituted * sd + deleted * dd + inserted * id_
            code = read[j] if signed < len(read) else np.uint8(N)
            called = matched * rates[context, code]
            as_match = called + substituted * sm + deleted * dm + inserted * im
            bias = 1 + mix[1] * (rates[context, code] * 200 - 1)
            as_other = called + (substituted * ss + deleted * ds + inserted * is_) * bias
            as_match -= mix[0] * substituted * deletion
            next_matched = as_match if code == base else 0.0
            next_substituted = 0.0 if code == base else as_other
            opened = matched * rates[context, np.uint64(INSERTION + code)]
            inserted = opened + substituted * si + deleted * di + inserted * (ii + mix[2] * (rates[context, np.uint64(INSERTION + code)] * 200 - 1) * ii)
        room[last + 1, _MATCHED], room[last + 1, _SUBSTITUTED] = next_matched, next_substituted
    return total


@compiled()
def _counted(
    drafts: Spans, witnesses: Witnesses, waves: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How often each context was read, each error began a burst there, and each state followed."""
    size = CONTEXTS
    visits, errors, bursts = np.zeros(size), np.zeros((size, _OUTCOMES)), np.zeros((4, 4))
    reads, gaps = witnesses.reads, np.zeros((2, size))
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
                if now == _DELETED:
                    gaps[0, contexts[position + 1]] += 1
                    gaps[1, contexts[position]] += position == reached and state == _DELETED
                if position == reached:
                    bursts[state, now] += 1
                    bursts[state, _MATCHED] -= 1
                else:
                    errors[contexts[position], kind] += 1
                bursts[now, _MATCHED] += 1
                if now != _INSERTED and position + 1 < end + (end == length):
                    visits[contexts[position + 1]] -= 1
                state, reached = now, position + (now != _INSERTED)
    return visits, errors, gaps, bursts
