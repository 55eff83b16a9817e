"""Loops over each read's k-mers."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD, N


@compiled()
def profile(codes: np.ndarray, offsets: np.ndarray, q: int) -> np.ndarray:
    """Whole q-grams first, then those cut short by each end's sentinels. N counts as A."""
    whole, partial = 4**q, (4**q - 4) // 3
    out = np.zeros((len(offsets) - 1, whole + 2 * partial), np.uint8)
    for read, counts in enumerate(out):
        letters, gram = codes[offsets[read] : offsets[read + 1]], 0
        for i in range(len(letters)):
            gram = (gram * 4 + (letters[i] & 3)) & (whole - 1)
            slot = gram if i + 1 >= q else whole + (4 ** (i + 1) - 4) // 3 + gram
            counts[slot] += counts[slot] < 255
        for size in range(1, min(q, len(letters) + 1)):
            counts[whole + partial + (4**size - 4) // 3 + gram % 4**size] = 1
    return out


@compiled()
def signature(codes: np.ndarray, block: int) -> np.ndarray:
    """A 3-gram belongs to the block where it starts. One that holds an N is left out."""
    out = np.zeros((len(codes), -(-codes.shape[1] // block)), np.uint64)
    for read, letters in enumerate(codes):
        for index in range(out.shape[1]):
            bits = np.uint64(0)
            for i in range(index * block, min((index + 1) * block, len(letters) - 2)):
                a, b, c = letters[i], letters[i + 1], letters[i + 2]
                bits |= np.uint64((a | b | c) < N) << np.uint64((16 * a + 4 * b + c) & 63)
            out[read, index] = bits
    return out


@compiled()
def unequal_bits(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    out = np.empty(len(u), np.float32)
    for row in range(len(u)):
        count = 0
        for column in range(u.shape[1]):
            bits = u[row, column] ^ v[row, column]
            while bits:  # the compiler knows this loop as a population count
                bits &= bits - np.uint64(1)
                count += 1
        out[row] = count
    return out


@compiled()
def least_hashes(
    codes: np.ndarray, offsets: np.ndarray, k: int, multipliers: np.ndarray
) -> np.ndarray:
    """Both ends are padded with k - 1 sentinels, so that every base is in k of the k-mers."""
    out = np.full((len(offsets) - 1, len(multipliers)), 2**32 - 1, np.uint32)
    mask = 8**k - 1
    for read in range(len(out)):
        letters, least, kmer = codes[offsets[read] : offsets[read + 1]], out[read], mask // 7 * PAD
        for i in range(len(letters) + k - 1):
            kmer = (kmer * 8 + (letters[i] if i < len(letters) else PAD)) & mask
            mixed = scramble(kmer)
            for j in range(len(least)):
                least[j] = min(least[j], np.uint32(mixed * multipliers[j]))
    return out


@compiled()
def scramble(kmer: int) -> np.uint32:
    x = np.uint64(kmer + 1) * np.uint64(0x9E3779B97F4A7C15)
    return np.uint32(((x ^ (x >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32))
