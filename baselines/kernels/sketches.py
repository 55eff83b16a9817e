"""Loops over each read's windows and blocks."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD

_STRIDES_PER_WINDOW = 4  # windows overlap, so that an indel moves each of them only a little


@compiled(fastmath=True)
def tensor_slide(
    codes: np.ndarray, window: int, dim: int, shifts: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """The count sketches of the subsequences in each window of each padded read, end to end.

    `shifts` and `signs` are indexed by (place in the subsequence, letter). A subsequence adds the
    product of its signs to the entry given by the sum of its shifts, modulo `dim`.

    Sums are divided by the number of subsequences in a whole window, which gives their mean. A
    window that runs off the read's end therefore fades. Its own mean would swamp the others.
    """
    full_length = len(shifts)
    starts = np.arange(0, codes.shape[1], window // _STRIDES_PER_WINDOW)
    sketches = np.zeros((len(codes), len(starts), dim), np.float32)
    per_subsequence = 1.0  # becomes 1 / comb(window, full_length)
    for taken in range(min(full_length, window)):
        per_subsequence *= (taken + 1) / (window - taken)
    # sums[length] is the sketch of the subsequences of that length so far. Each is held twice
    # over, so that a rotated copy is a plain slice.
    sums = np.zeros((full_length + 1, 2 * dim), np.float32)
    for read in range(len(codes)):
        for index, start in enumerate(starts):
            sums[:] = 0
            sums[0, 0] = sums[0, dim] = 1  # the empty subsequence
            for i in range(start, min(start + window, codes.shape[1])):
                letter = codes[read, i]
                if letter == PAD:
                    break
                # The letter extends every shorter subsequence. Longest first uses it only once.
                for length in range(full_length, 0, -1):
                    sign = signs[length - 1, letter]
                    rotation = np.uint64(dim - shifts[length - 1, letter])
                    for j in range(np.uint64(dim)):
                        sums[length, j] += sign * sums[length - 1, rotation + j]
                        sums[length, j + np.uint64(dim)] = sums[length, j]
            for j in range(dim):
                sketches[read, index, j] = per_subsequence * sums[full_length, j]
    return sketches.reshape(len(codes), len(starts) * dim)


@compiled()
def shifted_histograms(
    codes: np.ndarray,
    block: int,
    scales: np.ndarray,
    places: np.ndarray,
    hashes: np.ndarray,
    bins: int,
) -> np.ndarray:
    """For each padded read, a histogram for each block, scale and projection, laid end to end.

    At scale s a block has s substrings, each shifted by one from the last. A projection reads a
    substring's letters at `places[scale, projection]`, and counts it in the bin that is the XOR
    of their `hashes[scale, projection, probe, letter]`.
    """
    blocks = codes.shape[1] // block
    _, projections, probes = places.shape
    histograms = np.zeros((len(codes), blocks, len(scales), projections, bins), np.uint8)
    for read in range(len(codes)):
        for index in range(blocks):
            letters = codes[read, index * block :]
            for level, scale in enumerate(scales):
                for projection in range(projections):
                    counts = histograms[read, index, level, projection]
                    probed, hash_of = places[level, projection], hashes[level, projection]
                    for shift in range(scale):
                        slot = np.uint8(0)
                        for probe in range(probes):
                            slot ^= hash_of[probe, letters[np.uint64(shift + probed[probe])]]
                        counts[slot] += 1
    return histograms.reshape(len(codes), blocks * len(scales) * projections * bins)
