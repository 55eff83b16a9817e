"""The one clustering pipeline: embed, propose neighbours, verify exactly, merge.

A link is a verified pair of reads, and the clusters are the connected components of the links.
Within this module, a read is the number of a sequence in `DistinctReads`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from levbench.contracts.index import Index
from levbench.contracts.method import Method
from levbench.model import embed
from levbench.reads.distinct import DistinctReads
from levbench.reads.neighbours import Matches, Targets
from levbench.sequences import Sequences

# Batches start small, so that most reads find a leader waiting, and double up to a size that
# bounds the memory of their vectors.
_FIRST_BATCH = 1000
_LARGEST_BATCH = 100_000
_CANDIDATES = 2  # leaders that each read is compared with
# New leaders stop being merged with each other once a round leaves more than this share of them.
_SETTLED_SHARE = 0.8

_SMALL_CLUSTER_DIVISOR = 3  # a cluster is small at a third of the size of the median read's
_REPRESENTATIVES = 4  # members that stand for each cluster in the second pass
_SECOND_PASS_CANDIDATES = 8  # few reads take that pass, so each can afford more comparisons

_SURVEY_TARGETS = 5000  # reads among which `nearest_distances` looks for neighbours
_NO_LIMIT = 10**6  # edits: more than any two reads are apart


class Threshold(NamedTuple):
    """Limits in edits, for reads of the usual length. They scale with the longer read of a pair.

    Attributes:
        link: Two reads that are found to be this near are put in one cluster.
        adopt: A read with no link joins its nearest neighbour within this distance. It joins
            only that one, so it cannot merge two clusters.
    """

    link: float
    adopt: float


class Clustering:
    """Clusters reads by exact distance, using an embedding to choose which pairs to compare.

    In the first pass, each read is compared with the nearest leaders, and a read that matches
    none becomes a leader. In the second, small clusters are compared with several members of
    the others, since a noisy read may miss its leader and still match another member.

    Args:
        reads: The reads to cluster.
        method: A fitted method, whose vectors propose the neighbours.
        new_index: Makes an empty index. It is called several times.
        both_strands: Whether a read may also match the reverse complement of another.
        threads: How many threads the index and the exact comparisons may use.

    Attributes:
        distinct: The distinct sequences among the reads.
        comparisons: How many exact distances have been computed so far.
    """

    def __init__(
        self,
        reads: Sequences,
        method: Method,
        new_index: Callable[[], Index],
        *,
        both_strands: bool,
        threads: int = 1,
    ) -> None:
        self.distinct = DistinctReads(reads)
        self.method, self.new_index = method, new_index
        self.both_strands, self.threads = both_strands, threads
        self.comparisons = 0

    def labels(self, threshold: Threshold) -> np.ndarray:
        """Each read's cluster, numbered from 0 in order of first appearance."""
        links = self._link_to_leaders(threshold.link)
        if (matches := self._match_small_clusters(links, threshold.adopt)) is not None:
            links.append(matches.within(threshold.link))
            has_no_link = ~np.isin(matches.query, _ends(links))
            links.append(matches.take(has_no_link).nearest())
        return self._components(links)[self.distinct.number_of_read]

    def nearest_distances(self, count: int = 1000) -> np.ndarray:
        """For up to `count` sampled reads, the edits to the nearest of the neighbours proposed."""
        sample = np.random.default_rng(0).permutation(len(self.distinct))[:_SURVEY_TARGETS]
        vectors = self._embed(sample)
        targets = self._new_targets().add(sample, vectors)
        candidates = 2  # one of them is likely to be the read itself
        matches = self._match(sample[:count], vectors[:count], targets, candidates, _NO_LIMIT)
        return matches.nearest().edits

    def _link_to_leaders(self, max_edits: float) -> list[Matches]:
        """The first pass, after which each read is a leader or has a path of links to one."""
        leaders = self._new_targets()
        links = []
        # A sequence that was read many times is likely free of errors, so it should lead.
        for batch in _growing_batches(self.distinct.by_abundance):
            vectors = self._embed(batch)
            to_leaders = self._match(batch, vectors, leaders, _CANDIDATES, max_edits)
            unmatched = ~np.isin(batch, to_leaders.query)
            new_leaders, vectors, among_unmatched = self._choose_leaders(
                batch[unmatched], vectors[unmatched], max_edits
            )
            leaders.add(new_leaders, vectors)
            links += [to_leaders, *among_unmatched]
        return links

    def _choose_leaders(
        self, reads: np.ndarray, vectors: np.ndarray, max_edits: float
    ) -> tuple[np.ndarray, np.ndarray, list[Matches]]:
        """Link reads to each other. Gives the first read of each group, its vector and the links.

        A read's few candidates may all be close copies of it, which hide its other relatives.
        So the reads that are left after one round are compared again in the next.
        """
        links = []
        candidates = _CANDIDATES + 1  # each read also finds itself
        while len(reads):
            targets = self._new_targets().add(reads, vectors)
            links.append(self._match(reads, vectors, targets, candidates, max_edits))
            group = self._components(links[-1:])[reads]
            first_of_group = np.sort(np.unique(group, return_index=True)[1])
            is_settled = len(first_of_group) > _SETTLED_SHARE * len(reads)
            reads, vectors = reads[first_of_group], vectors[first_of_group]
            if is_settled:
                break
        return reads, vectors, links

    def _match_small_clusters(self, links: list[Matches], max_edits: float) -> Matches | None:
        """The second pass: the neighbours of small clusters, or None if no cluster is small."""
        labels = self._components(links)
        label_of_read = labels[self.distinct.number_of_read]
        cluster_sizes = np.bincount(label_of_read)
        small_size = max(1, np.median(cluster_sizes[label_of_read]) / _SMALL_CLUSTER_DIVISOR)
        representatives = self._representatives(labels)
        in_small = cluster_sizes[labels[representatives]] <= small_size
        if not in_small.any():
            return None
        vectors = self._embed(representatives)
        targets = self._new_targets().add(representatives, vectors)
        queries = representatives[in_small]
        return self._match(queries, vectors[in_small], targets, _SECOND_PASS_CANDIDATES, max_edits)

    def _representatives(self, labels: np.ndarray) -> np.ndarray:
        """The most abundant few reads of each cluster."""
        by_abundance = self.distinct.by_abundance
        by_cluster = by_abundance[np.argsort(labels[by_abundance], kind="stable")]
        cluster_start = np.searchsorted(labels[by_cluster], labels[by_cluster])
        rank_in_cluster = np.arange(len(by_cluster)) - cluster_start
        return by_cluster[rank_in_cluster < _REPRESENTATIVES]

    def _match(
        self,
        queries: np.ndarray,
        vectors: np.ndarray,
        targets: Targets,
        candidates: int,
        max_edits: float,
    ) -> Matches:
        """The pairs of a query and one of its candidates that are within `max_edits`."""
        compared = targets.compare(queries, vectors, candidates, max_edits)
        self.comparisons += len(compared.query)
        return compared.within(max_edits)

    def _new_targets(self) -> Targets:
        index = self.new_index()
        return Targets(self.distinct, self.method, index, self.both_strands, self.threads)

    def _embed(self, reads: np.ndarray) -> np.ndarray:
        return embed(self.method, Sequences.of(self.distinct.texts[reads]))

    def _components(self, links: list[Matches]) -> np.ndarray:
        """Each read's connected component, numbered in order of the components' first reads."""
        queries, neighbours = _ends(links)
        size = len(self.distinct)
        graph = coo_array((np.ones(len(queries)), (queries, neighbours)), shape=(size, size))
        _, labels = connected_components(graph, directed=False)
        return labels.astype(np.int64)


def _ends(links: list[Matches]) -> np.ndarray:
    """All the links as two rows: their queries, and their neighbours."""
    return np.concatenate([(each.query, each.neighbour) for each in links], axis=1)


def _growing_batches(reads: np.ndarray) -> Iterator[np.ndarray]:
    """Consecutive batches, each as large as all before it, within the limits on their size."""
    start = 0
    while start < len(reads):
        size = min(max(start, _FIRST_BATCH), _LARGEST_BATCH)
        yield reads[start : start + size]
        start += size
