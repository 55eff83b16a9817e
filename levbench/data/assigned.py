"""Making clusters of unlabelled reads and their references, by rules that use no method under test.

A benchmark must keep its hard reads, so trimmed ones get a rule that asks only which reference is
nearest. What uses numba is imported late, since that is slow.
"""

from collections import Counter

from rapidfuzz.distance.Levenshtein import distance

from levbench.data.dataset import Cluster
from levbench.data.raw import covered_parts, cut, matches_if_raw
from levbench.data.reasons import CHIMERA, NO_REFERENCE, TWO_REFERENCES
from levbench.reads.matches import CHIMERIC, TIED, UNMATCHED
from levbench.reads.strands import canonical
from levbench.sequences import Sequences, reverse_complement

MAX_ERROR = 0.25  # of the reference's length: unrelated sequences are about twice as far apart

_BATCH = 50_000  # reads whose candidates are in memory at once
_REASONS = {UNMATCHED: NO_REFERENCE, TIED: TWO_REFERENCES, CHIMERIC: CHIMERA}

# Each distinct reference with its reads, and the number of reads left over for each reason.
Assigned = tuple[list[Cluster], Counter[str]]


def assign_raw(reads: Sequences, references: Sequences) -> Assigned | None:
    """Assign and trim reads as `levbench assign` does. None if they are not raw."""
    targets = Sequences.of(_distinct_references(references))
    if (matches := matches_if_raw(reads, targets)) is None:
        return None
    clusters: list[Cluster] = [(target, []) for target in covered_parts(targets, matches)]
    set_aside: Counter[str] = Counter()
    trimmed = cut(reads, matches["start"], reads.lengths - matches["end"])
    for read, target in zip(trimmed, matches["reference"].tolist(), strict=True):
        if target in _REASONS:
            set_aside[_REASONS[target]] += 1
        else:
            clusters[target][1].append(read)
    return clusters, set_aside


def assign_whole(reads: Sequences, references: Sequences) -> Assigned:
    """Give each whole read to its nearest reference, on either strand, and turn it to that."""
    from levbench.data.candidates import ExactKmerIndex

    targets = _distinct_references(references)
    index = ExactKmerIndex(Sequences.of(targets))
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
