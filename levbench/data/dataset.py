"""What prepared data looks like, whatever it was read from."""

from dataclasses import dataclass

import numpy as np

from levbench.sequences import Sequences, offsets_of


@dataclass(frozen=True)
class Clusters:
    """Cluster i is `sequences[offsets[i]:offsets[i + 1]]`, and none is empty.

    Where references are known, each cluster's first member is its reference.
    """

    sequences: Sequences
    offsets: np.ndarray
    has_references: bool

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[str]:
        return self.sequences[self.offsets[:-1][index] : self.offsets[1:][index]].tolist()

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def labels(self) -> np.ndarray:
        """The cluster of each sequence."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, chosen: np.ndarray) -> "Clusters":
        """The clusters with these indices, in that order."""
        sizes = self.sizes[chosen]
        offsets = offsets_of(sizes)
        members = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        return Clusters(self.sequences[members], offsets, self.has_references)


@dataclass(frozen=True)
class Pairs:
    """Indices into one split's sequences, and the exact distance between each two.

    Homologous and unrelated pairs alternate, so every prefix of even length is half of each.
    """

    left: np.ndarray
    right: np.ndarray
    distance: np.ndarray
    homologous: np.ndarray

    def __len__(self) -> int:
        return len(self.distance)

    def head(self, count: int | None) -> "Pairs":
        return Pairs(*(column[:count] for column in vars(self).values()))


@dataclass(frozen=True)
class Dataset:
    """Clusters split three ways, with the pairs that every method is scored on."""

    name: str  # never a path: it goes into records
    simulated: bool
    origin: str  # one sentence for reports: where the reads come from, with credit
    width: int  # a network's input width
    set_aside: dict[str, int]  # reads left out, by reason
    digest: str  # of the clusters, pairs and width alone
    train: Clusters
    validation: Clusters
    test: Clusters
    validation_pairs: Pairs
    test_pairs: Pairs
