"""Assigning unlabelled reads to references, by a rule that uses no method under test.

Shared k-mers name a few candidates on each strand, and exact distance chooses among them.
"""

from collections import Counter

import numpy as np
from rapidfuzz.distance.Levenshtein import distance

from levbench.compiling import compiled
from levbench.data.clean import Cluster
from levbench.data.reasons import NO_REFERENCE, TWO_REFERENCES
from levbench.reads.strands import canonical, flip
from levbench.sequences import N, Sequences

MAX_ERROR = 0.25  # of the reference's length

_K = 12
_CANDIDATES = 8
_COMMON = 32  # a k-mer in so many references beyond chance is a primer, and names none
_BATCH = 50_000


def assign(reads: Sequences, references: Sequences) -> tuple[list[Cluster], Counter[str]]:
    """Each reference with the reads nearest to it, and the reads left over by reason."""
    # Sorted and on one strand, so that neither order nor orientation can break a tie.
    by_strand = {canonical(each): each for each in sorted(references, reverse=True) if each}
    targets = sorted(by_strand.values())
    copies: Counter[str] = Counter()
    for start in range(0, len(reads), _BATCH):
        copies.update(map(canonical, reads[start : start + _BATCH]))

    packed = Sequences.of(targets)
    k = int(np.clip(np.median(packed.lengths) // 5, 4, _K))
    starts, owners = _index(packed.codes, packed.offsets, k)
    common = _COMMON + 4 * len(owners) // 4**k
    clusters: list[Cluster] = [(target, []) for target in targets]
    set_aside: Counter[str] = Counter()
    distinct = list(copies)
    for start in range(0, len(distinct), _BATCH):
        batch = distinct[start : start + _BATCH]
        packed = Sequences.of(batch)
        rows = _candidates(packed.codes, packed.offsets, k, starts, owners, common, len(targets))
        for read, candidates in zip(batch, rows.tolist(), strict=True):
            nearest = _nearest(read, candidates, targets)
            if len(nearest) == 1:
                [(target, turned)] = nearest.items()
                clusters[target][1].extend([turned] * copies[read])
            else:
                set_aside[TWO_REFERENCES if nearest else NO_REFERENCE] += copies[read]
    return clusters, set_aside


def _nearest(read: str, candidates: list[int], targets: list[str]) -> dict[int, str]:
    """The candidates within reach at the least distance, each with the read turned to it."""
    best = len(read)
    nearest: dict[int, str] = {}
    for candidate in candidates:
        if candidate < 0:
            break
        target, turned = candidate // 2, flip(read) if candidate % 2 else read
        reach = min(best, int(MAX_ERROR * len(targets[target])))
        found = distance(targets[target], turned, score_cutoff=reach)
        if found <= reach:
            nearest = (nearest if found == best else {}) | {target: turned}
            best = found
    return nearest


@compiled()
def _kmers(codes: np.ndarray, k: int) -> np.ndarray:
    """Each k-mer without an N as a number, beside that of its reverse complement."""
    kmers = np.empty((len(codes), 2), np.int64)
    forward = backward = run = count = 0
    for code in codes:
        run = 0 if code == N else run + 1
        base = int(code & 3)
        forward = (forward << 2 | base) & ((1 << 2 * k) - 1)
        backward = backward >> 2 | (3 - base) << 2 * (k - 1)
        if run >= k:
            kmers[count, 0], kmers[count, 1] = forward, backward
            count += 1
    return kmers[:count]


@compiled()
def _index(codes: np.ndarray, offsets: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The references that hold k-mer x are `owners[starts[x]:starts[x + 1]]`."""
    starts = np.zeros(4**k + 1, np.int32)
    for target in range(len(offsets) - 1):
        for kmer in _kmers(codes[offsets[target] : offsets[target + 1]], k)[:, 0]:
            starts[kmer] += 1
    for kmer in range(4**k):
        starts[kmer + 1] += starts[kmer]
    owners = np.empty(starts[-1], np.int32)
    for target in range(len(offsets) - 1):
        for kmer in _kmers(codes[offsets[target] : offsets[target + 1]], k)[:, 0]:
            starts[kmer] -= 1
            owners[starts[kmer]] = target
    return starts, owners


@compiled()
def _candidates(
    codes: np.ndarray,
    offsets: np.ndarray,
    k: int,
    starts: np.ndarray,
    owners: np.ndarray,
    common: int,
    targets: int,
) -> np.ndarray:
    """Each read's most voted `2 * reference + strand`, best first, filled out with -1."""
    best = np.full((len(offsets) - 1, _CANDIDATES), -1, np.int32)
    votes = np.zeros(2 * targets, np.int32)
    voted = np.empty(2 * targets, np.int32)
    for read, row in enumerate(best):
        count = 0
        kmers = _kmers(codes[offsets[read] : offsets[read + 1]], k)
        # Looked up in a pass of their own, so that the cache misses overlap.
        lows, highs = starts[kmers.ravel()], starts[kmers.ravel() + 1]
        for at in range(len(lows)):
            if highs[at] - lows[at] <= common:
                for entry in range(lows[at], highs[at]):
                    candidate = 2 * owners[entry] + at % 2
                    if votes[candidate] == 0:
                        voted[count] = candidate
                        count += 1
                    votes[candidate] += 1
        for rank in range(min(count, _CANDIDATES)):
            top = voted[0]
            for candidate in voted[:count]:
                if votes[candidate] > votes[top]:
                    top = candidate
            row[rank], votes[top] = top, 0
        for candidate in voted[:count]:
            votes[candidate] = 0
    return best
