"""The first step of clustering: each read joins a leader that noise could explain, or leads."""

from collections.abc import Callable

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, new_waves
from levbench.reads.kmers import NO_CANDIDATE
from levbench.reads.noise import Noise, is_noise, radius
from levbench.reads.partition import Partition
from levbench.reads.proposing import Proposer, renumbered
from levbench.reads.spans import Spans, fetch

# Batches start small, so that most reads find a leader waiting. They double, since the leaders are
# indexed again for each.
_FIRST_BATCH = 2000
_CANDIDATES = 3


def group(
    reads: Spans,
    copies: np.ndarray,
    noise: Noise,
    propose: Proposer,
    progress: Callable[[float], None],
) -> Partition:
    """Tight groups of distinct reads, with their leaders as centres. An oligo may have several."""
    # A sequence that was read many times is likely free of errors, so it should lead.
    order = np.argsort(-copies, kind="stable").astype(np.int32)
    followed = np.full(reads.size, NO_CANDIDATE, np.int32)  # each read's leader, with the strand
    leaders, start = order[:0], 0
    while start < reads.size:
        batch = order[start : start + max(start, _FIRST_BATCH)]
        start += len(batch)
        if len(leaders):
            candidates = propose(reads.take(batch), reads.take(leaders), _CANDIDATES)
            _follow(reads, batch, renumbered(candidates, leaders), noise, followed, False)
        if len(rest := batch[followed[batch] == NO_CANDIDATE]):
            candidates = propose(reads.take(rest), reads.take(rest), _CANDIDATES, earlier=True)
            _follow(reads, rest, renumbered(candidates, rest), noise, followed, True)
            leaders = np.append(leaders, rest[followed[rest] == 2 * rest])
        progress(start / reads.size)
    label_of_leader = np.empty(reads.size, np.int32)
    label_of_leader[leaders] = np.arange(len(leaders))
    labels = label_of_leader[followed // 2]
    return Partition(reads.turn(followed % 2 == 1), copies, labels, reads.take(leaders))


@compiled()
def _follow(
    reads: Spans,
    batch: np.ndarray,
    candidates: np.ndarray,
    noise: Noise,
    followed: np.ndarray,
    may_lead: bool,
) -> None:
    """Have each read of a batch follow the nearest of its candidates' leaders that is in reach."""
    waves = new_waves(reads.lengths[batch].max())
    for row, number in enumerate(batch):
        read = fetch(reads, number)
        limit = radius(noise, len(read))
        for candidate in candidates[row]:
            if candidate == NO_CANDIDATE or followed[candidate // 2] == NO_CANDIDATE or limit < 0:
                continue
            leader = followed[candidate // 2] ^ candidate & 1
            if leader != followed[number] and leader // 2 != number:
                other = fetch(reads, leader // 2, leader & 1 == 1)
                edits = edits_between(other, read, limit, waves)
                if edits <= limit and is_noise(other, read, edits, noise, waves):
                    followed[number], limit = leader, edits - 1
        if may_lead and followed[number] == NO_CANDIDATE:
            followed[number] = 2 * number
