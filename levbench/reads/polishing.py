"""Improving a draft of an oligo by the changes that make its reads likelier."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import DELETION, INSERTION, KINDS, new_waves
from levbench.reads.centres import appended
from levbench.reads.error_model import ErrorModel, contexts_in, likelihood
from levbench.reads.pileup import NOT_COVERED, Pileup, Witnesses, piled_up
from levbench.reads.spans import Spans, complement, fetch
from levbench.sequences import N

REACH = 8
_LONGEST = 8
import os
_JOIN = int(os.environ.get("JOIN", 2))
_BAR = float(os.environ.get("BAR", 5))
_ANCHOR = int(os.environ.get("ANCHOR", 3))
_SPACING = int(os.environ.get("SPACING", 4))
_WIDEST = 20
_ROOM = 256


@compiled(inline="always")
def _packed(start: int, removed: int, bases: int) -> int:
    return start << 32 | removed << 24 | bases


@compiled(inline="always")
def _unpacked(change: int) -> tuple[int, int, int]:
    start, added = change >> 32, 0
    while (change & 0xFFFFFF) >> 3 * added:
        added += 1
    return start, start + (change >> 24 & 0xFF), added


@compiled()
def _proposed(draft, pileup, model, priors):
    places, edits, offsets = pileup
    agreeing = np.zeros(len(draft) + 1, np.int32)
    changes, count = np.empty(_LONGEST * offsets[-1] + 2 * len(draft), np.int64), 0
    for r in range(len(places)):
        for i in range(len(agreeing)):
            agreeing[i] += places[r, i] != NOT_COVERED
        marked = 0
        for first in range(offsets[r], offsets[r + 1]):
            start = end = edits[first] // KINDS
            for i in range(max(start - 1, marked), min(start + 2, len(agreeing))):
                agreeing[i] -= places[r, i] != NOT_COVERED
            marked, bases, added = start + 2, 0, 0
            for last in range(first, min(first + _LONGEST, offsets[r + 1])):
                position, kind = edits[last] // KINDS, edits[last] % KINDS
                if position - end > _JOIN:
                    break
                for i in range(end, position):
                    bases, added = bases | draft[i] + 1 << 3 * added, added + 1
                if kind != DELETION:
                    bases, added = bases | kind % INSERTION + 1 << 3 * added, added + 1
                end = position + (kind < INSERTION)
                if added > _LONGEST or kind == N:
                    break
                changes[count], count = _packed(start, end - start, bases), count + 1
    longer, shorter = priors[REACH:].max() - priors[REACH], priors[: REACH + 1].max() - priors[REACH]
    for i in range(1, len(draft)):
        if draft[i] == draft[i - 1] and (i + 1 == len(draft) or draft[i + 1] != draft[i]):
            if longer > 1:
                changes[count], count = _packed(i + 1, 0, draft[i] + 1), count + 1
    changes, kept, support = np.sort(changes[:count]), 0, 0
    for number in range(count):
        support += 1
        if number + 1 == count or changes[number + 1] != changes[number]:
            start, end, added = _unpacked(changes[number])
            pull = longer if added > end - start else shorter if added < end - start else 0.0
            if (agreeing[start] - support) * -np.log(model.rate) < _BAR + pull:
                changes[kept], kept = changes[number], kept + 1
            support = 0
    return changes[:kept]


@compiled()
def _changed(draft, low, high, changes):
    result, length, position = np.empty(high - low + _LONGEST * len(changes), np.uint8), 0, low
    for change in changes:
        start, end, added = _unpacked(change)
        for i in range(position, start):
            result[length], length = draft[i], length + 1
        for i in range(added):
            result[length], length = (change >> 3 * i & 7) - 1, length + 1
        position = end
    for i in range(position, high):
        result[length], length = draft[i], length + 1
    return result[:length]


@compiled()
def _window(draft, start, end):
    low, found = start, 0
    while low > max(start - _WIDEST, 0) and found < _ANCHOR:
        low -= 1
        found += low + 2 < len(draft) and draft[low] != draft[low + 1] and draft[low] != draft[low + 2]
    high, found = end, 0
    while high < min(end + _WIDEST, len(draft)) and found < _ANCHOR:
        found += high >= 2 and draft[high] != draft[high - 1] and draft[high] != draft[high - 2]
        high += 1
    return low, high


@compiled()
def _contexts(stretch, before, after, turned):
    if not turned:
        return contexts_in(stretch, before, len(stretch) - after)
    other = np.empty(len(stretch), np.uint8)
    for i in range(len(stretch)):
        other[i] = complement(stretch[len(stretch) - 1 - i])
    return contexts_in(other, after, len(stretch) - before)


@compiled()
def _gains(draft, changes, pileup, reads, first, model):
    gains, room, places = np.empty(len(changes)), np.empty((_ROOM, 4)), pileup.places
    for number in range(len(changes)):
        start, end, added = _unpacked(changes[number])
        low, high = _window(draft, start, end)
        left, right = max(low - 8, 0), min(high + 8, len(draft))
        old, new = draft[left:right], _changed(draft, left, right, changes[number : number + 1])
        gain = -np.log(4) * (len(new) - len(old))
        for turned in False, True:
            is_ready = False
            for r in range(len(places)):
                a, b = places[r, low], places[r, high + (high == len(draft))]
                if reads.turned[first + r] != turned or min(a, b) == NOT_COVERED or b - a > _ROOM - 2:
                    continue
                if not is_ready:
                    old_contexts = _contexts(old, low - left, right - high, turned)
                    new_contexts = _contexts(new, low - left, right - high, turned)
                    is_ready = True
                if turned:
                    a, b = reads.lengths[first + r] - b, reads.lengths[first + r] - a
                read = reads.codes[reads.starts[first + r] + a : reads.starts[first + r] + b]
                after = likelihood(new_contexts, True, read, model, room)
                before = likelihood(old_contexts, True, read, model, room)
                gain += np.log((after + 1e-300) / (before + 1e-300))
        gains[number] = gain
    return gains


@compiled()
def _best_sets(draft, changes, gains):
    """best[c, g]: most gain from changes c onward with growth g."""
    best = np.full((len(changes) + 1, 2 * REACH + 1), -np.inf)
    best[-1, REACH] = 0
    following = np.empty(len(changes), np.int64)
    for number in range(len(changes) - 1, -1, -1):
        start, end, added = _unpacked(changes[number])
        then = number + 1
        while then < len(changes) and (changes[then] >> 32 < end + _SPACING or _window(draft, changes[then] >> 32, len(draft))[0] < end - 1):
            then += 1
        following[number] = then
        for growth in range(2 * REACH + 1):
            rest = growth - (added - (end - start))
            with_it = gains[number] + best[then, rest] if 0 <= rest <= 2 * REACH else -np.inf
            best[number, growth] = max(best[number + 1, growth], with_it)
    return best, following


@compiled()
def _chosen(changes, best, following, priors):
    growth = REACH
    for other in range(2 * REACH + 1):
        if best[0, other] + priors[other] > best[0, growth] + priors[growth] + 1e-6:
            growth = other
    chosen, count, number = np.empty(len(changes), np.int64), 0, 0
    while number < len(changes):
        if best[number, growth] > best[number + 1, growth]:
            start, end, added = _unpacked(changes[number])
            chosen[count], count = changes[number], count + 1
            growth, number = growth - (added - (end - start)), following[number]
        else:
            number += 1
    return chosen[:count]


@compiled(nogil=True)
def polished(drafts, witnesses, model, length_prior, rounds, waves):
    codes, offsets = np.empty(drafts.lengths.sum(), np.uint8), np.zeros(len(drafts.starts) + 1, np.int64)
    profiles = np.full((len(drafts.starts), 2 * REACH + 1), -np.inf, np.float32)
    for cluster in range(len(drafts.starts)):
        draft, first, count = fetch(drafts, cluster, False), witnesses.starts[cluster], witnesses.counts[cluster]
        for round in range(rounds if count > 1 else 0):
            if len(draft) + 2 * REACH + 1 > len(length_prior):
                break
            priors = length_prior[len(draft) : len(draft) + 2 * REACH + 1]
            pileup = piled_up(draft, witnesses.reads, first, count, waves)
            changes = _proposed(draft, pileup, model, priors)
            gains = _gains(draft, changes, pileup, witnesses.reads, first, model)
            best, following = _best_sets(draft, changes, gains)
            if round == 0:
                for growth in range(2 * REACH + 1):
                    profiles[cluster, growth] = best[0, growth]
            chosen = _chosen(changes, best, following, priors)
            if not len(chosen):
                break
            draft = _changed(draft, 0, len(draft), chosen)
        codes = appended(codes, offsets[cluster], draft)
        offsets[cluster + 1] = offsets[cluster] + len(draft)
    return codes[: offsets[-1]], offsets, profiles
