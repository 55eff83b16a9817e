"""Training batches, labelled with exact distances as they are drawn.

A pair is homologous if both its reads come from one cluster, and unrelated if not. In data with
no clusters, nearest neighbours and random pairs take those two places. `grouped`, `paired`,
`families` and `neighbours` each give an endless stream of batches, and take the same arguments:

    clusters: The clusters to draw reads from.
    rng: The source of every random choice.
    size: The most reads in a batch.
    device: The torch device for the batch's tensors.
    homologous_weight: The total weight of the homologous pairs. The unrelated ones share the rest.

`with_graded` adds graded pairs to any such stream.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice
from math import ceil, comb
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist, extractOne
from torch import Tensor

from levbench import Clusters, Sequences, UserError
from levbench.data.graded import edited_copies
from levbench.data.pairs import exact_distances

from . import upload

_LARGEST_FAMILY = 8  # members drawn from a cluster, which give up to 28 pairs
_MOST_UNRELATED_PAIRS = 128  # in a batch of families, since each costs an exact distance
_CLUSTERS_AT_ONCE = 1024  # enough to share NumPy's overhead, without decoding a whole pool
_MOST_EMPTY_PASSES = 100  # over all clusters without finding a pair, before giving up
_ANCHORS_PER_POOL = 16  # in a batch of neighbours. They give 120 random pairs.
_LARGEST_POOL = 2048  # sequences among which a neighbour is sought, which bounds that search's cost
_LIKELY_NEAREST = 31  # edits. RapidFuzz tries this narrow band first, which changes only its speed.
# How fast a graded pair's weight falls with its distance. At 0, far pairs drown the near ones.
_GRADED_FALL = 0.75
_NO_PAIRS = "no training cluster holds two different sequences: use more or noisier reads"


class Batch(NamedTuple):
    """Reads, and labelled pairs of them. Any graded pairs come first, and unrelated ones last.

    Attributes:
        reads: The reads that the network is shown. One read may be in many pairs.
        left: For each pair, the index of one read.
        right: For each pair, the index of the other.
        distance: For each pair, the exact edit distance, in float32.
        weight: For each pair, its weight in the loss. The weights add up to about 1.
    """

    reads: Sequences
    left: Tensor
    right: Tensor
    distance: Tensor
    weight: Tensor


def grouped(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, homologous_weight: float
) -> Iterator[Batch]:
    """Two members from each of many clusters. Pairs across clusters then cost no network time.

    The reads are every cluster's first member, then every cluster's second. Only first members
    make unrelated pairs, since the second ones would give nearly the same pairs again.
    """
    source = _homologous_pairs(clusters, rng)
    homologous = size // 2
    unrelated_left, unrelated_right = np.triu_indices(homologous, 1)
    left = upload(np.r_[np.arange(homologous), unrelated_left], device)
    right = upload(np.r_[np.arange(homologous) + homologous, unrelated_right], device)
    even_weight = _even_weights(homologous_weight, homologous, len(unrelated_left))
    while True:
        firsts, seconds = _take_sides(source, homologous)
        within = cpdist(firsts, seconds, scorer=Levenshtein.distance)
        across = cdist(firsts, firsts, scorer=Levenshtein.distance)[unrelated_left, unrelated_right]
        distance = np.r_[within, across]
        # In a small pool a cluster comes round twice, and may pair a read with itself.
        weight = even_weight * (distance > 0)
        yield _batch(firsts + seconds, left, right, distance, weight)


def paired(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, homologous_weight: float
) -> Iterator[Batch]:
    """Independent pairs, half of them homologous. The reads are all left sides, then all right."""
    source = _homologous_pairs(clusters, rng)
    pairs = size // 2
    homologous = pairs // 2
    unrelated = pairs - homologous
    left = upload(np.arange(pairs), device)
    weight = _even_weights(homologous_weight, homologous, unrelated)
    while True:
        left_reads, right_reads = _take_sides(source, homologous)
        left_clusters = rng.integers(len(clusters), size=unrelated)
        steps = rng.integers(1, len(clusters), size=unrelated)  # never 0, so the clusters differ
        right_clusters = (left_clusters + steps) % len(clusters)
        left_reads += _one_member_of_each(clusters, left_clusters, rng)
        right_reads += _one_member_of_each(clusters, right_clusters, rng)
        distance = cpdist(left_reads, right_reads, scorer=Levenshtein.distance)
        yield _batch(left_reads + right_reads, left, left + pairs, distance, weight)


def families(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, homologous_weight: float
) -> Iterator[Batch]:
    """Many members from each of a few clusters, for the most homologous pairs from each read.

    A family is the members drawn from one cluster. A read that is drawn twice is shown once and
    its pairs count twice, as in the protocol. Unrelated pairs join the families' first members.
    """
    source = _draw_families(clusters, rng)
    while True:
        reads: list[str] = []
        homologous_pairs, first_members = [], []
        while (room := size - len(reads)) > 1:
            copies = Counter(next(source))
            possible_pairs = comb(copies.total(), 2)
            members = list(enumerate(copies.values(), start=len(reads)))[:room]
            for (i, i_copies), (j, j_copies) in combinations(members, 2):
                homologous_pairs.append((i, j, i_copies * j_copies / possible_pairs))
            first_members.append(len(reads))
            reads += islice(copies, room)

        homologous_left, homologous_right, chance = np.array(homologous_pairs).T
        unrelated_pairs = np.take(first_members, np.triu_indices(len(first_members), 1))
        unrelated_left, unrelated_right = unrelated_pairs[:, :_MOST_UNRELATED_PAIRS]
        unrelated = len(unrelated_left)
        if not unrelated:
            raise UserError(
                f"a batch of {size} reads has no room for a second family: "
                f"raise the recipe's size to {_LARGEST_FAMILY + 2} or more"
            )

        left = np.r_[homologous_left, unrelated_left].astype(int)
        right = np.r_[homologous_right, unrelated_right].astype(int)
        weight = np.r_[
            homologous_weight * chance / chance.sum(),
            np.full(unrelated, (1 - homologous_weight) / unrelated),
        ]
        texts = np.array(reads, object)
        distance = cpdist(texts[left], texts[right], scorer=Levenshtein.distance)
        yield _batch(reads, upload(left, device), upload(right, device), distance, weight)


def neighbours(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, homologous_weight: float
) -> Iterator[Batch]:
    """For data with no clusters: random sequences, called anchors, and each one's nearest.

    Both kinds of pair stay within a pool, which is a family or the sequences that have none. The
    reads are all the anchors, then all their neighbours. Random pairs join the anchors of a pool.
    """
    pools = _pools(clusters, rng)
    pool_sizes = np.array([len(pool) for pool in pools])
    chances = pool_sizes / pool_sizes.sum()
    count = size // 2

    @cache
    def nearest(pool: int, member: int) -> str:
        others = pools[pool][:member] + pools[pool][member + 1 :]
        anchor = pools[pool][member]
        found = extractOne(anchor, others, scorer=Levenshtein.distance, score_hint=_LIKELY_NEAREST)
        assert found  # a pool has two members or more
        return found[0]

    while True:
        anchors: list[tuple[int, int]] = []  # each is a pool and a member of it
        random_pairs: list[tuple[int, int]] = []
        while room := count - len(anchors):
            pool = rng.choice(len(pools), p=chances)
            drawn = min(room, _ANCHORS_PER_POOL, pool_sizes[pool])
            members = rng.choice(pool_sizes[pool], drawn, replace=False)
            random_pairs += combinations(range(len(anchors), len(anchors) + drawn), 2)
            anchors += [(pool, member) for member in members]

        reads = [pools[pool][member] for pool, member in anchors]
        reads += [nearest(pool, member) for pool, member in anchors]
        nearest_pairs = [(i, i + count) for i in range(count)]
        left, right = np.array(nearest_pairs + random_pairs).T.copy()
        weight = _even_weights(homologous_weight, count, len(random_pairs))
        texts = np.array(reads, object)
        distance = cpdist(texts[left], texts[right], scorer=Levenshtein.distance)
        yield _batch(reads, upload(left, device), upload(right, device), distance, weight)


def with_graded(
    batches: Iterator[Batch],
    rng: np.random.Generator,
    count: int,
    lengths: tuple[int, int],
    graded_weight: float,
) -> Iterator[Batch]:
    """The batches, each with edited copies of its first reads, paired with their sources.

    Args:
        batches: The stream to add to.
        rng: The source of every random choice.
        count: The most copies to add to a batch. They follow its own reads.
        lengths: The shortest and the longest that a copy may be.
        graded_weight: The total weight of the new pairs. The batch's own share the rest.
    """
    for batch in batches:
        sources = batch.reads[:count]
        copies = edited_copies(sources, lengths, rng)
        device = batch.left.device
        left = torch.arange(len(copies), device=device)
        distance = exact_distances(sources, copies).astype(np.float32)
        weight = distance**-_GRADED_FALL
        weight *= graded_weight / weight.sum()
        yield Batch(
            reads=Sequences.concatenate([batch.reads, copies]),
            left=torch.cat([left, batch.left]),
            right=torch.cat([left + len(batch.reads), batch.right]),
            distance=torch.cat([upload(distance, device), batch.distance]),
            weight=torch.cat([upload(weight, device), (1 - graded_weight) * batch.weight]),
        )


def _batch(
    reads: list[str], left: Tensor, right: Tensor, distance: np.ndarray, weight: np.ndarray
) -> Batch:
    return Batch(
        reads=Sequences.of(reads),
        left=left,
        right=right,
        distance=upload(distance.astype(np.float32), left.device),
        weight=upload(weight.astype(np.float32), left.device),
    )


def _even_weights(homologous_weight: float, homologous: int, unrelated: int) -> np.ndarray:
    """A weight for each of so many homologous and unrelated pairs, equal within each kind."""
    weights = homologous_weight / homologous, (1 - homologous_weight) / unrelated
    return np.repeat(weights, [homologous, unrelated])


def _take_sides(pairs: Iterator[tuple[str, str]], count: int) -> tuple[list[str], list[str]]:
    """The left reads and the right reads of the next `count` pairs."""
    left_reads, right_reads = zip(*islice(pairs, count), strict=True)
    return list(left_reads), list(right_reads)


def _one_member_of_each(
    clusters: Clusters, chosen: np.ndarray, rng: np.random.Generator
) -> Sequences:
    return clusters.sequences[rng.integers(clusters.offsets[chosen], clusters.offsets[chosen + 1])]


def _homologous_pairs(clusters: Clusters, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Pairs as the protocol draws them: a cluster, then two members, unless those are equal."""
    sizes = clusters.sizes
    usable = np.flatnonzero(sizes > 1)
    chunks = ceil(len(usable) / _CLUSTERS_AT_ONCE)
    empty_passes = 0
    while len(usable) and empty_passes < _MOST_EMPTY_PASSES:
        empty_passes += 1
        for chosen in np.array_split(rng.permutation(usable), chunks):
            one = rng.integers(sizes[chosen])
            other = (one + rng.integers(1, sizes[chosen])) % sizes[chosen]  # any member but `one`
            starts = clusters.offsets[chosen]
            sides = clusters.sequences[starts + one], clusters.sequences[starts + other]
            for left_read, right_read in zip(*sides, strict=True):
                if left_read != right_read:
                    empty_passes = 0
                    yield left_read, right_read
    raise UserError(_NO_PAIRS)


