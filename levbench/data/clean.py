"""One form for clusters however they were written, less the reads that no method is given."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

from levbench.data.dataset import Clusters
from levbench.data.reasons import IN_TWO_CLUSTERS, OFF_LENGTH
from levbench.errors import UserError
from levbench.reads.strands import canonical, flip, turned_to, turned_together
from levbench.sequences import Sequences, offsets_of

MAX_MEDIAN_LENGTH = 2000
LENGTH_TOLERANCE = 0.25

Cluster = tuple[str, list[str]]  # the reference, or "" where none is known, and the reads


def pack(clusters: Iterable[Cluster], *, has_references: bool) -> Clusters:
    """Clusters as packed arrays, less those without reads."""
    members = [[first, *reads] if has_references else reads for first, reads in clusters if reads]
    offsets = offsets_of([len(cluster) for cluster in members])
    return Clusters(Sequences.of(chain.from_iterable(members)), offsets, has_references)


def unpack(clusters: Clusters) -> list[Cluster]:
    strings, bounds = clusters.sequences.tolist(), pairwise(clusters.offsets.tolist())
    if clusters.has_references:
        return [(strings[start], strings[start + 1 : end]) for start, end in bounds]
    return [("", strings[start:end]) for start, end in bounds]


def median_length(lengths: np.ndarray, name: str) -> float:
    """The median of read lengths, if it is one that levbench takes."""
    if not lengths.any():
        raise UserError(f"{name}: there are no reads: give a data set with reads in it")
    median = float(np.median(lengths[lengths > 0]))
    if median > MAX_MEDIAN_LENGTH:
        raise UserError(
            f"{name}: the median length is {median:,.0f} nt and the limit is "
            f"{MAX_MEDIAN_LENGTH:,}: give reads of oligos, trimmed to the oligo"
        )
    return median


def clean(
    clusters: list[Cluster], name: str, width: int | None = None
) -> tuple[list[Cluster], Counter[str]]:
    """The clusters that keep a read, each with its reads sorted, and the reads lost by reason."""
    lengths = np.fromiter((len(read) for _, reads in clusters for read in reads), np.int64)
    median = median_length(lengths, name)
    low, high = (1 - LENGTH_TOLERANCE) * median, (1 + LENGTH_TOLERANCE) * median
    set_aside: Counter[str] = Counter()

    def fault(sequence: str) -> str | None:
        if not low <= len(sequence) <= high:
            return OFF_LENGTH
        return f"longer than {width} nt" if width and len(sequence) > width else None

    turned: list[Cluster] = []
    for reference, reads in _merged(clusters):
        if reference and (reason := fault(reference)):
            set_aside[f"its reference is {reason}"] += len(reads)
            continue
        kept = []
        for read in reads:
            if reason := fault(read):
                set_aside[reason] += 1
            else:
                kept.append(turned_to(reference, read) if reference else read)
        if kept:
            turned.append((reference, kept if reference else turned_together(kept)))

    shared = _shared(turned)
    cleaned = []
    for reference, reads in turned:
        kept = sorted(read for read in reads if read not in shared)
        set_aside[IN_TWO_CLUSTERS] += len(reads) - len(kept)
        if kept:
            cleaned.append((reference, kept))
    return cleaned, +set_aside


def _merged(clusters: list[Cluster]) -> list[Cluster]:
    """One cluster for each reference, on whichever strand it was listed."""
    same: dict[str | int, list[Cluster]] = {}
    for index, (reference, reads) in enumerate(clusters):
        if reads:
            same.setdefault(canonical(reference) or index, []).append((reference, reads))
    return [
        (min(first for first, _ in group), [read for _, reads in group for read in reads])
        for group in same.values()
    ]


def _shared(clusters: list[Cluster]) -> set[str]:
    """The sequences that more than one cluster holds, on either strand."""
    owner: dict[str, int] = {}
    shared = {
        key
        for index, (reference, reads) in enumerate(clusters)
        for member in {reference, *reads}
        if owner.setdefault(key := canonical(member), index) != index
    }
    return shared | set(map(flip, shared))
