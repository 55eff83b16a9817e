"""Plain k-mer counts."""

from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Gt, Le

from levbench import Method, Sequences, Training
from levbench.model import embed_pairs

_LONGEST_KMER = 7  # a vector has 4**k entries, which is 33 kB a read here


class Kmers(Method):
    """Counts of each k-mer, with one least-squares factor from their distance to edits.

    These are the k-mer rows of NeuroSEED's tables. The ends are not padded, and a k-mer that
    holds an N is left out. The factor is fitted on the validation pairs, or on the random ones
    among them if the data is unclustered.

    Parameters:
        k: The length of a k-mer.
        geometry: How two vectors of counts are compared.
    """

    name = "kmers"
    metric = "cosine"
    citation = "Corso et al. 2021"

    k: Annotated[int, Gt(0), Le(_LONGEST_KMER)] = 4
    geometry: Literal["cosine", "sqeuclidean", "l2", "l1"] = "cosine"

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.__dict__["metric"] = self.geometry  # so that indexes search by the chosen distance

    def fit(self, training: Training) -> None:
        """Find the factor with the least squared error."""
        pairs = training.validation_pairs
        distance = self.distance(*embed_pairs(self, training.validation, pairs)).astype(float)
        used = ~pairs.homologous if training.pairing == "unclustered" else slice(None)
        distance, edits = distance[used], pairs.distance[used]
        self.scale = float(distance @ edits / (distance @ distance)) if distance.any() else 1.0

    def embed(self, sequences: Sequences) -> np.ndarray:
        """One count for each of the 4**k possible k-mers."""
        from .kernels.kmers import kmer_counts

        return kmer_counts(sequences.codes, sequences.offsets, self.k)

    def estimate(self, distance: np.ndarray) -> np.ndarray:
        """The distance times the fitted factor."""
        return self.scale * distance
