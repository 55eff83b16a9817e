"""Splitting a cluster where some of its reads share differences that noise does not explain."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import DELETION, KINDS, edits_between, traced_edits
from levbench.reads.centres import appended, revote, voted, waves_for
from levbench.reads.distances import edits_in_overlap
from levbench.reads.evidence import (
    FEWEST_DIFFERENCES,
    Side,
    are_two_oligos,
    called_edits,
    is_as_common_as_an_oligo,
    repeats_needed,
    size_of,
)
from levbench.reads.noise import RELATED_SHARE, Noise
from levbench.reads.partition import Members, Partition
from levbench.reads.spans import Spans, fetch
from levbench.sequences import Sequences

_FEWEST_READS = 3
_ROUNDS = 2  # of giving each read to the nearer of two centres, and voting on both again
_DOUBT = 1  # a trial is made with this many repeats too few, since alignments can hide some


def split(partition: Partition, chosen: np.ndarray, noise: Noise) -> int:
    """Split the clusters that a mask marks until none holds two oligos, and count the splits."""
    before = partition.centres.size
    clusters = np.flatnonzero(chosen & (partition.sizes >= _FEWEST_READS))
    while len(clusters):
        members = partition.members(clusters)
        leaves, codes, offsets = _split_each(partition.centres.take(clusters), members, noise)
        leavers = members.numbers[leaves]
        were_split, place = np.unique(partition.labels[leavers], return_inverse=True)
        if not len(were_split):
            break
        new = partition.centres.size + np.arange(len(were_split))
        partition.labels[leavers] = new[place]
        partition.set_centres(new, Sequences(codes, offsets))
        revote(partition, were_split)
        clusters = np.append(were_split, new)
    return partition.centres.size - before


@compiled()
def _split_each(
    centres: Spans, members: Members, noise: Noise
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which members leave their cluster, and the packed centres of the clusters that they found."""
    leaves, waves = np.zeros(len(members.copies), np.bool_), waves_for(centres, members)
    codes, offsets = np.empty(0, np.uint8), [0]
    for cluster in range(len(centres.starts)):
        centre = fetch(centres, cluster)
        own = np.arange(members.offsets[cluster], members.offsets[cluster + 1])
        suspects = _suspects(centre, members, own, noise, waves)
        if 0 < len(suspects) < len(own):
            leavers, new_centre = _try_split(centre, members, own, suspects, noise, waves)
            if len(leavers):
                leaves[leavers] = True
                codes = appended(codes, offsets[-1], new_centre)
                offsets.append(offsets[-1] + len(new_centre))
    return leaves, codes[: offsets[-1]], np.array(offsets)


@compiled()
def _suspects(
    centre: np.ndarray, members: Members, own: np.ndarray, noise: Noise, waves: np.ndarray
) -> np.ndarray:
    """The members with the one edit that goes together with the most others, if it has enough."""
    edits, starts = _edits_of_each(centre, members, own, noise, waves)
    copies, cluster_size = members.copies[own], size_of(own, members)
    owner = np.repeat(np.arange(len(own)), np.diff(starts))
    by_edit = np.sort(edits.astype(np.int64) << 32 | owner)
    together = np.zeros(KINDS * (len(centre) + 1), np.int32)
    most_repeats, suspects = repeats_needed(noise, len(centre)) - _DOUBT, own[:0]
    first = 0
    for last in range(len(by_edit)):
        if last + 1 < len(by_edit) and by_edit[last + 1] >> 32 == by_edit[last] >> 32:
            continue
        if last > first or copies[by_edit[last] & 0xFFFFFFFF] > 1:
            carriers = np.unique(by_edit[first : last + 1] & 0xFFFFFFFF)
            size = size_of(own[carriers], members)
            repeats, shared = _repeats(carriers, size, copies, edits, starts, together)
            is_substitution = (by_edit[last] >> 32) % KINDS < DELETION
            if shared < FEWEST_DIFFERENCES and not (
                is_substitution and is_as_common_as_an_oligo(size, cluster_size, noise)
            ):
                repeats = 0
            if repeats >= most_repeats and len(carriers) < len(own):
                most_repeats, suspects = repeats + 0.5, own[carriers]
        first = last + 1
    return suspects


@compiled()
def _edits_of_each(
    centre: np.ndarray, members: Members, own: np.ndarray, noise: Noise, waves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All their edits from the centre, and where each member's start."""
    limit = int(RELATED_SHARE * len(centre))
    edits, starts = np.empty(len(own), np.int32), np.zeros(len(own) + 1, np.int64)
    for i, member in enumerate(own):
        read = fetch(members.reads, member)
        count = edits_between(centre, read, limit, waves)
        starts[i + 1] = starts[i]
        if 0 < count <= limit:
            ragged = noise.ragged + abs(len(centre) - len(read))
            called = called_edits(centre, traced_edits(centre, read, count, waves))
            inner = _inner(called, ragged, len(centre) - ragged)
            edits = appended(edits, starts[i], inner)
            starts[i + 1] += len(inner)
    return edits[: starts[-1]], starts


@compiled()
def _inner(edits: np.ndarray, start: int, end: int) -> np.ndarray:
    """The substitutions, and the other edits that lie between two positions."""
    kept = 0
    for edit in edits:
        edits[kept] = edit
        kept += edit % KINDS < DELETION or start <= edit // KINDS < end
    return edits[:kept]


@compiled()
def _repeats(
    carriers: np.ndarray,
    size: int,
    copies: np.ndarray,
    edits: np.ndarray,
    starts: np.ndarray,
    together: np.ndarray,
) -> tuple[int, int]:
    """The edits that a centre of their own would save these members, and its differences.

    `together` is working room, which holds zeros before and after.
    """
    for member in carriers:
        for at in range(starts[member], starts[member + 1]):
            together[edits[at]] += copies[member]
    shared = saved = 0
    for member in carriers:
        for at in range(starts[member], starts[member + 1]):
            having, together[edits[at]] = min(together[edits[at]], size), 0
            if 2 * having > size:
                shared, saved = shared + 1, saved + having - (size - having) - 1
    return saved, shared


@compiled()
def _try_split(
    centre: np.ndarray,
    members: Members,
    own: np.ndarray,
    suspects: np.ndarray,
    noise: Noise,
    waves: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The members that leave and their centre, or no members if the split is unfounded."""
    leavers, stayers, new_centre = suspects, own, voted(centre, members, suspects, waves)
    for _ in range(_ROUNDS):
        is_nearer = np.zeros(len(own), np.bool_)
        for i, member in enumerate(own):
            read = fetch(members.reads, member)
            to_old = edits_in_overlap(centre, read, len(centre), waves)
            is_nearer[i] = edits_in_overlap(new_centre, read, len(centre), waves) < to_old
        leavers, stayers = own[is_nearer], own[~is_nearer]
        if not (len(leavers) and len(stayers)):
            return own[:0], centre
        new_centre = voted(new_centre, members, leavers, waves)
        centre = voted(centre, members, stayers, waves)
    small, large = (
        Side(new_centre, leavers, np.bool_(False)),
        Side(centre, stayers, np.bool_(False)),
    )
    if size_of(leavers, members) > size_of(stayers, members):
        small, large = large, small
    return leavers if are_two_oligos(small, large, members, noise, waves) else own[:0], new_centre
