"""Clusters from a file or a folder on this machine."""

from collections import Counter
from hashlib import sha256
from heapq import heappop, heappush
from pathlib import Path

from levbench.data.clean import Cluster, median_length
from levbench.data.layouts import layout_of, read_binned, read_cnr, read_table, spelled
from levbench.data.reasons import NO_REFERENCE, NOT_SAMPLED
from levbench.errors import UserError
from levbench.io.reads import read_reads
from levbench.reads.strands import canonical

SAMPLE_BASES = 200_000_000  # of a binned file: what prepares in well under 2 GB
MIN_ASSIGNED = 0.5


def read_clusters(path: Path, references: Path | None) -> tuple[list[Cluster], Counter[str]]:
    """The clusters of a file in any layout, and the reads left out by reason."""
    layout = layout_of(path)
    if layout in ("binned", "table"):
        if references:
            raise UserError(f"{path}: this file names its own clusters: leave out --references")
        return sample_binned(path) if layout == "binned" else (read_table(path), Counter())
    if references is None:
        if layout == "reads":
            read_reads(path)  # a fault in the file is the better thing to report
        raise UserError(
            f"{path}: these reads come without references: add --references FILE, "
            "or give a table with 'sequence' and 'cluster' columns, which "
            "`levbench cluster --sequences` makes"
        )
    targets = read_reads(references)[1]
    if not targets.lengths.all():
        raise UserError(
            f"{references}: record {targets.lengths.argmin() + 1} has no sequence: remove it"
        )
    median_length(targets.lengths, str(references))
    if layout == "cnr":
        return read_cnr(path, targets.tolist(), references), Counter()

    from levbench.reads.assign import assign  # numba is slow to import

    reads = read_reads(path)[1]
    median = median_length(reads.lengths, str(path))
    clusters, set_aside = assign(reads, targets)
    if (matched := len(reads) - set_aside[NO_REFERENCE]) < MIN_ASSIGNED * len(reads):
        raise UserError(
            f"{path}: only {matched:,} of {len(reads):,} reads (median {median:.0f} nt) match a "
            f"reference in {references} (median {median_length(targets.lengths, ''):.0f} nt): "
            "likely causes are untrimmed adapters, unmerged pairs or another pool's references; "
            "trim and merge the reads first"
        )
    return clusters, set_aside


def sample_binned(
    path: Path, clusters: int | None = None, seed: int = 0
) -> tuple[list[Cluster], Counter[str]]:
    """Stream a binned file, keeping `clusters` clusters, or else as many as fit `SAMPLE_BASES`.

    The lowest hashes of the references are kept, so the file's order does not matter.
    """
    kept: dict[int, list[Cluster]] = {}  # by hash: a reference may be listed twice
    highest: list[int] = []  # a heap of the negated hashes
    bar, bases, total = 1 << 256, 0, 0
    for reference, found in read_binned(path):
        total += len(found)
        key = int.from_bytes(sha256(f"{seed} {canonical(reference)}".encode()).digest())
        if not found or key >= bar:
            continue
        if key not in kept:
            heappush(highest, -key)
        reads = spelled(path, found)
        kept.setdefault(key, []).append((reference, reads))
        bases += sum(map(len, reads))
        while len(kept) > clusters if clusters else bases > SAMPLE_BASES:
            bar = -heappop(highest)
            bases -= sum(len(read) for _, reads in kept.pop(bar) for read in reads)
    sample = [cluster for same in kept.values() for cluster in same]
    return sample, Counter({NOT_SAMPLED: total - sum(len(reads) for _, reads in sample)})
