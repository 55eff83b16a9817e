"""How reads differ from their references."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from levbench.data.clean import unpack
from levbench.data.dataset import Clusters
from levbench.sequences import Sequences

FAR_OFF = 5  # nt of difference in length: the mark of a long deletion
_CENTRE_CANDIDATES = 10  # reads of a cluster, few enough to compare all pairs


@dataclass(frozen=True)
class Profile:
    """The errors in some reads, counted from one shortest alignment of each to its reference.

    Attributes:
        distances: The distance from each read to its reference.
        far_off: The share of reads whose length is `FAR_OFF` or more from the reference's.
        substitution: Substitutions per base of the reference.
        insertion: Insertions per base of the reference.
        deletion: Deleted bases per base of the reference.
    """

    distances: np.ndarray
    far_off: float
    substitution: float
    insertion: float
    deletion: float


def profile(parts: Sequence[Clusters]) -> Profile:
    """The errors in all these clusters. A cluster with no reference uses its most central read."""
    distances = []
    edits: Counter[str] = Counter()
    bases = far_off = 0
    for part in parts:
        for reference, reads in unpack(part):
            if not reference:
                reference = _most_central(reads)
                reads.remove(reference)
            bases += len(reference) * len(reads)
            for read in reads:
                alignment = Levenshtein.editops(reference, read)
                distances.append(len(alignment))
                far_off += abs(len(read) - len(reference)) >= FAR_OFF
                for edit in alignment:
                    edits[edit.tag] += 1
    rates = (edits[kind] / max(bases, 1) for kind in ("replace", "insert", "delete"))
    return Profile(np.array(distances), far_off / max(len(distances), 1), *rates)


def _most_central(reads: list[str]) -> str:
    candidates = reads[:_CENTRE_CANDIDATES]
    return min(candidates, key=lambda a: sum(Levenshtein.distance(a, b) for b in candidates))


def read_qualities(sequences: Sequences, qualities: np.ndarray) -> np.ndarray:
    """The Phred quality of each read that has bases, from the mean of their chances of error.

    Nanopore software does the same. A plain mean of the scores would hide a read's bad stretch.
    """
    chance_of_score = (10 ** (-np.arange(256) / 10)).astype(np.float32)
    has_bases = sequences.lengths > 0
    errors = np.add.reduceat(chance_of_score[qualities], sequences.offsets[:-1][has_bases])
    return -10 * np.log10(errors / sequences.lengths[has_bases])
