"""Turning all clusters to one strand, so that the same primer comes first in each."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.spans import Spans, fetch

_K = 11
_SURVEYED_CENTRES = 5000
_COMMON_SHARE, _FEWEST_SIGHTINGS = 0.02, 5  # of those, that a primer's k-mer is in
_ONE_STRANDED_SHARE = 0.05  # of the reads, that may lie against their cluster's majority


def strands_to_turn(centres: Spans, sizes: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """Which clusters to turn, given how many of each one's reads are `turned` as it stands.

    If all reads are of one strand, that is kept. Where no primer shows it, the majority decides.
    """
    by_majority = 2 * turned > sizes
    if np.minimum(turned, sizes - turned).sum() <= _ONE_STRANDED_SHARE * (sizes - 1).sum():
        return by_majority
    return by_majority ^ _against_primers(centres.turn(by_majority))


@compiled()
def _kmers(codes: np.ndarray) -> np.ndarray:
    """Each k-mer as `2 * number + strand`, where the number is the same on both strands."""
    kmers, forward, reverse = np.empty(max(len(codes) - _K + 1, 0), np.int32), 0, 0
    for i in range(len(codes)):
        forward = (forward << 2 | codes[i] & 3) & 4**_K - 1
        reverse = reverse >> 2 | (3 - (codes[i] & 3)) << 2 * (_K - 1)
        if i >= _K - 1:
            kmers[i - _K + 1] = 2 * min(forward, reverse) + (reverse < forward)
    return kmers


@compiled()
def _against_primers(centres: Spans) -> np.ndarray:
    """Marks each centre whose common k-mers mostly lie against those of the centres before it."""
    surveyed = min(len(centres.starts), _SURVEYED_CENTRES)
    sightings = np.zeros(4**_K, np.uint8)
    for number in range(surveyed):
        for kmer in _kmers(fetch(centres, number)):
            sightings[kmer >> 1] += sightings[kmer >> 1] < 255
    common = max(_COMMON_SHARE * surveyed, _FEWEST_SIGHTINGS)
    leaning, against = np.zeros(4**_K, np.int32), np.zeros(len(centres.starts), np.bool_)
    for number in range(len(against)):
        kmers = _kmers(fetch(centres, number))
        agreement = 0
        for kmer in kmers:
            if sightings[kmer >> 1] >= common:
                agreement += np.sign(leaning[kmer >> 1]) * (1 - 2 * (kmer & 1))
        against[number] = agreement < 0
        for kmer in kmers:
            if sightings[kmer >> 1] >= common:
                leaning[kmer >> 1] += 1 - 2 * (kmer & 1 ^ against[number])
    return against
