"""Training batches, labelled with exact distances as they are drawn."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist
from torch import Tensor

from levbench import Clusters, Sequences, UserError

from . import upload

_DRAWS = 3  # members from each cluster
_CLUSTERS_AT_ONCE = 1024
_BARREN_EPOCHS = 100


class Batch(NamedTuple):
    """Reads, and weighted pairs of them. Homologous and unrelated pairs weigh half each."""

    reads: Sequences
    left: Tensor
    right: Tensor
    distance: Tensor
    weight: Tensor


def grouped(
    clusters: Clusters, rng: np.random.Generator, size: int, device: str
) -> Iterator[Batch]:
    """A few members from each of many clusters, so that pairs across clusters come free.

    A read that is drawn twice passes through the network once, and its pairs count twice. So the
    homologous pairs are weighted as the protocol draws them.
    """
    groups = _groups(clusters, rng, _DRAWS)
    while True:
        reads: list[str] = []
        near: list[tuple[int, int, float]] = []
        leaders = []
        while (room := size - len(reads)) > 1:
            group = next(groups)
            members = list(enumerate(group.values(), len(reads)))[:room]
            chances = group.total() * (group.total() - 1)
            near += [(i, j, a * b / chances) for (i, a), (j, b) in combinations(members, 2)]
            leaders.append(len(reads))
            reads += islice(group, room)
        left, right, weight = map(np.array, zip(*near, strict=True))
        # One member stands for each cluster: the others would give nearly the same pairs again.
        first, second = np.triu_indices(len(leaders), 1)
        leading = [reads[i] for i in leaders]
        far = cdist(leading, leading, scorer=Levenshtein.distance)[first, second]
        yield _batch(
            device,
            reads,
            np.concatenate([left, np.take(leaders, first)]),
            np.concatenate([right, np.take(leaders, second)]),
            np.concatenate([_distances(reads, left, right), far]),
            np.concatenate([weight / weight.sum(), np.full(len(far), 1 / len(far))]) / 2,
        )


def paired(clusters: Clusters, rng: np.random.Generator, size: int, device: str) -> Iterator[Batch]:
    """Independent pairs, half of them homologous. All the left sides come first."""
    groups, pairs = _groups(clusters, rng, 2), size // 2
    left = np.arange(pairs)
    while True:
        near = [list(next(groups)) for _ in range(pairs // 2)]
        one = rng.integers(len(clusters), size=pairs - len(near))
        other = (one + rng.integers(1, len(clusters), size=len(one))) % len(clusters)
        reads = []
        for side, chosen in enumerate((one, other)):
            members = rng.integers(clusters.offsets[chosen], clusters.offsets[chosen + 1])
            reads += [pair[side] for pair in near] + clusters.sequences[members].tolist()
        distance = _distances(reads, left, left + pairs)
        yield _batch(device, reads, left, left + pairs, distance, np.full(pairs, 1 / pairs))


def _groups(clusters: Clusters, rng: np.random.Generator, draws: int) -> Iterator[Counter[str]]:
    """Members drawn from each cluster in turn, wherever they are not all one sequence."""
    labels, barren = clusters.labels, 0
    while (barren := barren + 1) < _BARREN_EPOCHS:
        shuffled = np.argsort(labels + rng.random(len(labels)) / 2)
        order = rng.permutation(len(clusters))
        for chosen in np.array_split(order, -(-len(order) // _CLUSTERS_AT_ONCE)):
            counts = np.minimum(clusters.sizes[chosen], draws)
            places = clusters.offsets[chosen, None] + np.arange(draws)
            reads = iter(clusters.sequences[shuffled[places[np.arange(draws) < counts[:, None]]]])
            for count in counts.tolist():
                if len(group := Counter(islice(reads, count))) > 1:
                    barren = 0
                    yield group
    raise UserError("no training cluster holds two different sequences: use more or noisier reads")


def _distances(reads: list[str], left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return cpdist([reads[i] for i in left], [reads[i] for i in right], scorer=Levenshtein.distance)


def _batch(
    device: str, reads: list[str], left: np.ndarray, right: np.ndarray, *reals: np.ndarray
) -> Batch:
    columns = left, right, *(column.astype(np.float32) for column in reals)
    return Batch(Sequences.of(reads), *(upload(column, device) for column in columns))
