"""The pairs that methods are scored on, and their exact labels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from levbench.data.dataset import Clusters, Pairs
from levbench.sequences import Sequences, offsets_of

# With fewer candidates than this for each pair wanted, listing them beats redrawing repeats.
_LIST_BELOW = 20


def exact_distances(a: Sequences, b: Sequences) -> np.ndarray:
    """The Levenshtein distance of each `a[i]` from `b[i]`, with N as a fifth letter."""
    return cpdist(list(a), list(b), scorer=Levenshtein.distance, dtype=np.int32, workers=1)


def draw_pairs(clusters: Clusters, count: int, seed: int) -> Pairs:
    """Up to `count` pairs, half from one cluster and half from two.

    Clusters are drawn uniformly, then members. No pair holds one sequence twice, and no two pairs
    hold the same two sequences. If either kind runs short, both halves shrink.
    """
    rng = np.random.default_rng(seed)
    members, copies = _distinct(clusters)
    labels = clusters.labels[members]
    cluster_size = clusters.sizes[labels]
    chance_in_cluster = copies / cluster_size
    # Once one member of a cluster has been drawn, the other is drawn from one fewer.
    chance_among_rest = copies / np.maximum(cluster_size - 1, 1)

    # A member is paired only with later ones, so that each pair is a candidate once.
    next_member = np.arange(len(members)) + 1
    cluster_end = np.searchsorted(labels, labels, "right")
    split_end = np.full(len(members), len(members))
    homologous = Candidates(chance_among_rest, chance_in_cluster, next_member, cluster_end)
    unrelated = Candidates(chance_in_cluster, chance_in_cluster, cluster_end, split_end)

    half = min(count // 2, homologous.total, unrelated.total)
    drawn = np.empty((2 * half, 2), np.int64)
    drawn[0::2] = homologous.draw(half, rng)
    drawn[1::2] = unrelated.draw(half, rng)
    drawn = rng.permuted(drawn, axis=1)  # or else a reference would always be on the left
    left, right = members[drawn[:, 0]], members[drawn[:, 1]]
    distance = exact_distances(clusters.sequences[left], clusters.sequences[right])
    return Pairs(left, right, distance, homologous=np.arange(2 * half) % 2 == 0)


def alternating(sequences: Sequences, near: np.ndarray, far: np.ndarray) -> Pairs:
    """Labelled pairs from two arrays of rows (i, j), taken in turn until one array runs out.

    The `near` ones are marked as `homologous`.
    """
    turn = np.concatenate([2 * np.arange(len(near)), 2 * np.arange(len(far)) + 1])
    order = np.argsort(turn)
    rows = np.concatenate([near, far])
    left, right = rows[order, 0], rows[order, 1]
    distance = exact_distances(sequences[left], sequences[right])
    return Pairs(left, right, distance, homologous=order < len(near))


def _distinct(clusters: Clusters) -> tuple[np.ndarray, np.ndarray]:
    """Where each sequence first occurs in its cluster, and how often it occurs there."""
    first: dict[tuple[int, str], int] = {}
    keys = zip(clusters.labels.tolist(), clusters.sequences, strict=True)
    copies = Counter(first.setdefault(key, member) for member, key in enumerate(keys))
    return np.array(list(copies), np.int64), np.array(list(copies.values()))


@dataclass(frozen=True)
class Candidates:
    """The pairs (i, j) that may be drawn, without listing them.

    Member i may be paired with each j in `range(start[i], stop[i])`. The chance of that pair is
    proportional to `i_weight[i] * j_weight[j]`.
    """

    i_weight: np.ndarray
    j_weight: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    @property
    def total(self) -> int:
        return int((self.stop - self.start).sum())

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` rows (i, j) without replacement, in the order drawn."""
        if not count:
            return np.empty((0, 2), np.int64)
        if self.total < _LIST_BELOW * count:
            return self._draw_from_list(count, rng)
        return self._draw_until_distinct(count, rng)

    def _draw_from_list(self, count: int, rng: np.random.Generator) -> np.ndarray:
        partners = self.stop - self.start
        i = np.repeat(np.arange(len(partners)), partners)
        rank_among_partners = np.arange(len(i)) - offsets_of(partners)[i]
        j = self.start[i] + rank_among_partners
        # Give each pair an exponential waiting time, with its weight as the rate. Taking pairs in
        # order of arrival is then a weighted draw without replacement.
        waits = rng.exponential(size=len(i)) / (self.i_weight[i] * self.j_weight[j])
        return np.column_stack([i, j])[np.argsort(waits, kind="stable")[:count]]

    def _draw_until_distinct(self, count: int, rng: np.random.Generator) -> np.ndarray:
        # With the weights laid end to end, member j owns the stretch from edges[j] to edges[j + 1].
        edges = np.concatenate([[0], np.cumsum(self.j_weight)])
        weight_of_all_pairs = self.i_weight * (edges[self.stop] - edges[self.start])
        chance_of_i = weight_of_all_pairs / weight_of_all_pairs.sum()
        drawn: dict[tuple[int, int], None] = {}  # a set that keeps its order
        while len(drawn) < count:
            i = rng.choice(len(chance_of_i), count, p=chance_of_i)
            start, stop = self.start[i], self.stop[i]
            j = np.searchsorted(edges, rng.uniform(edges[start], edges[stop]), "right") - 1
            j = np.minimum(j, stop - 1)  # rounding can put a point on the last edge
            drawn |= dict.fromkeys(zip(i.tolist(), j.tolist(), strict=True))
        return np.array(list(drawn)[:count])
