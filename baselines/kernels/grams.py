"""Loops over each read's k-mers, which some sources call q-grams."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD, N

_LARGEST_COUNT = 255  # a count is one byte
_LARGEST_HASH = 2**32 - 1
_SIGNATURE_Q = 3  # there are 64 3-grams, one for each bit of a word
# Two multipliers of the SplitMix64 generator, which spread neighbouring numbers over all bits.
_FIRST_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9)


@compiled()
def qgram_counts(codes: np.ndarray, offsets: np.ndarray, q: int) -> np.ndarray:
    """The counts of each packed read's q-grams, with both its ends padded. N counts as A.

    A q-gram that overlaps the padding is a prefix or a suffix of fewer than q bases. A row holds
    the whole q-grams, then the prefixes, then the suffixes. A gram is read as a number in base 4.
    """
    whole_grams = 4**q
    first_prefix = whole_grams
    first_suffix = first_prefix + _grams_shorter_than(q)
    profiles = np.zeros((len(offsets) - 1, first_suffix + _grams_shorter_than(q)), np.uint8)
    for read, counts in enumerate(profiles):
        letters = codes[offsets[read] : offsets[read + 1]]
        gram = 0  # the last q bases
        for i in range(len(letters)):
            gram = (gram * 4 + (letters[i] & 0b11)) & (whole_grams - 1)
            seen = i + 1
            slot = gram if seen >= q else first_prefix + _grams_shorter_than(seen) + gram
            counts[slot] += counts[slot] < _LARGEST_COUNT
        for length in range(1, min(q, len(letters) + 1)):
            suffix = gram % 4**length
            counts[first_suffix + _grams_shorter_than(length) + suffix] = 1
    return profiles


@compiled(inline="always")
def _grams_shorter_than(length: int) -> int:
    """4 + 16 + ... + 4 ** (length - 1)."""
    return (4**length - 4) // 3


@compiled()
def block_signatures(codes: np.ndarray, block: int) -> np.ndarray:
    """For each block of each padded read, a word with one bit set for each 3-gram that it holds.

    A 3-gram belongs to the block where it starts. One that holds an N or padding is left out.
    """
    blocks = (codes.shape[1] + block - 1) // block
    signatures = np.zeros((len(codes), blocks), np.uint64)
    for read, letters in enumerate(codes):
        gram_starts = len(letters) - _SIGNATURE_Q + 1
        for index in range(blocks):
            bits = np.uint64(0)
            for i in range(index * block, min((index + 1) * block, gram_starts)):
                first, second, third = letters[i], letters[i + 1], letters[i + 2]
                only_bases = (first | second | third) < N
                gram = (16 * first + 4 * second + third) & 63  # the mask keeps the shift defined
                bits |= np.uint64(only_bases) << np.uint64(gram)
            signatures[read, index] = bits
    return signatures


@compiled()
def least_hashes(
    codes: np.ndarray, offsets: np.ndarray, k: int, multipliers: np.ndarray
) -> np.ndarray:
    """The least hash of each packed read's k-mers, under each multiplier.

    Both ends are padded with k - 1 letters, so that every base is in k of the k-mers. A k-mer is
    read as a number in base 8, which leaves room for N and padding.
    """
    minima = np.full((len(offsets) - 1, len(multipliers)), _LARGEST_HASH, np.uint32)
    last_k_letters = 8**k - 1  # 77...7 in base 8
    all_padding = last_k_letters // 7 * PAD
    for read in range(len(minima)):
        letters, least = codes[offsets[read] : offsets[read + 1]], minima[read]
        kmer = all_padding
        for i in range(len(letters) + k - 1):
            letter = letters[i] if i < len(letters) else PAD
            kmer = (kmer * 8 + letter) & last_k_letters
            scrambled = scramble(kmer)
            for j in range(len(least)):
                least[j] = min(least[j], np.uint32(scrambled * multipliers[j]))
    return minima


@compiled()
def scramble(kmer: int) -> np.uint32:
    """A 32-bit hash, so that k-mers which differ by one letter get unrelated numbers."""
    mixed = np.uint64(kmer + 1) * _FIRST_MIXER  # without the 1, AA...A would always hash to 0
    mixed = (mixed ^ (mixed >> np.uint64(29))) * _SECOND_MIXER
    return np.uint32(mixed >> np.uint64(32))  # the upper half is the better mixed
