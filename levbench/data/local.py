"""Clusters from files on this machine."""

from collections import Counter, defaultdict
from hashlib import sha256
from heapq import heappop, heappush

from levbench.data.assigned import assign_raw, assign_whole
from levbench.data.clean import median_length
from levbench.data.cnr import read_cnr
from levbench.data.columns import Columns
from levbench.data.dataset import Cluster
from levbench.data.raw import trim_labelled, trim_to_references
from levbench.data.reasons import NO_CLUSTER, NO_REFERENCE, NOT_SAMPLED
from levbench.errors import UserError
from levbench.io.clustered import read_binned
from levbench.io.inputs import Input
from levbench.io.layouts import Layout, layout_of, read_design, reads_in, table_in
from levbench.io.reads import Unlabelled, packed_lines
from levbench.io.tables import Table
from levbench.reads.strands import canonical

SAMPLE_BASES = 200_000_000  # of a binned file: what prepares in well under 2 GB
MIN_ASSIGNED = 0.5  # of the reads: with fewer, they are probably of another pool

Found = tuple[list[Cluster], Counter[str]]  # the clusters, and the reads left out by reason
Trimmed = tuple[list[Cluster], Counter[str], bool]  # and whether the reads were raw


class NoReferences(Unlabelled):
    """Unlabelled reads were given as a data set, which could also take them as unclustered."""

    def __str__(self) -> str:
        return f"{super().__str__()}, or add --unclustered if the sequences have no clusters"


def read_clusters(files: list[Input], references: Input | None) -> Trimmed:
    """The clusters that files of any layout give, or that their reads form around references."""
    for file in files:
        layout = layout_of(file)
        table = table_in(file, layout)
        has_labels = table is not None and "cluster" in table.columns
        if not (has_labels or layout in (Layout.BINNED, Layout.CNR)):
            continue
        if len(files) > 1:
            raise UserError(f"{file} has clusters of its own: give it alone")
        if layout is Layout.CNR:
            return _cnr_clusters(file, references)
        if references:
            raise UserError(f"{file}: this file names its own clusters: leave out --references")
        clusters, set_aside = _labelled_clusters(table) if table else sample_binned(file)
        trimmed = trim_labelled(clusters) if table else trim_to_references(clusters)
        return trimmed or clusters, set_aside, bool(trimmed)
    if references is None:
        raise NoReferences(files[0].name, reads_in(files))
    return _assigned(files, references)


def _cnr_clusters(file: Input, references: Input | None) -> Trimmed:
    if references is None:
        raise NoReferences(file.name, reads_in([file]))
    design = read_design(references).sequences
    median_length(design.lengths, references.name)
    clusters, was_raw = read_cnr(file, design.tolist(), references)
    return clusters, Counter(), was_raw


def _labelled_clusters(table: Table) -> Found:
    columns = Columns(table)
    labelled = columns.labelled_by("cluster")
    groups = defaultdict(list)
    for row, label in labelled:
        groups[label].append(columns.sequences[row])
    unlabelled = len(columns.sequences) - len(labelled)
    if unlabelled and not groups:
        raise UserError(f"{table.file}: no read has a cluster: fill in its 'cluster' column")
    return [("", reads) for reads in groups.values()], +Counter({NO_CLUSTER: unlabelled})


def _assigned(files: list[Input], references: Input) -> Trimmed:
    design = read_design(references).sequences
    design_median = median_length(design.lengths, references.name)
    reads = reads_in(files, qualities=False).sequences
    median = median_length(reads.lengths, files[0].name)
    raw = assign_raw(reads, design)
    clusters, set_aside = raw or assign_whole(reads, design)
    if (matched := len(reads) - set_aside[NO_REFERENCE]) < MIN_ASSIGNED * len(reads):
        raise UserError(
            f"{files[0]}: only {matched:,} of {len(reads):,} reads (median {median:.0f} nt) match "
            f"a reference in {references} (median {design_median:.0f} nt): likely causes are "
            "another pool's references, or reads that are mostly off target"
        )
    return clusters, set_aside, bool(raw)


def sample_binned(file: Input, clusters: int | None = None, seed: int = 0) -> Found:
    """Stream a binned file, keeping `clusters` clusters, or else as many as fit `SAMPLE_BASES`.

    The lowest hashes of the references are kept, so the file's order does not matter.
    """
    kept: dict[int, list[Cluster]] = {}  # by hash: a reference may be listed twice
    highest: list[int] = []  # a heap of the negated hashes
    too_high, bases, total = 1 << 256, 0, 0
    for reference, lines in read_binned(file):
        total += len(lines)
        key = int.from_bytes(sha256(f"{seed} {canonical(reference)}".encode()).digest())
        if not lines or key >= too_high:
            continue
        if key not in kept:
            heappush(highest, -key)
        reads = packed_lines(file, lines).tolist()
        kept.setdefault(key, []).append((reference, reads))
        bases += sum(map(len, reads))
        while len(kept) > clusters if clusters else bases > SAMPLE_BASES:
            too_high = -heappop(highest)
            bases -= sum(len(read) for _, reads in kept.pop(too_high) for read in reads)
    sample = [cluster for same in kept.values() for cluster in same]
    return sample, Counter({NOT_SAMPLED: total - sum(len(reads) for _, reads in sample)})
