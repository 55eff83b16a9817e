"""Assigning unlabelled reads to references, by a rule that uses no method under test.

Shared k-mers name a few candidates on each strand, and exact distance chooses among them.
"""

from collections import Counter

from rapidfuzz.distance.Levenshtein import distance

from levbench.reads.strands import canonical
from levbench.sequences import Sequences, reverse_complement

Cluster = tuple[str, list[str]]  # the reference, or "" where none is known, and the reads

MAX_ERROR = 0.25  # of the reference's length: unrelated sequences are about twice as far apart

# Why a read is left without a reference.
NO_REFERENCE = f"no reference within {MAX_ERROR:.0%} of its length"
TWO_REFERENCES = "equally near to two references"

_BATCH = 50_000  # reads whose candidates are in memory at once


def assign(reads: Sequences, references: Sequences) -> tuple[list[Cluster], Counter[str]]:
    """Give each read to its nearest reference, on either strand.

    Returns:
        Each distinct reference with its reads, which are turned to its strand, and the number of
        reads left over for each of the reasons `NO_REFERENCE` and `TWO_REFERENCES`.
    """
    from levbench.reads.voting import KmerIndex  # numba is slow to import

    targets = _distinct_references(references)
    index = KmerIndex(Sequences.of(targets))
    copies = Counter(map(canonical, reads))
    distinct_reads = list(copies)

    clusters: list[Cluster] = [(target, []) for target in targets]
    set_aside: Counter[str] = Counter()
    for start in range(0, len(distinct_reads), _BATCH):
        batch = distinct_reads[start : start + _BATCH]
        for read, candidates in zip(batch, index.candidates(Sequences.of(batch)), strict=True):
            nearest = _nearest(read, candidates, targets)
            if len(nearest) == 1:
                [(target, turned)] = nearest.items()
                _, members = clusters[target]
                members.extend([turned] * copies[read])
            else:
                set_aside[TWO_REFERENCES if nearest else NO_REFERENCE] += copies[read]
    return clusters, set_aside


def _distinct_references(references: Sequences) -> list[str]:
    """Each reference once and in sorted order, so that their order in a file breaks no tie.

    Of a reference that is listed on both strands, the one that sorts first is kept.
    """
    by_canonical: dict[str, str] = {}
    for reference in sorted(filter(None, references)):
        by_canonical.setdefault(canonical(reference), reference)
    return list(by_canonical.values())


def _nearest(read: str, candidates: list[tuple[int, int]], targets: list[str]) -> dict[int, str]:
    """The candidates at the least distance within `MAX_ERROR`, each with the read turned to it."""
    least_edits = len(read)
    nearest: dict[int, str] = {}
    for target, is_reversed in candidates:
        turned = reverse_complement(read) if is_reversed else read
        max_edits = min(least_edits, int(MAX_ERROR * len(targets[target])))
        edits = distance(targets[target], turned, score_cutoff=max_edits)
        if edits <= max_edits:
            if edits < least_edits:
                least_edits, nearest = edits, {}
            nearest[target] = turned
    return nearest
