"""Each cluster's most likely oligo. docs/consensus.md describes the method."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral

import numpy as np

from levbench.errors import UserError
from levbench.reads.alignment import new_waves
from levbench.reads.drafting import drafted
from levbench.reads.error_model import ErrorModel
from levbench.reads.pileup import Witnesses
from levbench.reads.polishing import REACH, polished
from levbench.reads.spans import Spans
from levbench.sequences import NotDna, Sequences, offsets_of

_STUDIED_BASES = 1_500_000  # of reads, from which the errors and the lengths are learned
_BASES_AT_ONCE = 5_000_000  # of reads, between two reports of progress
import os
_MOST_ROUNDS = int(os.environ.get('ROUNDS', 5))
_GIVEN_LENGTH_ODDS = 20.0  # their log: only reads that are clearly of another length overrule it
_LENGTH_STEPS = 30
P=dict(bar=5,gamma=0,band=2,regret=1,near=8,T=1,lbar=2.5,em=0,sharp=1,a=.8,b=0,c=0,odds=20,bases=1.5e6)
kn=lambda b:np.array([P[b],P['gamma'],P['band'],P['regret'],P['near'],P['a'],P['b'],P['c']],float)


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
        UserError: The clusters are not lists of DNA strings, or the length is not a positive integer.
    """
    is_whole = isinstance(length, Integral) and not isinstance(length, bool)
    if length is not None and not (is_whole and length > 0):
        raise UserError(f"length must be a positive whole number or None, not {length!r}")
    reads, sizes = _packed(clusters)
    has_bases = reads.lengths > 0
    filled, labels = np.unique(np.repeat(np.arange(len(sizes)), sizes)[has_bases], return_inverse=True)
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
    longest = 2 * int(max(centres.lengths.max(), reads.lengths.max(initial=0))) + REACH
    bases = witnesses.counts * centres.lengths
    studied = _sample(centres, witnesses.counts)
    model, prior = _learned(centres.take(studied), witnesses.take(studied), length, longest)

    def polish_part(part: slice) -> Sequences:
        own = centres.take(part), witnesses.take(part)
        return Sequences(*polished(*own, model, prior, _MOST_ROUNDS, new_waves(longest),kn('bar'))[:2])

    count = min(max(threads, bases.sum() // _BASES_AT_ONCE + 1), centres.size)
    bounds, parts = np.linspace(0, centres.size, count + 1).astype(int).tolist(), []
    with ThreadPoolExecutor(threads) as pool:
        for part in pool.map(polish_part, map(slice, bounds, bounds[1:])):
            parts.append(part)
            progress(len(parts) / count)
    return Sequences.concatenate(parts)


def _sample(centres: Spans, counts: np.ndarray) -> np.ndarray:
    """Some of the clusters that have several reads, chosen by their bases and not their order."""
    several = np.flatnonzero(counts > 1)
    several = several[np.argsort(centres.take(several).fingerprints()[0])]
    bases_before = offsets_of(counts[several] * centres.lengths[several])[:-1]
    return several[bases_before < P['bases']]


def _learned(drafts, witnesses, length, longest):
    waves = new_waves(longest)
    model = ErrorModel.fit(drafts, witnesses, waves)
    size = longest + 2 * REACH + 1
    if length is None:
        prior = np.log(1 + np.bincount(drafts.lengths + REACH, minlength=size))
    else:
        prior = 1.0*P['odds'] * (np.arange(size) == length + REACH)
    codes, offsets, profiles = polished(drafts, witnesses, model, prior, 1, waves,kn('lbar'))
    if not os.environ.get("NOEM"): model = ErrorModel.fit(Spans.of(Sequences(codes, offsets)), witnesses, waves)
    for _ in range(P['em']):
        codes, offsets, profiles = polished(drafts, witnesses, model, prior, 1, waves,kn('lbar'))
        model = ErrorModel.fit(Spans.of(Sequences(codes, offsets)), witnesses, waves)
    if length is None:
        lengths = drafts.lengths[:, None] + np.arange(2 * REACH + 1)
        likelihoods = np.exp(P['T']*(profiles - profiles.max(1, keepdims=True, initial=0)))
        counts = np.exp(prior)
        for _ in range(_LENGTH_STEPS):
            shares = likelihoods * counts[lengths]
            shares /= shares.sum(1, keepdims=True)
            counts = 1 + np.bincount(lengths.ravel(), shares.ravel(), size)
        prior = np.log(counts)*P['sharp']
    return model, prior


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
                raise UserError(f"got {type(read).__name__} for a read of cluster {number}: {advice}")
        reads += own
        sizes.append(len(own))
    try:
        return Sequences.of(reads), sizes
    except NotDna as error:
        number = int(np.searchsorted(offsets_of(sizes), error.index, "right"))
        raise UserError(
            f"a read of cluster {number} holds {error.letter!r}: use only A, C, G, T and N"
        ) from None
