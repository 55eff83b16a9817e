"""How reads differ from their references."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from levbench.data.clean import unpack
from levbench.data.dataset import Clusters

FAR_OFF = 5  # nt of difference in length: the mark of a long deletion


@dataclass(frozen=True)
class Profile:
    """Rates are per base of the reference, from one shortest alignment of each read."""

    distances: np.ndarray  # of each read
    far_off: float  # the share of reads whose length is `FAR_OFF` or more from the reference's
    substitution: float
    insertion: float
    deletion: float


def profile(parts: Sequence[Clusters]) -> Profile:
    """Where no reference is known, a cluster's most central read stands in for it."""
    distances = []
    edits: Counter[str] = Counter()
    bases = far_off = 0
    for part in parts:
        for reference, reads in unpack(part):
            if not reference:
                reference = _central(reads)
                reads.remove(reference)
            bases += len(reference) * len(reads)
            for read in reads:
                found = Levenshtein.editops(reference, read)
                distances.append(len(found))
                far_off += abs(len(read) - len(reference)) >= FAR_OFF
                for edit in found:
                    edits[edit.tag] += 1
    rates = (edits[kind] / max(bases, 1) for kind in ("replace", "insert", "delete"))
    return Profile(np.array(distances), far_off / max(len(distances), 1), *rates)


def _central(reads: list[str]) -> str:
    some = reads[:10]
    return min(some, key=lambda a: sum(Levenshtein.distance(a, b) for b in some))
