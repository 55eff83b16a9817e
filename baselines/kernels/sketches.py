"""Loops over each read's windows and blocks."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD


@compiled(fastmath=True)
def tensor_slide(
    codes: np.ndarray, window: int, dim: int, shifts: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Sums over subsequences, divided by the number in a whole window, which gives their mean.

    A window that runs off the read's end therefore fades. Its own mean would swamp the others.
    """
    t, stride = len(shifts), window // 4
    starts = np.arange(0, codes.shape[1], stride)
    out = np.zeros((len(codes), len(starts), dim), np.float32)
    share = 1.0
    for p in range(min(t, window)):
        share *= (p + 1) / (window - p)
    # Each level is held twice over, so that a rolled copy is a plain slice.
    sums = np.zeros((t + 1, 2 * dim), np.float32)
    for read in range(len(codes)):
        for index, start in enumerate(starts):
            sums[:] = 0
            sums[0, 0] = sums[0, dim] = 1
            for i in range(start, min(start + window, codes.shape[1])):
                letter = codes[read, i]
                if letter == PAD:
                    break
                for p in range(t, 0, -1):
                    sign, back = signs[p - 1, letter], np.uint64(dim - shifts[p - 1, letter])
                    for j in range(np.uint64(dim)):
                        sums[p, j] += sign * sums[p - 1, back + j]
                        sums[p, j + np.uint64(dim)] = sums[p, j]
            for j in range(dim):
                out[read, index, j] = share * sums[t, j]
    return out.reshape(len(codes), len(starts) * dim)


@compiled()
def shifted_histograms(
    codes: np.ndarray,
    block: int,
    scales: np.ndarray,
    places: np.ndarray,
    hashes: np.ndarray,
    bins: int,
) -> np.ndarray:
    """Counts by (block, scale, projection, bin). A bin is the XOR of its letters' hashes."""
    blocks, (_, projections, probes) = codes.shape[1] // block, places.shape
    out = np.zeros((len(codes), blocks, len(scales), projections, bins), np.uint8)
    for read in range(len(codes)):
        for index in range(blocks):
            letters = codes[read, index * block :]
            for s, scale in enumerate(scales):
                for p in range(projections):
                    counts, at, table = out[read, index, s, p], places[s, p], hashes[s, p]
                    for shift in range(scale):
                        slot = np.uint8(0)
                        for probe in range(probes):
                            slot ^= table[probe, letters[np.uint64(shift + at[probe])]]
                        counts[slot] += 1
    return out.reshape(len(codes), blocks * len(scales) * projections * bins)
