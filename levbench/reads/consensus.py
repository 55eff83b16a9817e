"""Each cluster's most likely oligo. docs/consensus.md describes the method."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, starmap
from numbers import Integral

import numpy as np

from levbench.errors import UserError
from levbench.reads.alignment import new_waves
from levbench.reads.drafting import drafted
from levbench.reads.error_model import ErrorModel
from levbench.reads.lengths import Lengths
from levbench.reads.pileup import Witnesses, ragged_ends
from levbench.reads.polishing import polished
from levbench.reads.spans import Spans
from levbench.sequences import NotDna, Sequences, offsets_of

_STUDIED_BASES = 1_500_000  # of reads, from which the errors and the lengths are learned
_BASES_AT_ONCE = 5_000_000  # of reads, between two reports of progress
_MOST_ROUNDS = 5


def consensus(clusters: Iterable[Iterable[str]], length: int | None = None) -> list[str]:
    """The most likely oligo behind each cluster of reads.

        levbench.consensus([["ACGTTGCA", "ACGTGCA", "acgttgca"], []])   # ["ACGTTGCA", ""]

    The sequencer's errors and the oligos' lengths are learned from all the clusters together, so
    pass a whole pool in one call.

    Args:
        clusters: A list of trimmed reads for each oligo. They may lie on either strand.
        length: The designed length, if all oligos have the same. A cluster whose reads clearly
            show another length keeps that.

    Returns:
        An upper-case string for each cluster, on the strand of most of its reads. It is empty for
        a cluster with no reads.

    Raises:
        UserError: The clusters are not lists of DNA strings, or the length is not 1 or more.
    """
    is_whole = isinstance(length, Integral) and not isinstance(length, bool)
    if length is not None and not (is_whole and length > 0):
        raise UserError(f"length must be a positive whole number or None, not {length!r}")
    reads, sizes = _packed(clusters)
    has_bases = reads.lengths > 0
    filled, labels = np.unique(
        np.repeat(np.arange(len(sizes)), sizes)[has_bases], return_inverse=True
    )
    oligos = [""] * len(sizes)
    if len(filled):
        drafts = drafted(Spans.of(reads).take(has_bases), labels)
        found = polish(drafts.reads, drafts.labels, drafts.centres, length=length)
        for cluster, oligo in zip(filled, found, strict=True):
            oligos[cluster] = oligo
    return oligos


def polish(
    reads: Spans,
    labels: np.ndarray,
    centres: Spans,
    *,
    length: int | None = None,
    threads: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> Sequences:
    """The most likely oligo of each cluster. Neither the reads' order nor threads change it.

    Args:
        reads: Trimmed, and on the strand of their cluster's centre. Those marked as turned were
            sequenced from the other strand.
        labels: Each read's cluster, from 0.
        centres: A draft of each cluster's oligo, such as a majority vote.
        length: The designed length. Without it, the pool's lengths are learned.
        threads: How many threads share the clusters.
        progress: Is told the share of the work that is done.
    """
    progress(0)
    if not centres.size:
        return centres.sequences()
    witnesses = Witnesses.among(reads, labels, centres.size)
    longest = 2 * int(max(centres.lengths.max(), reads.lengths.max(initial=0)))
    studied = _sample(centres, witnesses.counts)
    model, prior = _learned(centres.take(studied), witnesses.take(studied), length, longest)

    def polish_part(part: slice) -> Sequences:
        drafts, own, waves = centres.take(part), witnesses.take(part), new_waves(longest)
        codes, offsets, _ = polished(drafts, own, model, prior, _MOST_ROUNDS, waves)
        return Sequences(codes, offsets)

    bases = int(witnesses.counts @ centres.lengths)
    count = min(max(threads, bases // _BASES_AT_ONCE + 1), centres.size)
    bounds, parts = np.linspace(0, centres.size, count + 1).astype(int).tolist(), []
    with ThreadPoolExecutor(threads) as pool:
        for part in pool.map(polish_part, starmap(slice, pairwise(bounds))):
            parts.append(part)
            progress(len(parts) / count)
    return Sequences.concatenate(parts)


def _sample(centres: Spans, counts: np.ndarray) -> np.ndarray:
    """Some of the clusters that have several reads, chosen by their bases and not their order.

    Those of two reads come last, since they cannot show which of the two is wrong.
    """
    several = np.flatnonzero(counts > 1)
    hashes, _ = centres.take(several).fingerprints()
    several = several[np.lexsort((hashes, counts[several] == 2))]
    bases_before = offsets_of(counts[several] * centres.lengths[several])[:-1]
    return several[bases_before < _STUDIED_BASES]


def _learned(
    drafts: Spans, witnesses: Witnesses, length: int | None, longest: int
) -> tuple[ErrorModel, np.ndarray]:
    """The error model, and the log of the odds of each length up to `longest`.

    A majority vote hides the errors that most reads share, so the model is fitted again once the
    drafts have been polished. Ragged ends are cut first, or it would learn to expect them.
    """
    waves = new_waves(longest)
    drafts = drafts.cut(*ragged_ends(drafts, witnesses, waves))
    lengths = Lengths.of(drafts.lengths, longest, length)
    model = ErrorModel.fit(drafts, witnesses, waves)
    codes, offsets, gains = polished(drafts, witnesses, model, lengths.prior(model.trust), 1, waves)
    model = ErrorModel.fit(Spans.of(Sequences(codes, offsets)), witnesses, waves)
    return model, lengths.refitted(drafts.lengths, gains, model.trust).prior(model.trust)


def _packed(clusters: Iterable[Iterable[str]]) -> tuple[Sequences, list[int]]:
    """All the reads, and how many each cluster has."""
    advice = "pass a list of clusters, each a list of reads, such as [['ACGT', 'ACT'], ['GGA']]"
    if isinstance(clusters, str | bytes | Mapping) or not isinstance(clusters, Iterable):
        raise UserError(f"got {type(clusters).__name__} for the clusters: {advice}")
    reads: list[str] = []
    sizes = []
    for number, cluster in enumerate(clusters, 1):
        if isinstance(cluster, str | bytes | Mapping) or not isinstance(cluster, Iterable):
            raise UserError(f"got {type(cluster).__name__} for cluster {number}: {advice}")
        own = list(cluster)
        for read in own:
            if not isinstance(read, str):
                raise UserError(
                    f"got {type(read).__name__} for a read of cluster {number}: {advice}"
                )
        reads += own
        sizes.append(len(own))
    try:
        return Sequences.of(reads), sizes
    except NotDna as error:
        number = int(np.searchsorted(offsets_of(sizes), error.index, "right"))
        raise UserError(
            f"a read of cluster {number} holds {error.letter!r}: use only A, C, G, T and N"
        ) from None
