"""Training batches, labelled with exact distances as they are drawn.

In each kind, `near` is the weight of the homologous pairs, all together.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist
from torch import Tensor

from levbench import Clusters, Sequences, UserError

from . import upload

_FAMILY = 8  # members drawn from a cluster
_ACROSS = 128  # unrelated pairs in a batch of families
_CLUSTERS_AT_ONCE = 1024
_BARREN_PASSES = 100


class Batch(NamedTuple):
    """Reads, and pairs of them with their weights. The homologous pairs come first."""

    reads: Sequences
    left: Tensor
    right: Tensor
    distance: Tensor
    weight: Tensor


def grouped(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, near: float
) -> Iterator[Batch]:
    """Two members from each of many clusters. Pairs across clusters then cost no network time."""
    source, count = _homologous(clusters, rng), size // 2
    own, (first, second) = np.arange(count), np.triu_indices(count, 1)
    left, right = upload(np.r_[own, first], device), upload(np.r_[own + count, second], device)
    weight = np.repeat([near / count, (1 - near) / len(first)], [count, len(first)])
    while True:
        a, b = map(list, zip(*islice(source, count), strict=True))
        # One member stands for its cluster: the other would give nearly the same pairs again.
        across = cdist(a, a, scorer=Levenshtein.distance)[first, second]
        distance = np.r_[cpdist(a, b, scorer=Levenshtein.distance), across]
        kept = weight * (distance > 0)  # in a small pool a cluster comes round twice
        yield Batch(Sequences.of(a + b), left, right, *_reals(device, distance, kept))


def paired(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, near: float
) -> Iterator[Batch]:
    """Independent pairs, half of them homologous. All the left sides come first."""
    source, count = _homologous(clusters, rng), size // 2
    left, sizes = upload(np.arange(count), device), np.array([count // 2, count - count // 2])
    weight = np.repeat([near, 1 - near] / sizes, sizes)
    while True:
        a, b = map(list, zip(*islice(source, count // 2), strict=True))
        one = rng.integers(len(clusters), size=count - len(a))
        other = (one + rng.integers(1, len(clusters), size=len(one))) % len(clusters)
        for side, chosen in (a, one), (b, other):
            side += clusters.sequences[rng.integers(*clusters.offsets[[chosen, chosen + 1]])]
        distance = cpdist(a, b, scorer=Levenshtein.distance)
        yield Batch(Sequences.of(a + b), left, left + count, *_reals(device, distance, weight))


def families(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str, near: float
) -> Iterator[Batch]:
    """Many members from each of a few clusters, for the most homologous pairs from each read.

    A read that is drawn twice is shown once and its pairs count twice, as in the protocol.
    """
    source = _members(clusters, rng, _FAMILY)
    while True:
        reads: list[str] = []
        pairs, leaders = [], []
        while (room := size - len(reads)) > 1:
            family = Counter(next(source))
            members = list(enumerate(family.values(), len(reads)))[:room]
            chances = comb(family.total(), 2)
            pairs += [(i, j, m * n / chances) for (i, m), (j, n) in combinations(members, 2)]
            leaders.append(len(reads))
            reads += islice(family, room)
        left, right, weight = np.array(pairs).T
        first, second = np.take(leaders, np.triu_indices(len(leaders), 1))[:, :_ACROSS]
        left, right = np.r_[left, first].astype(int), np.r_[right, second].astype(int)
        weight = np.r_[near * weight / weight.sum(), np.full(len(first), (1 - near) / len(first))]
        distance = cpdist(*np.array(reads, object)[[left, right]], scorer=Levenshtein.distance)
        sides = upload(left, device), upload(right, device)
        yield Batch(Sequences.of(reads), *sides, *_reals(device, distance, weight))


def _homologous(clusters: Clusters, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Pairs as the protocol draws them: a cluster, then two members, unless those are equal."""
    sizes, barren = clusters.sizes, 0
    usable = np.flatnonzero(sizes > 1)
    while len(usable) and (barren := barren + 1) < _BARREN_PASSES:
        for chosen in np.array_split(rng.permutation(usable), -(-len(usable) // _CLUSTERS_AT_ONCE)):
            one = rng.integers(sizes[chosen])
            other = (one + rng.integers(1, sizes[chosen])) % sizes[chosen]
            sides = (clusters.sequences[clusters.offsets[chosen] + at] for at in (one, other))
            for a, b in zip(*sides, strict=True):
                if a != b:
                    barren = 0
                    yield a, b
    raise UserError("no training cluster holds two different sequences: use more or noisier reads")


def _members(clusters: Clusters, rng: np.random.Generator, most: int) -> Iterator[list[str]]:
    """Up to `most` members of each cluster in turn, where they are not all one sequence."""
    barren = 0
    while (barren := barren + 1) < _BARREN_PASSES:
        for index in rng.permutation(len(clusters)):
            members = clusters[index]
            drawn = [members[i] for i in rng.permutation(len(members))[:most]]
            if len(set(drawn)) > 1:
                barren = 0
                yield drawn
    raise UserError("no training cluster holds two different sequences: use more or noisier reads")


def _reals(device: str, *columns: np.ndarray) -> Iterator[Tensor]:
    return (upload(column.astype(np.float32), device) for column in columns)
