"""A cluster's reads, each aligned with a draft of its oligo."""

from typing import NamedTuple

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import (
    DELETION,
    INSERTION,
    KINDS,
    edits_between,
    facing_part,
    traced_edits,
)
from levbench.reads.noise import RELATED_SHARE
from levbench.reads.spans import Spans, fetch
from levbench.sequences import offsets_of

NOT_COVERED = -1

_MOST_READS = 40  # of a cluster: more change no consensus, even at 18% errors
_RAGGED_BASES, _RAGGED_SHARE = 6, 0.04


class Witnesses(NamedTuple):
    """The reads that decide each cluster's oligo.

    Attributes:
        reads: One cluster's after another's, each on the strand of its cluster's draft.
        starts: Where each cluster's reads start.
        counts: How many each cluster has.
    """

    reads: Spans
    starts: np.ndarray
    counts: np.ndarray

    @classmethod
    def among(cls, reads: Spans, labels: np.ndarray, clusters: int) -> Witnesses:
        """An even sample of each cluster, which does not depend on the order of the reads."""
        order, sizes = canonical_order(reads, labels), np.bincount(labels, minlength=clusters)
        counts = np.minimum(sizes, _MOST_READS)
        starts, first_reads = offsets_of(counts)[:-1], offsets_of(sizes)[:-1]
        for cluster in np.flatnonzero(sizes > counts):
            own = order[first_reads[cluster] :][: sizes[cluster]]
            own[:_MOST_READS] = own[np.arange(_MOST_READS) * len(own) // _MOST_READS]
        chosen = np.repeat(first_reads - starts, counts)
        chosen += np.arange(len(chosen))
        return cls(reads.take(order[chosen]), starts, counts)

    def take(self, clusters: np.ndarray | slice) -> Witnesses:
        """Those of some of the clusters."""
        return Witnesses(self.reads, self.starts[clusters], self.counts[clusters])


class Pileup(NamedTuple):
    """Where each read of a cluster agrees with the draft.

    Attributes:
        places: `places[r, i]` bases of read r come before position i of the draft, not counting
            any that are inserted there. The last column is for the end of the read, and a
            position that the read does not reach is `NOT_COVERED`.
        edits: Those of one read after another's, as `traced_edits` gives them.
        offsets: Read r has the edits from `offsets[r]` up to `offsets[r + 1]`.
    """

    places: np.ndarray
    edits: np.ndarray
    offsets: np.ndarray


def canonical_order(reads: Spans, labels: np.ndarray) -> np.ndarray:
    """An order of the reads by cluster, and within it by their bases and their strand alone."""
    keys, against_hash = reads.fingerprints()
    # One key holds the label, the top of the hash and the strand, and sorts far quicker than three.
    label_bits = int(labels.max(initial=1)).bit_length()
    keys >>= label_bits + 1
    keys <<= 1
    keys |= against_hash ^ reads.turned
    keys |= labels.astype(np.uint64) << 64 - label_bits
    return np.argsort(keys)


@compiled()
def leeway(length: int) -> float:
    """By how many bases the length of a whole read may differ from its oligo's."""
    return _RAGGED_BASES + _RAGGED_SHARE * length


@compiled()
def aligned(
    draft: np.ndarray, read: np.ndarray, waves: np.ndarray
) -> tuple[int, int, int, np.ndarray]:
    """Align a read that may be a fragment, or may run past the draft.

    Returns:
        Where the part of the draft that it covers starts and ends, where the read's own part
        starts, and the edits from the one to the other. A stray read covers nothing.
    """
    start, end, read_start, read_end = 0, len(draft), 0, len(read)
    if abs(len(draft) - len(read)) > leeway(len(draft)):
        if len(read) < len(draft):
            start, end = facing_part(draft, read, waves)
        else:
            read_start, read_end = facing_part(read, draft, waves)
    covered, own = draft[start:end], read[read_start:read_end]
    limit = int(RELATED_SHARE * len(covered))
    count = edits_between(covered, own, limit, waves)
    if count > limit:
        return 0, 0, 0, np.empty(0, np.int32)
    edits = traced_edits(covered, own, count, waves)
    for number in range(count):
        edits[number] += KINDS * start
    return start, end, read_start, edits


@compiled()
def reads_of(witnesses: Witnesses, cluster: int) -> Spans:
    """The witnesses of one cluster."""
    (codes, starts, lengths, turned), first = witnesses.reads, witnesses.starts[cluster]
    end = first + witnesses.counts[cluster]
    return Spans(codes, starts[first:end], lengths[first:end], turned[first:end])


@compiled()
def piled_up(draft: np.ndarray, reads: Spans, waves: np.ndarray) -> Pileup:
    """Align each read of a cluster with its draft."""
    count = len(reads.starts)
    places = np.full((count, len(draft) + 2), NOT_COVERED, np.int32)
    edits, offsets = np.empty(count * len(draft), np.int32), np.zeros(count + 1, np.int64)
    for r in range(count):
        position, end, place, own = aligned(draft, fetch(reads, r, False), waves)
        offsets[r + 1] = offsets[r] + len(own)
        if position == end:
            continue
        shift = place - position
        for number in range(len(own) + 1):
            edit = own[number] if number < len(own) else KINDS * end
            for i in range(position, edit // KINDS + 1):
                places[r, np.uint64(i)] = i + shift
            position = edit // KINDS + 1
            shift += (edit % KINDS >= INSERTION) - (edit % KINDS == DELETION)
            if number < len(own):
                edits[offsets[r] + number] = edit
        if end == len(draft):
            places[r, end + 1] = end + shift
    return Pileup(places, edits, offsets)


@compiled()
def ragged_ends(drafts: Spans, witnesses: Witnesses, waves: np.ndarray) -> np.ndarray:
    """Two rows: the bases at each draft's start that no majority has, and those at its end."""
    cuts = np.zeros((2, len(drafts.starts)), np.int32)
    for cluster in range(len(drafts.starts)):
        draft, reads = fetch(drafts, cluster, False), reads_of(witnesses, cluster)
        _, edits, offsets = piled_up(draft, reads, waves)
        against = np.zeros(len(draft) + 1, np.int32)
        for edit in edits[: offsets[-1]]:
            against[edit // KINDS] += edit % KINDS < INSERTION
        for end in 0, 1:
            for depth in range(min(_RAGGED_BASES, len(draft) // 2)):
                if 2 * against[len(draft) - 1 - depth if end else depth] < len(reads.starts):
                    break
                cuts[end, cluster] += 1
    return cuts
