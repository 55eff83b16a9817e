"""The one clustering pipeline: embed, propose neighbours, verify exactly, merge."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from levbench.contracts.index import Index, Space
from levbench.contracts.method import Method
from levbench.indexes.lookup import Lookup
from levbench.model import embed
from levbench.sequences import Sequences

_FIRST_BATCH = 1000
_LARGEST_BATCH = 100_000
_SURVEY = 5000  # reads among which the distance to a neighbour is sampled
_CANDIDATES = 2
_SECOND_LOOK = 8  # candidates for a read that is left in a small cluster
_STAND_INS = 4  # members of each cluster that such a read is compared with


class Threshold(NamedTuple):
    """In edits, for reads of the usual length. It scales with the longer read of a pair."""

    link: float  # any two reads this near are in one cluster
    adopt: float  # a read left alone joins its nearest within this, which merges no clusters


class Clustering:
    """Reads meet the leaders found so far, and those that match none become leaders."""

    def __init__(
        self,
        reads: Sequences,
        method: Method,
        new_index: Callable[[], Index],
        *,
        both_strands: bool,
        threads: int = 1,
    ) -> None:
        self.method, self.both_strands = method, both_strands
        self.new_index, self.threads, self.comparisons = new_index, threads, 0
        number: dict[str, int] = {}
        self._copy_of = np.fromiter(
            (number.setdefault(read, len(number)) for read in reads), np.int64
        )
        self.texts = np.array(list(number), dtype=object)  # from here on, a read is an index here
        # A run at either end, such as a poly-G tail, makes strangers alike and so adds no length.
        lengths = np.array(
            [len(t.rstrip(t[-1:]).lstrip(t[:1])) + 2 - t.count("N") for t in number]
        ).clip(1)
        ranked = np.sort(lengths[self._copy_of])
        median_base = np.searchsorted(ranked.cumsum(), ranked.sum() / 2)
        self.length = ranked[median_base]
        share = lengths / self.length
        self._share = np.where(np.abs(share - 1) < 0.1, 1, share)  # indels earn no more room
        # A sequence that was read many times is likely free of errors, so it should lead.
        jitter = np.random.default_rng(0).random(len(number))
        self._order = np.argsort(jitter - np.bincount(self._copy_of))

    def labels(self, threshold: Threshold) -> np.ndarray:
        """Each read's cluster, numbered from 0 in order of first appearance."""
        leaders, links, start = _Pool(self), [], 0
        while start < len(self._order):
            batch = self._order[start : start + np.clip(start, _FIRST_BATCH, _LARGEST_BATCH)]
            start += len(batch)
            vectors = self._embed(batch)
            links.append(self._near(batch, vectors, leaders, _CANDIDATES, threshold.link)[0])
            alone = ~np.isin(batch, links[-1][0])
            fresh, vectors = batch[alone], vectors[alone]
            # Close copies crowd out a read's other relatives, so the winners meet again.
            while True:
                among = _Pool(self).add(fresh, vectors)
                links.append(self._near(fresh, vectors, among, _CANDIDATES + 1, threshold.link)[0])
                first = np.sort(
                    np.unique(self._components(links[-1:])[fresh], return_index=True)[1]
                )
                settled = len(first) > 0.8 * len(fresh)
                fresh, vectors = fresh[first], vectors[first]
                if settled or not len(fresh):
                    break
            leaders.add(fresh, vectors)

        pairs, edits = self._second_look(self._components(links), threshold.adopt)
        links.append(pairs[:, edits <= threshold.link])
        lonely = ~np.isin(pairs[0], np.concatenate(links, axis=1))
        links.append(pairs[:, lonely][:, _nearest(pairs[0, lonely], edits[lonely])])
        return self._components(links)[self._copy_of]

    def nearest_distances(self, count: int = 1000) -> np.ndarray:
        """For a sample of reads, the edits to the nearest of the neighbours proposed."""
        reads = np.random.default_rng(0).permutation(len(self.texts))[:_SURVEY]
        vectors = self._embed(reads)
        pool = _Pool(self).add(reads, vectors)
        pairs, edits = self._near(reads[:count], vectors[:count], pool, 2, 10**6)
        return edits[_nearest(pairs[0], edits)]

    def random_distances(self, count: int) -> np.ndarray:
        """Edits between sampled reads of like length, each pair on its nearer strand."""
        usable = np.flatnonzero((self._share > 0.5) & (self._share < 4))
        sample = np.random.default_rng(0).permutation(usable)[:count]
        texts, share = Sequences.of(self.texts[sample]), self._share[sample]
        strands = texts, texts.reverse_complement()
        edits = np.minimum(
            *(cdist(list(texts), list(each), scorer=Levenshtein.distance) for each in strands)
        )
        longer, shorter = np.maximum.outer(share, share), np.minimum.outer(share, share)
        return (edits / longer)[np.triu(shorter > 0.8 * longer, 1)]

    def _second_look(self, labels: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """A noisy read may miss its leader and still find another member."""
        members = self._order[np.argsort(labels[self._order], kind="stable")]
        place = np.arange(len(members)) - np.searchsorted(labels[members], labels[members])
        sizes = np.bincount(labels[self._copy_of])[labels]
        stand_ins = members[place < _STAND_INS]
        asking = sizes[stand_ins] <= max(1, np.median(sizes[self._copy_of]) / 3)
        if not asking.any():
            return np.empty((2, 0), np.int64), np.empty(0)
        vectors = self._embed(stand_ins)
        pool = _Pool(self).add(stand_ins, vectors)
        return self._near(stand_ins[asking], vectors[asking], pool, _SECOND_LOOK, reach)

    def _near(
        self, reads: np.ndarray, vectors: np.ndarray, pool: "_Pool", k: int, reach: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of the k that the pool proposes for each read, the pairs in reach, and their edits."""
        found = pool.index.nearest(vectors, k).ravel()
        one, found = np.repeat(reads, k)[found >= 0], found[found >= 0]
        distinct = pool.reads[found] != one
        pairs, found = np.array([one, pool.reads[found]])[:, distinct], found[distinct]
        self.comparisons += len(found)
        sides = self.texts[pairs[0]].tolist(), pool.texts[found].tolist()
        share = self._share[pairs].max(0)
        cutoff = int(reach * share.max(initial=0))
        edits = (
            cpdist(*sides, scorer=Levenshtein.distance, score_cutoff=cutoff, workers=self.threads)
            / share
        )
        return pairs[:, edits <= reach], edits[edits <= reach]

    def _embed(self, reads: np.ndarray) -> np.ndarray:
        return embed(self.method, Sequences.of(self.texts[reads]))

    def _components(self, links: list[np.ndarray]) -> np.ndarray:
        one, other = np.concatenate(links, axis=1)
        root = np.arange(len(self.texts))
        # Hang each root on a smaller one that it is linked to, then flatten. SciPy does the same,
        # but importing it would be a quarter of a small file's time.
        while (apart := root[one] != root[other]).any():
            one, other = root[one[apart]], root[other[apart]]
            np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
            while not np.array_equal(root, above := root[root]):
                root = above
        return (np.cumsum(root == np.arange(len(root))) - 1)[root]


def _nearest(reads: np.ndarray, edits: np.ndarray) -> np.ndarray:
    """The index of each read's least entry."""
    order = np.argsort(edits, kind="stable")
    return order[np.unique(reads[order], return_index=True)[1]]


class _Pool:
    """Reads that can be looked up, in each orientation that the clustering allows."""

    def __init__(self, clustering: Clustering) -> None:
        self._of = clustering
        self.index = Lookup(clustering.new_index(), Space.of(clustering.method, clustering.threads))
        self.reads, self.texts = np.empty(0, np.int64), np.empty(0, object)

    def add(self, reads: np.ndarray, vectors: np.ndarray) -> "_Pool":
        if len(reads):
            texts = self._of.texts[reads]
            if self._of.both_strands:
                turned = Sequences.of(texts).reverse_complement()
                texts = np.concatenate([texts, np.array(turned.tolist(), dtype=object)])
                vectors = np.concatenate([vectors, embed(self._of.method, turned)])
            self.reads = np.concatenate([self.reads, np.resize(reads, len(texts))])
            self.texts = np.concatenate([self.texts, texts])
            self.index.add(vectors)
        return self
