"""The pairs of unclustered data: true nearest neighbours, and random pairs."""

from math import ceil

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from levbench.data.dataset import Clusters, Pairs
from levbench.data.pairs import Candidates, alternating

MOST_NEIGHBOURS = 10  # of one sequence
_POOL_PER_NEIGHBOUR = 10  # so that in a small pool, only the nearest tenth count as neighbours

# An exact distance takes a step for each base of one sequence and each 64 bases of the other.
_BASES_PER_STEP = 64
_MOST_STEPS = 2_500_000_000  # in one split's search for neighbours, which is a few seconds
_LEAST_QUERIES = 100  # whatever they cost


def draw_unclustered_pairs(pools: Clusters, count: int, seed: int) -> Pairs:
    """Up to `count` pairs within pools: half are nearest neighbours, and half are random.

    A pool is a family, or else a whole split, and its sequences are distinct. If one kind runs
    short, the other does not shrink. Neither kind repeats a pair, but a random pair may happen to
    be a pair of neighbours too, since leaving those out would bias the random ones.
    """
    rng = np.random.default_rng(seed)
    members = len(pools.sequences)
    equal_weight, pool_end = np.ones(members), pools.offsets[1:][pools.labels]
    candidates = Candidates(equal_weight, equal_weight, np.arange(members) + 1, pool_end)
    random = candidates.draw(min(count // 2, candidates.total), rng)
    return alternating(pools.sequences, _nearest_pairs(pools, count // 2, rng), random)


def _nearest_pairs(pools: Clusters, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows (query, neighbour): every query's nearest, then if need be its second, and so on."""
    strings, labels = pools.sequences.tolist(), pools.labels
    ranked = []
    for query in _queries(pools, count, rng).tolist():
        start, end = pools.offsets[labels[query] : labels[query] + 2].tolist()
        wanted = min(MOST_NEIGHBOURS, ceil((end - start) / _POOL_PER_NEIGHBOUR))
        pool = strings[start:end]
        _itself, *nearest = extract(
            strings[query], pool, scorer=Levenshtein.distance, limit=wanted + 1
        )
        ranked += [(rank, query, start + place) for rank, (_, _, place) in enumerate(nearest)]
    ranked.sort(key=lambda row: row[0])

    # Two sequences are often each other's nearest, and that is one pair.
    distinct: dict[frozenset[int], tuple[int, int]] = {}
    for _, query, other in ranked:
        distinct.setdefault(frozenset((query, other)), (query, other))
    pairs = np.array(list(distinct.values())[:count], np.int64).reshape(-1, 2)
    return rng.permutation(pairs)  # so that any prefix is a fair sample


def _queries(pools: Clusters, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` random sequences, or as many as can be compared with their pools quickly."""
    pool_size, lengths = pools.sizes[pools.labels], pools.sequences.lengths
    queries = rng.permutation(np.flatnonzero(pool_size > 1))[:count]
    steps = pool_size * lengths * np.ceil(lengths / _BASES_PER_STEP)
    affordable = int(np.searchsorted(np.cumsum(steps[queries]), _MOST_STEPS))
    return queries[: max(affordable, _LEAST_QUERIES)]