def _pools(clusters: Clusters, rng: np.random.Generator) -> list[list[str]]:
    """Lists of two or more distinct sequences: each family, and those with none, in parts."""
    is_single = clusters.sizes == 1
    groups = [clusters[index] for index in np.flatnonzero(~is_single)]
    groups.append(clusters.sequences[is_single[clusters.labels]].tolist())
    pools = []
    for group in groups:
        distinct = list(dict.fromkeys(group))
        if len(distinct) > 1:
            rng.shuffle(distinct)
            parts = ceil(len(distinct) / _LARGEST_POOL)
            pools += [distinct[part::parts] for part in range(parts)]
    if not pools:
        raise UserError("the training split has no two different sequences to pair: give more")
    return pools


def _draw_families(clusters: Clusters, rng: np.random.Generator) -> Iterator[list[str]]:
    """A few members of each cluster in turn, where they are not all one sequence."""
    empty_passes = 0
    while empty_passes < _MOST_EMPTY_PASSES:
        empty_passes += 1
        for index in rng.permutation(len(clusters)):
            members = clusters[index]
            family = [members[i] for i in rng.permutation(len(members))[:_LARGEST_FAMILY]]
            if len(set(family)) > 1:
                empty_passes = 0
                yield family
    raise UserError(_NO_PAIRS)
