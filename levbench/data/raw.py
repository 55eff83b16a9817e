"""Trimming a data set's reads as `cluster` and `assign` do, but only if they are raw.

A read that is already trimmed is never cut, so that an error at its end stays an error. What uses
numba is imported late, since that is slow.
"""

from heapq import nsmallest
from itertools import chain, islice

import numpy as np

from levbench.data.dataset import Cluster
from levbench.reads.matches import RAW_SHARE, UNMATCHED, are_raw
from levbench.sequences import Sequences

_SURVEYED_CLUSTERS = 300
_COVERING_SHARE = 0.1  # a reference's end that fewer of the reads reach is a primer that they lack


def cuts_of(reads: Sequences) -> np.ndarray | None:
    """Two rows, of the bases to cut from each read's start and end. None if they are not raw."""
    from levbench.reads.pool import Pool

    cuts = Pool.of(reads).cuts
    return cuts if cuts.any(axis=0).mean() > RAW_SHARE else None


def matches_if_raw(reads: Sequences, references: Sequences) -> np.ndarray | None:
    """A `MATCH` for each read. None if they are not raw."""
    from levbench.reads.assign import Assigner

    assigner = Assigner(references, reads)
    if not assigner.library.is_raw:
        return None
    matches = assigner.matches(reads)  # the library is of a sample, with each sequence once
    is_assigned = matches["reference"] >= 0
    return matches if are_raw(matches[is_assigned], reads.lengths[is_assigned]) else None


def trim_labelled(clusters: list[Cluster]) -> list[Cluster] | None:
    """Clusters that have no references, with their reads trimmed. None if they are not raw."""
    reads = _reads_of(clusters)
    if not len(reads.codes) or (cuts := cuts_of(reads)) is None:
        return None
    return _regrouped([""] * len(clusters), cut(reads, *cuts), clusters)


def trim_to_references(clusters: list[Cluster]) -> list[Cluster] | None:
    """Clusters with their reads cut to the references in them. None if they are not raw."""
    surveyed = nsmallest(_SURVEYED_CLUSTERS, (each for each in clusters if any(each[1])))
    if not surveyed or matches_if_raw(_reads_of(surveyed), _references_of(surveyed)) is None:
        return None
    references, reads = _references_of(clusters), _reads_of(clusters)
    if (matches := matches_if_raw(reads, references)) is None:
        return None
    is_found = matches["reference"] != UNMATCHED
    reads = cut(reads, matches["start"] * is_found, (reads.lengths - matches["end"]) * is_found)
    return _regrouped(covered_parts(references, matches), reads, clusters)


def covered_parts(references: Sequences, matches: np.ndarray) -> list[str]:
    """The references less any ends that hardly a read has, given a `MATCH` for each read."""
    matches = matches[matches["reference"] >= 0]
    start, end = (
        int(np.quantile(matches[side], _COVERING_SHARE)) if len(matches) else 0
        for side in ("missing_start", "missing_end")
    )
    return [each[start : max(len(each) - end, 0)] or each for each in references]


def cut(reads: Sequences, from_start: np.ndarray, from_end: np.ndarray) -> Sequences:
    """Each read less so many bases at either end."""
    from levbench.reads.spans import Spans

    return Spans.of(reads).cut(from_start, from_end).sequences()


def _references_of(clusters: list[Cluster]) -> Sequences:
    return Sequences.of([reference for reference, _ in clusters])


def _reads_of(clusters: list[Cluster]) -> Sequences:
    return Sequences.of(chain.from_iterable(reads for _, reads in clusters))


def _regrouped(references: list[str], reads: Sequences, like: list[Cluster]) -> list[Cluster]:
    rest = iter(reads)
    sizes = (len(members) for _, members in like)
    return [(each, list(islice(rest, size))) for each, size in zip(references, sizes, strict=True)]
