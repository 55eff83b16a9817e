"""The embedding that `levbench cluster` uses where it needs one and was given no model."""

from levbench import Method

from .binned_minhash import BinnedMinHash
from .gridsketch.method import GridSketch

_LONGEST_HASHED_KMER = 16


def untrained_method(k: int, length: int, index: str) -> Method:
    """gridsketch, unless the index can only look up hashes.

    Args:
        k: The length of k-mer that the pool's reads seldom share by chance.
        length: The usual length of a read.
        index: The name of the index that will hold the vectors.
    """
    if index == "inverted-lists":
        return BinnedMinHash(k=min(k, _LONGEST_HASHED_KMER), bins=64)
    method = GridSketch(refine=False)
    method.usual_length = length
    return method
