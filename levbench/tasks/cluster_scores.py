"""How good some clusters are: how whole, how many oligos they lose, and how many they spell."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np

from levbench.data.pools import NO_OLIGO
from levbench.sequences import Sequences, reverse_complement

GAMMAS = 0.6, 0.9, 1.0  # the shares of a cluster's reads that each accuracy asks for

ConsensusOf = Callable[[list[int]], list[str]]  # gives the consensus of each of some clusters


def scores(labels: np.ndarray, truth: np.ndarray, scored: int) -> dict[str, float]:
    """The figures of the true clusters that are numbered below `scored` and have any reads.

    A_γ is the share of them with γ of their reads in an output cluster of no others. One is lost
    if it leads no output cluster. Reads of `NO_OLIGO` count neither way.

    Args:
        labels: Each read's output cluster, as a number from 0 up.
        truth: Each read's true cluster.
        scored: How many of the true clusters are scored.
    """
    labels, truth = labels[truth != NO_OLIGO], truth[truth != NO_OLIGO]
    (output, true), shared_reads = np.unique([labels, truth], axis=1, return_counts=True)
    is_pure = shared_reads == np.bincount(labels)[output]
    sizes = np.bincount(truth)
    largest_pure = np.zeros(len(sizes))
    np.maximum.at(largest_pure, true[is_pure], shared_reads[is_pure])
    judged = np.flatnonzero(sizes[:scored])
    share_recovered = largest_pure[judged] / sizes[judged]
    accuracy = {f"a_{gamma:g}": float(np.mean(share_recovered >= gamma)) for gamma in GAMMAS}
    return accuracy | {
        "lost": 1 - len(main_clusters(labels, truth, scored)) / len(judged),
        "clusters_per_true": len(np.unique(output[true < scored])) / len(judged),
    }


def main_clusters(labels: np.ndarray, truth: np.ndarray, scored: int) -> dict[int, int]:
    """For each scored oligo that leads any output cluster, the one with the most of its reads.

    An oligo leads a cluster if no other has more reads in it. A tie goes to the later oligo, so
    that it never favours the scored ones.
    """
    pairs, shared_reads = np.unique(
        np.array([labels, truth])[:, truth != NO_OLIGO], axis=1, return_counts=True
    )
    fewest_first = pairs.T[shared_reads.argsort(kind="stable")].tolist()
    leader_of = dict(fewest_first)  # the last entry for each cluster stands
    return {
        oligo: cluster
        for cluster, oligo in fewest_first
        if oligo < scored and leader_of[cluster] == oligo
    }


def share_recovered(
    labels: np.ndarray, truth: np.ndarray, scored: int, oligos: Sequences, consensus_of: ConsensusOf
) -> float:
    """The share of the scored oligos with reads that the consensus of their main cluster spells.

    It may be on either strand, and may lack any of the bases that all the oligos start or end with.
    """
    texts = oligos.tolist()
    start, end = _shared_start(texts), _shared_start([text[::-1] for text in texts])

    def spells(consensus: str, oligo: str) -> bool:
        return consensus in oligo and oligo[start : len(oligo) - end] in consensus

    main = main_clusters(labels, truth, scored)
    recovered = sum(
        spells(consensus, texts[number]) or spells(reverse_complement(consensus), texts[number])
        for number, consensus in zip(main, consensus_of(list(main.values())), strict=True)
    )
    return recovered / np.isin(np.arange(scored), truth).sum()


def _shared_start(texts: list[str]) -> int:
    """How many letters all the texts start with."""
    columns = zip(*texts, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
