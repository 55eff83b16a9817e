"""What prepared data looks like, whatever it was read from."""

from dataclasses import dataclass

import numpy as np

from levbench.protocol import Pairing
from levbench.sequences import Sequences, offsets_of

Cluster = tuple[str, list[str]]  # the reference, or "" where none is known, and the reads

MIN_CLUSTERS = 10  # two each for validation and test, so that both have unrelated pairs


@dataclass(frozen=True)
class Clusters:
    """Sequences in groups, each of which holds the reads of one oligo.

    `len(clusters)` is the number of clusters, and `clusters[i]` is a list of the members of one,
    as strings. No cluster is empty.

    Attributes:
        sequences: The members of all the clusters, one cluster after another.
        offsets: Cluster i is `sequences[offsets[i]:offsets[i + 1]]`.
        has_references: Whether the first member of each cluster is its reference, the oligo as
            it was designed. Otherwise all members are reads.
    """

    sequences: Sequences
    offsets: np.ndarray
    has_references: bool

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[str]:
        start, end = self.offsets[:-1][index], self.offsets[1:][index]
        return self.sequences[start:end].tolist()

    @property
    def sizes(self) -> np.ndarray:
        """The number of members of each cluster, counting its reference."""
        return np.diff(self.offsets)

    @property
    def labels(self) -> np.ndarray:
        """For each of `sequences`, the index of its cluster."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, chosen: np.ndarray) -> Clusters:
        """The clusters whose indices are in the array `chosen`, in that order."""
        sizes = self.sizes[chosen]
        offsets = offsets_of(sizes)
        shift = self.offsets[chosen] - offsets[:-1]  # from a cluster's new place to its old one
        members = np.arange(offsets[-1]) + np.repeat(shift, sizes)
        return Clusters(self.sequences[members], offsets, self.has_references)


@dataclass(frozen=True)
class Pairs:
    """Pairs of one split's sequences, with their exact distances, as four arrays of one length.

        first, second = dataset.test.sequences[pairs.left], dataset.test.sequences[pairs.right]

    Homologous and unrelated pairs alternate, so every prefix of even length is half of each.
    In unclustered or given data one kind may run out first, and the rest of the other follows.

    Attributes:
        left: The index of each pair's first sequence in the split's `sequences`.
        right: The index of its second sequence.
        distance: The Levenshtein distance between the two, which is at least 1.
        homologous: True if the two are in one cluster, and False if they are unrelated.
            `Dataset.pairing` says what it marks in data that has no clusters.
    """

    left: np.ndarray
    right: np.ndarray
    distance: np.ndarray
    homologous: np.ndarray

    def __len__(self) -> int:
        return len(self.distance)

    def head(self, count: int | None) -> Pairs:
        """The first `count` pairs, or all of them if `count` is None or there are fewer."""
        return Pairs(*(column[:count] for column in vars(self).values()))


@dataclass(frozen=True)
class GradedPairs:
    """Sequences of one split, each with a copy that has random edits, from one to very many.

        first, second = dataset.test.sequences[graded.source], graded.copies

    Attributes:
        source: The index of each pair's first sequence in the split's `sequences`.
        copies: The edited copy of each.
        distance: The Levenshtein distance between the two, which is at least 1.
    """

    source: np.ndarray
    copies: Sequences
    distance: np.ndarray

    def __len__(self) -> int:
        return len(self.distance)

    def head(self, count: int | None) -> GradedPairs:
        """The first `count` pairs, or all of them if `count` is None or there are fewer."""
        return GradedPairs(self.source[:count], self.copies[:count], self.distance[:count])


@dataclass(frozen=True)
class Dataset:
    """Clusters split three ways, with the pairs that every method is scored on.

    `load_dataset`, `make_dataset` and `make_unclustered` make one. No read is in more than one
    split. The shares below hold unless the data has splits of its own.

    Attributes:
        name: What records and reports call it. It is never a path, as records get published.
        simulated: Whether the reads come from a simulator.
        origin: One sentence for reports on where the reads come from, with credit.
        width: A network's input width in nt. No sequence is longer.
        set_aside: The number of reads that were left out, for each reason.
        digest: A hash of the clusters, pairs and width alone. Figures are comparable between
            data sets with the same digest.
        train: The 60% of the clusters that methods learn from.
        validation: The 20% on which methods are calibrated and settings are chosen.
        test: The 20% on which methods are scored.
        validation_pairs: Pairs of `validation.sequences`.
        test_pairs: Pairs of `test.sequences`.
        validation_graded: Graded pairs of `validation.sequences`.
        test_graded: Graded pairs of `test.sequences`.
        pairing: How `validation_pairs` and `test_pairs` came about. With "clusters" they are
            homologous or unrelated. With "unclustered", a cluster is a family or one sequence, and
            `homologous` marks nearest neighbours among random pairs. With "given" they are the
            user's own, and it marks the nearer half.
    """

    name: str
    simulated: bool
    origin: str
    width: int
    set_aside: dict[str, int]
    digest: str
    train: Clusters
    validation: Clusters
    test: Clusters
    validation_pairs: Pairs
    test_pairs: Pairs
    validation_graded: GradedPairs
    test_graded: GradedPairs
    pairing: Pairing = "clusters"
