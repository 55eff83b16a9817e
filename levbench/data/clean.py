"""One form for clusters however they were written, less the reads that no method is given."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

from levbench.data.dataset import Cluster, Clusters
from levbench.data.reasons import IN_TWO_CLUSTERS, OFF_LENGTH
from levbench.errors import UserError
from levbench.reads.strands import canonical, turned_to, turned_together
from levbench.sequences import Sequences, offsets_of, reverse_complement

MAX_MEDIAN_LENGTH = 2000  # nt: far longer than an oligo, so longer reads are of something else
LENGTH_TOLERANCE = 0.25  # of the median length: a read further off is a fragment or a chimera


def pack(clusters: Iterable[Cluster], *, has_references: bool) -> Clusters:
    """Clusters as packed arrays, less those without reads."""
    members = [
        [reference, *reads] if has_references else reads for reference, reads in clusters if reads
    ]
    offsets = offsets_of([len(cluster) for cluster in members])
    return Clusters(Sequences.of(chain.from_iterable(members)), offsets, has_references)


def unpack(clusters: Clusters) -> list[Cluster]:
    """Each cluster as its reference, which is "" where none is known, and a list of its reads."""
    strings, bounds = clusters.sequences.tolist(), pairwise(clusters.offsets.tolist())
    if clusters.has_references:
        return [(strings[start], strings[start + 1 : end]) for start, end in bounds]
    return [("", strings[start:end]) for start, end in bounds]


def median_length(lengths: np.ndarray, name: str) -> float:
    """The median length of the reads that are not empty.

    Raises:
        UserError: There are no such reads, or the median is over `MAX_MEDIAN_LENGTH`. The message
            starts with `name`.
    """
    if not lengths.any():
        raise UserError(f"{name}: there are no reads: give a data set with reads in it")
    median = float(np.median(lengths[lengths > 0]))
    if median > MAX_MEDIAN_LENGTH:
        raise UserError(
            f"{name}: the median length is {median:,.0f} nt and the limit is "
            f"{MAX_MEDIAN_LENGTH:,}: give reads of oligos, trimmed to the oligo"
        )
    return median


def length_fault(sequence: str, median: float, width: int | None) -> str | None:
    """The reason to set a sequence aside for its length, if there is one."""
    if not (1 - LENGTH_TOLERANCE) * median <= len(sequence) <= (1 + LENGTH_TOLERANCE) * median:
        return OFF_LENGTH
    return f"longer than {width} nt" if width and len(sequence) > width else None


def clean(
    clusters: list[Cluster], name: str, width: int | None = None
) -> tuple[list[Cluster], Counter[str]]:
    """Put clusters in a form that ignores order and strand, and set unusable reads aside.

    Args:
        clusters: Each a reference, or "" where none is known, and its reads.
        name: What error messages call the data.
        width: If given, sequences longer than this are set aside too.

    Returns:
        The clusters that keep a read, each with its reads on one strand and sorted, and the
        number of reads set aside for each reason.
    """
    lengths = np.fromiter((len(read) for _, reads in clusters for read in reads), np.int64)
    median = median_length(lengths, name)
    set_aside: Counter[str] = Counter()

    on_one_strand: list[Cluster] = []
    for reference, reads in _merged_by_reference(clusters):
        if reference and (reason := length_fault(reference, median, width)):
            set_aside[f"its reference is {reason}"] += len(reads)
            continue
        kept = []
        for read in reads:
            if reason := length_fault(read, median, width):
                set_aside[reason] += 1
            else:
                kept.append(turned_to(reference, read) if reference else read)
        if kept:
            on_one_strand.append((reference, kept if reference else turned_together(kept)))

    # A sequence in two clusters could end up in both the training and the test split.
    ambiguous = _in_several_clusters(on_one_strand)
    cleaned = []
    for reference, reads in on_one_strand:
        kept = sorted(read for read in reads if read not in ambiguous)
        if len(kept) < len(reads):
            set_aside[IN_TWO_CLUSTERS] += len(reads) - len(kept)
        if kept:
            cleaned.append((reference, kept))
    return cleaned, set_aside


def _merged_by_reference(clusters: list[Cluster]) -> list[Cluster]:
    """One cluster for each reference, on whichever strand it was listed, and no empty ones."""
    groups: dict[str | int, list[Cluster]] = {}
    for index, (reference, reads) in enumerate(clusters):
        if reads:
            key = canonical(reference) if reference else index  # no reference, no merging
            groups.setdefault(key, []).append((reference, reads))
    return [
        (min(reference for reference, _ in group), [read for _, reads in group for read in reads])
        for group in groups.values()
    ]


def _in_several_clusters(clusters: list[Cluster]) -> set[str]:
    """Both strands of each sequence that more than one cluster holds, on either strand."""
    first_cluster: dict[str, int] = {}
    repeated = set()
    for index, (reference, reads) in enumerate(clusters):
        for sequence in map(canonical, {reference, *reads}):
            if first_cluster.setdefault(sequence, index) != index:
                repeated.add(sequence)
    return repeated | set(map(reverse_complement, repeated))
