"""A quick consensus by majority, which is good enough to tell oligos apart."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import (
    DELETION,
    INSERTION,
    KINDS,
    edits_between,
    new_waves,
    traced_edits,
)
from levbench.reads.noise import RELATED_SHARE
from levbench.reads.partition import Members, Partition
from levbench.reads.spans import Spans, fetch
from levbench.sequences import N, Sequences

FRAGMENT_SHARE = 0.9
MOST_VOTERS = 15
_MOST_ROUNDS = 4
_FEWEST_VOTES = 3  # two reads cannot outvote each other


def revote(partition: Partition, clusters: np.ndarray) -> None:
    """Make these clusters' centres agree with the majority of their reads."""
    clusters = clusters[partition.sizes[clusters] >= _FEWEST_VOTES]
    if not len(clusters):
        return
    centres = _all_voted(partition.centres.take(clusters), partition.members(clusters))
    partition.set_centres(clusters, Sequences(*centres))


@compiled()
def is_fragment(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the first is too short to be a whole read of the second."""
    return len(a) < FRAGMENT_SHARE * len(b)


@compiled()
def waves_for(centres: Spans, members: Members) -> np.ndarray:
    """Room to align any of these, and any centre that a vote may give."""
    if not len(centres.lengths):
        return new_waves(0)
    return new_waves(2 * max(centres.lengths.max(), members.reads.lengths.max()))


@compiled()
def voted(
    centre: np.ndarray, members: Members, voters: np.ndarray, waves: np.ndarray
) -> np.ndarray:
    """The centre with every edit that most of these members call for, until they call for none."""
    most_copied = np.argsort(-members.copies[voters], kind="mergesort")[:MOST_VOTERS]
    for _ in range(_MOST_ROUNDS):
        votes, turnout = np.zeros(KINDS * (len(centre) + 1), np.int32), 0
        limit = int(RELATED_SHARE * len(centre))
        for voter in voters[most_copied]:
            read = fetch(members.reads, voter)
            if is_fragment(read, centre):
                continue  # it would vote to delete what it lacks
            count = edits_between(centre, read, limit, waves)
            if count <= limit:
                turnout += members.copies[voter]
                last = -1
                for edit in traced_edits(centre, read, count, waves):
                    # Of several bases that are inserted in one place, a round takes the first.
                    if not (edit % KINDS >= INSERTION and edit // KINDS == last // KINDS):
                        votes[edit] += members.copies[voter]
                    last = edit
        before, centre = centre, _edited(centre, votes, turnout)
        if len(before) == len(centre) and (before == centre).all():
            break
    return centre


@compiled()
def _edited(centre: np.ndarray, votes: np.ndarray, turnout: int) -> np.ndarray:
    edited, length = np.empty(2 * len(centre) + 1, np.uint8), 0
    for position in range(len(centre) + 1):
        inserted, _, for_any = _favourite(votes, KINDS * position + INSERTION, N)
        if 2 * for_any > turnout:
            edited[length], length = inserted, length + 1
        if position < len(centre):
            uncalled, votes[KINDS * position + N] = votes[KINDS * position + N], 0
            kind, for_it, for_any = _favourite(votes, KINDS * position, DELETION + 1)
            for_keeping = 0 if centre[position] == N else turnout - for_any - uncalled
            code = kind if for_it > for_keeping else centre[position]
            if code != DELETION:
                edited[length], length = code, length + 1
    return edited[:length]


@compiled(inline="always")
def _favourite(votes: np.ndarray, first: int, kinds: int) -> tuple[int, int, int]:
    """Which of some consecutive kinds of edit has the most votes, its votes, and those of all."""
    best = most = total = 0
    for kind in range(kinds):
        own = votes[np.uint64(first + kind)]
        total += own
        if own > most:
            best, most = kind, own
    return best, most, total


@compiled()
def appended(codes: np.ndarray, length: int, more: np.ndarray) -> np.ndarray:
    """An array, perhaps the same, that has the first `length` codes and then `more`."""
    if length + len(more) > len(codes):
        codes = np.concatenate((codes, codes, more))
    for i in range(len(more)):
        codes[length + i] = more[i]
    return codes


@compiled()
def _all_voted(centres: Spans, members: Members) -> tuple[np.ndarray, np.ndarray]:
    codes = np.empty(centres.lengths.sum(), np.uint8)
    offsets, waves = np.zeros(len(centres.starts) + 1, np.int64), waves_for(centres, members)
    for cluster in range(len(centres.starts)):
        voters = np.arange(members.offsets[cluster], members.offsets[cluster + 1])
        centre = voted(fetch(centres, cluster), members, voters, waves)
        codes = appended(codes, offsets[cluster], centre)
        offsets[cluster + 1] = offsets[cluster] + len(centre)
    return codes[: offsets[-1]], offsets
