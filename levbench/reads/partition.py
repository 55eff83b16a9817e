"""Clusters as they stand between the steps of clustering."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from levbench.reads.spans import Spans
from levbench.sequences import Sequences, offsets_of


class Members(NamedTuple):
    """The reads of some clusters, in a form that compiled loops take.

    Attributes:
        reads: One cluster's after another's, each on the strand of its cluster's centre.
        copies: How often each was read.
        offsets: The i-th of the clusters has those from `offsets[i]` up to `offsets[i + 1]`.
        numbers: Each one's number in the partition.
    """

    reads: Spans
    copies: np.ndarray
    offsets: np.ndarray
    numbers: np.ndarray


@dataclass
class Partition:
    """Distinct reads in clusters, each of which has a centre: the best guess so far at its oligo.

    Attributes:
        reads: Each on the strand of its cluster's centre.
        copies: How often each was read.
        labels: Each one's cluster.
        centres: One for each cluster.
    """

    reads: Spans
    copies: np.ndarray
    labels: np.ndarray
    centres: Spans

    @property
    def sizes(self) -> np.ndarray:
        """The reads in each cluster, counting copies."""
        return np.bincount(self.labels, self.copies, self.centres.size).astype(np.int64)

    def members(self, clusters: np.ndarray) -> Members:
        """The reads of these clusters, which are in ascending order."""
        is_chosen = np.zeros(self.centres.size, bool)
        is_chosen[clusters] = True
        numbers = np.flatnonzero(is_chosen[self.labels])
        labels = self.labels[numbers]
        offsets = offsets_of(np.bincount(labels, minlength=len(is_chosen))[clusters])
        # Sorting labels with the numbers packed below them is far quicker than a stable argsort.
        numbers = np.sort(labels.astype(np.int64) << 32 | numbers).astype(np.int32)
        return Members(self.reads.take(numbers), self.copies[numbers], offsets, numbers)

    def set_centres(self, clusters: np.ndarray, centres: Sequences) -> None:
        """Replace these clusters' centres. Numbers that follow on from the last add clusters."""
        if not len(clusters):
            return
        order = np.arange(max(self.centres.size, clusters.max(initial=-1) + 1))
        order[clusters] = self.centres.size + np.arange(len(clusters))
        old_and_new = Sequences.concatenate([self.centres.sequences(), centres])
        self.centres = Spans.of(old_and_new).take(order)

    def drop_empty(self) -> None:
        """Renumber the clusters that have reads."""
        self.merge(np.arange(self.centres.size), np.zeros(self.centres.size, bool))

    def merge(self, into: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """Move each cluster's reads `into` another or itself, and renumber the clusters.

        Returns:
            The new number of each former cluster that had reads.
        """
        while (into[into] != into).any():
            into, turn = into[into], turn ^ turn[into]
        remains = np.zeros(len(into), bool)
        remains[into[self.labels]] = True
        number = (np.cumsum(remains) - 1).astype(np.int32)
        self.reads = self.reads.turn(turn[self.labels])
        self.labels, self.centres = number[into][self.labels], self.centres.take(remains)
        return number[into]
