"""Improving a draft of an oligo by the changes that make its reads and its length likelier."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.centres import appended
from levbench.reads.changes import applied, extent, suggested
from levbench.reads.error_model import ErrorModel, contexts_in, likelihood
from levbench.reads.pileup import NOT_COVERED, Pileup, Witnesses, piled_up
from levbench.reads.spans import Spans, complement, fetch

REACH = 8
import os
_BAR = float(os.environ.get("BAR", 5))
_ANCHOR = int(os.environ.get("ANCHOR", 3))
_SPACING = int(os.environ.get("SPACING", 4))
_WIDEST = 20
_ROOM = 256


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
def _gain(draft, change, places, reads, first, model, room, knobs):
    start, end, added = extent(change[0])
    low, high = _window(draft, start, end)
    left, right = max(low - 8, 0), min(high + 8, len(draft))
    old, new = draft[left:right], applied(change, draft, left, right)
    pro = con = pro2 = con2 = 1e-9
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
            after = likelihood(new_contexts, int(knobs[2]), (knobs[5], knobs[6], knobs[7]), read, model, room)
            before = likelihood(old_contexts, int(knobs[2]), (knobs[5], knobs[6], knobs[7]), read, model, room)
            odds = np.log((after + 1e-300) / (before + 1e-300))
            if odds > 0:
                pro, pro2 = pro + odds, pro2 + odds * odds
            else:
                con, con2 = con - odds, con2 + odds * odds
    return pro / (max(pro * pro / pro2, 1)) ** knobs[1] - con / max(con * con / con2, 1) ** knobs[1] - np.log(4) * (len(new) - len(old))


@compiled()
def _best_sets(draft, changes, gains):
    """best[c, g]: most gain from changes c onward with growth g."""
    best = np.full((len(changes) + 1, 2 * REACH + 1), -np.inf)
    best[-1, REACH] = 0
    following = np.empty(len(changes), np.int64)
    for number in range(len(changes) - 1, -1, -1):
        start, end, added = extent(changes[number])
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
            start, end, added = extent(changes[number])
            chosen[count], count = changes[number], count + 1
            growth, number = growth - (added - (end - start)), following[number]
        else:
            number += 1
    return chosen[:count]


@compiled(nogil=True)
def polished(drafts, witnesses, model, length_prior, rounds, waves, knobs):
    codes, offsets = np.empty(drafts.lengths.sum(), np.uint8), np.zeros(len(drafts.starts) + 1, np.int64)
    profiles = np.full((len(drafts.starts), 2 * REACH + 1), -np.inf, np.float32)
    room = np.empty((_ROOM, 4))
    for cluster in range(len(drafts.starts)):
        draft, first, count = fetch(drafts, cluster, False), witnesses.starts[cluster], witnesses.counts[cluster]
        is_open = np.ones(len(draft) + 1, np.bool_)
        for round in range(rounds if count > 1 else 0):
            if len(draft) + 2 * REACH + 1 > len(length_prior):
                break
            priors = length_prior[len(draft) : len(draft) + 2 * REACH + 1]
            pileup = piled_up(draft, witnesses.reads, first, count, waves)
            changes, deficits = suggested(draft, pileup)
            gains, regret = np.full(len(changes), -np.inf), 0.0
            wanted = 0
            for stage in range(2):
                for number in range(len(changes)):
                    start, end, added = extent(changes[number])
                    if gains[number] == -np.inf and (is_open[start] or priors[REACH] < priors.max()) and deficits[number] * -np.log(model.rate) < knobs[0] + regret * ((added - end + start) * wanted > 0):
                        gains[number] = _gain(draft, changes[number : number + 1], pileup.places, witnesses.reads, first, model, room, knobs)
                best, following = _best_sets(draft, changes, gains)
                regret = knobs[3] * (best[0].max() + priors.max() - (best[0] + priors).max())
                wanted = priors.argmax() - best[0].argmax()
                if regret < 1e-6:
                    break
            if round == 0:
                for growth in range(2 * REACH + 1):
                    profiles[cluster, growth] = best[0, growth]
            chosen = _chosen(changes, best, following, priors)
            if not len(chosen):
                break
            draft = applied(chosen, draft, 0, len(draft))
            is_open, shift = np.zeros(len(draft) + 1, np.bool_), 0
            for change in chosen:
                start, end, added = extent(change)
                is_open[max(start + shift - int(knobs[4]), 0) : start + shift + added + int(knobs[4])] = True
                shift += added - (end - start)
        codes = appended(codes, offsets[cluster], draft)
        offsets[cluster + 1] = offsets[cluster] + len(draft)
    return codes[: offsets[-1]], offsets, profiles
