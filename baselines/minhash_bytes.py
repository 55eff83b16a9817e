"""The control for small embeddings: what 32 bytes can do with no training."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Gt, Le

from levbench import Method, Sequences, Training
from levbench.all_pairs import all_pairs
from levbench.metrics import paired
from levbench.scoring import compare_pairs

from .parameters import Auto

_HASHES = 31  # the length takes the last of 32 bytes
_LONGEST_KMER = 20  # at three bits a letter, it fits a 64-bit integer with room to shift
_KMER_LENGTHS = (3, 4, 5, 6, 7, 8, 10, 12, 16, 20)
# Multiples of a power of two give exact sums in float32, so that equal distances stay equal.
_LENGTH_WEIGHTS = (0.0, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0)
_TUNING_PAIRS = 6000  # every setting is calibrated on these again, so a sample keeps the fit short


class MinHashBytes(Method):
    """A control in 32 bytes, with no training: 31 one-byte MinHashes of k-mers, and the length.

    The distance is the number of unequal hashes, plus a weight times the difference in length.
    The length is kept modulo 256, so at any read length a difference of up to 128 bases is exact.

    Parameters:
        k: The length of a k-mer, or `auto` to choose it on validation pairs.
        length_weight: How many unequal hashes one base of difference in length counts as, or
            `auto` to choose it on validation pairs.
    """

    name = "minhash-bytes"
    metric = "hamming"
    refines_metric = True
    citation = "b-bit MinHash: Li and König 2010"

    k: Annotated[int, Gt(0), Le(_LONGEST_KMER)] | Auto = "auto"
    length_weight: Annotated[float, Ge(0)] | Auto = "auto"

    def fit(self, training: Training) -> None:
        """Draw the hash functions, and keep the settings with the least validation `rel_all`."""
        rng = np.random.default_rng(training.seed)
        self.multipliers = rng.integers(2**32, size=_HASHES, dtype=np.uint32) | 1
        pairs = training.validation_pairs.head(_TUNING_PAIRS)
        graded = training.validation_graded.head(_TUNING_PAIRS // 2)
        kmer_lengths = _KMER_LENGTHS if self.k == "auto" else [self.k]
        weights = _LENGTH_WEIGHTS if self.length_weight == "auto" else [self.length_weight]

        errors = {}
        for k in kmer_lengths:
            self.k_in_use, self.weight_in_use = k, 0.0
            hashes_alone = compare_pairs(self, training.validation, pairs, graded)
            gap = _length_gap(hashes_alone.u[:, _HASHES], hashes_alone.v[:, _HASHES])
            for weight in weights:
                compared = hashes_alone._replace(distance=hashes_alone.distance + weight * gap)
                errors[k, weight] = compared.rel_all(compared.calibrated())
        self.k_in_use, self.weight_in_use = min(errors, key=errors.__getitem__)

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The lowest byte of each least hash, and then that of the length."""
        from .kernels.grams import least_hashes

        hashes = least_hashes(sequences.codes, sequences.offsets, self.k_in_use, self.multipliers)
        return np.column_stack([hashes.astype(np.uint8), sequences.lengths.astype(np.uint8)])

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The number of unequal hashes, plus the weighted difference in length."""
        unequal = paired("hamming", u[:, :_HASHES], v[:, :_HASHES])
        return unequal + self._length_term(u[:, _HASHES], v[:, _HASHES])

    def distance_all(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The same for all pairs, through the Hamming kernel."""
        matrix = all_pairs("hamming", u[:, :_HASHES], v[:, :_HASHES])
        # Reads have few different lengths, and the rows of one length all gain the same terms.
        lengths, length_of_row = np.unique(u[:, _HASHES], return_inverse=True)
        terms = self._length_term(lengths[:, None], v[:, _HASHES])
        matrix += terms[length_of_row]
        return matrix

    def choices(self) -> dict[str, Any]:
        """The settings that were left at `auto`."""
        in_use = {"k": self.k_in_use, "length_weight": self.weight_in_use}
        return {name: value for name, value in in_use.items() if getattr(self, name) == "auto"}

    def _length_term(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.float32(self.weight_in_use) * _length_gap(a, b)


def _length_gap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The difference between lengths modulo 256. Bytes wrap, so this is the shorter way round."""
    return np.minimum(a - b, b - a)
