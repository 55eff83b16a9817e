"""The one clustering pipeline: embed, propose neighbours, verify exactly, merge."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from levbench.method import Method
from levbench.model import embed
from levbench.neighbours.index import Index
from levbench.sequences import Sequences

_FIRST_BATCH = 1000
_LARGEST_BATCH = 100_000
_CANDIDATES = 3
_SECOND_LOOK = 8  # candidates for a read that is left in a small cluster
_STAND_INS = 4  # members of each cluster that such a read is compared with


class Clustering:
    """Reads meet the leaders found so far, and those that match none become leaders.

    Two reads link if they are within `threshold` edits, or proportionally fewer if one is short.
    """

    def __init__(
        self, reads: Sequences, method: Method, *, both_strands: bool, threads: int = 1
    ) -> None:
        self.method, self.threads, self.strands = method, threads, 1 + both_strands
        self.comparisons = 0
        number: dict[str, int] = {}
        self._copy_of = np.fromiter(
            (number.setdefault(read, len(number)) for read in reads), np.int64, len(reads)
        )
        self._texts = np.array(list(number), dtype=object)
        self._lengths = np.fromiter(map(len, number), np.int64)
        self.length = float(np.median(reads.lengths))
        # A sequence that was read many times is likely free of errors, so it should lead.
        jitter = np.random.default_rng(0).random(len(number))
        self._order = np.argsort(jitter - np.bincount(self._copy_of))

    def labels(self, threshold: float) -> np.ndarray:
        """Each read's cluster, numbered from 0 in order of first appearance."""
        leaders, links, start = _Pool(self), [], 0
        while start < len(self._order):
            batch = self._order[start : start + np.clip(start, _FIRST_BATCH, _LARGEST_BATCH)]
            start += len(batch)
            vectors = self._embed(self._texts[batch])
            links.append(self._link(batch, vectors, leaders, _CANDIDATES, threshold))
            alone = ~np.isin(batch, links[-1][0])
            fresh, vectors = batch[alone], vectors[alone]
            among = _Pool(self).add(fresh, vectors)
            links.append(self._link(fresh, vectors, among, _CANDIDATES + 1, threshold))
            first = np.sort(np.unique(self._components(links[-1:])[fresh], return_index=True)[1])
            leaders.add(fresh[first], vectors[first])
        labels = self._components(links)
        labels = self._components([*links, self._second_look(labels, threshold)])
        return labels[self._copy_of]

    def nearest_distances(self, count: int) -> np.ndarray:
        """For a sample of reads, the exact distance to the nearest of the neighbours proposed."""
        pool = self._order[:_LARGEST_BATCH]
        vectors = self._embed(self._texts[pool])
        sample = np.random.default_rng(0).permutation(len(pool))[:count]
        reads, _, distance = self._verify(
            pool[sample], vectors[sample], _Pool(self).add(pool, vectors), 2, None
        )
        return np.array(list(dict(zip(reads[::-1], distance[::-1], strict=True)).values()))

    def _second_look(self, labels: np.ndarray, threshold: float) -> np.ndarray:
        """A noisy read may miss its leader and still find another member."""
        members = self._order[np.argsort(labels[self._order], kind="stable")]
        place = np.arange(len(members)) - np.searchsorted(labels[members], labels[members])
        sizes = np.bincount(labels[self._copy_of])[labels]
        small = sizes <= max(1, np.median(sizes[self._copy_of]) / 3)
        stand_ins = members[place < _STAND_INS]
        if not (asking := small[stand_ins]).any():
            return np.empty((2, 0), np.int64)
        vectors = self._embed(self._texts[stand_ins])
        pool = _Pool(self).add(stand_ins, vectors)
        return self._link(stand_ins[asking], vectors[asking], pool, _SECOND_LOOK, threshold)

    def _link(
        self, reads: np.ndarray, vectors: np.ndarray, pool: "_Pool", k: int, threshold: float
    ) -> np.ndarray:
        one, other, distance = self._verify(reads, vectors, pool, k, int(threshold))
        shorter = np.minimum(self._lengths[one], self._lengths[other])
        return np.array([one, other])[
            :, distance <= threshold * np.minimum(1, shorter / max(self.length, 1))
        ]

    def _verify(
        self, reads: np.ndarray, vectors: np.ndarray, pool: "_Pool", k: int, cutoff: int | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found = pool.index.nearest(vectors, k)
        one, found = np.repeat(reads, k)[found.ravel() >= 0], found[found >= 0]
        found, one = found[pool.reads[found] != one], one[pool.reads[found] != one]
        self.comparisons += len(one)
        distance = cpdist(
            self._texts[one].tolist(),
            pool.texts[found].tolist(),
            scorer=Levenshtein.distance,
            score_cutoff=cutoff,
            workers=self.threads,
        )
        return one, pool.reads[found], distance

    def _embed(self, texts: np.ndarray) -> np.ndarray:
        return embed(self.method, Sequences.of(texts))

    def _components(self, links: list[np.ndarray]) -> np.ndarray:
        one, other = np.concatenate(links, axis=1)
        graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(len(self._texts),) * 2)
        return connected_components(graph, directed=False)[1]


class _Pool:
    """Reads that can be looked up, in each orientation that the clustering allows."""

    def __init__(self, clustering: Clustering) -> None:
        self._clustering = clustering
        self.index = Index(clustering.method, clustering.threads)
        self.reads, self.texts = np.empty(0, np.int64), np.empty(0, object)

    def add(self, reads: np.ndarray, vectors: np.ndarray) -> "_Pool":
        if len(reads):
            texts = self._clustering._texts[reads]
            if self._clustering.strands == 2:
                turned = Sequences.of(texts).reverse_complement()
                texts = np.concatenate([texts, np.array(turned.tolist(), dtype=object)])
                vectors = np.concatenate([vectors, embed(self._clustering.method, turned)])
            self.reads = np.concatenate([self.reads, np.resize(reads, len(texts))])
            self.texts = np.concatenate([self.texts, texts])
            self.index.add(vectors)
        return self
