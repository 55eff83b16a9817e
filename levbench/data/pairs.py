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
    sizes = clusters.sizes[labels]
    share = copies / sizes
    after, cluster_end = np.arange(len(members)) + 1, np.searchsorted(labels, labels, "right")
    kinds = (
        _Candidates(copies / np.maximum(sizes - 1, 1), share, after, cluster_end),
        _Candidates(share, share, cluster_end, np.full_like(after, len(members))),
    )
    half = min(count // 2, *(kind.total for kind in kinds))
    drawn = np.stack([kind.draw(half, rng) for kind in kinds], axis=1).reshape(-1, 2)
    left, right = members[rng.permuted(drawn, axis=1)].T.copy()
    distance = exact_distances(clusters.sequences[left], clusters.sequences[right])
    return Pairs(left, right, distance, np.arange(2 * half) % 2 == 0)


def _distinct(clusters: Clusters) -> tuple[np.ndarray, np.ndarray]:
    """Where each sequence first occurs in its cluster, and how often it occurs there."""
    first: dict[tuple[int, str], int] = {}
    keys = zip(clusters.labels.tolist(), clusters.sequences, strict=True)
    copies = Counter(first.setdefault(key, member) for member, key in enumerate(keys))
    return np.array(list(copies), np.int64), np.array(list(copies.values()))


@dataclass(frozen=True)
class _Candidates:
    """All (i, j) with `low[i] <= j < high[i]`, each with a chance ∝ `first[i] * second[j]`."""

    first: np.ndarray
    second: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def total(self) -> int:
        return int((self.high - self.low).sum())

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` rows (i, j) without replacement, in the order drawn."""
        if not count:
            return np.empty((0, 2), np.int64)
        return (self._listed if self.total < _LIST_BELOW * count else self._redrawn)(count, rng)

    def _listed(self, count: int, rng: np.random.Generator) -> np.ndarray:
        partners = self.high - self.low
        i = np.repeat(np.arange(len(partners)), partners)
        j = self.low[i] + np.arange(len(i)) - offsets_of(partners)[i]
        # Ordering by exponential waiting times is drawing without replacement.
        waits = rng.exponential(size=len(i)) / (self.first[i] * self.second[j])
        return np.column_stack([i, j])[np.argsort(waits, kind="stable")[:count]]

    def _redrawn(self, count: int, rng: np.random.Generator) -> np.ndarray:
        edges = np.concatenate([[0], np.cumsum(self.second)])
        chance = self.first * (edges[self.high] - edges[self.low])
        found: dict[tuple[int, int], None] = {}
        while len(found) < count:
            i = rng.choice(len(chance), count, p=chance / chance.sum())
            low, high = self.low[i], self.high[i]
            j = np.searchsorted(edges, rng.uniform(edges[low], edges[high]), "right") - 1
            found |= dict.fromkeys(zip(i.tolist(), np.minimum(j, high - 1).tolist(), strict=True))
        return np.array(list(found)[:count])
