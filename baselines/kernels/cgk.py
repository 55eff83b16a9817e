"""The random walk of the CGK embedding, and the distance between two sets of walks."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD

# Each step waits on the one before, so four reads walk side by side to fill the wait.
_LANES = 4
_TABLE_COLUMNS = 8  # the six codes, rounded up to a power of two for cheap indexing


@compiled()
def walk(codes: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The walks along each padded read, one for each table, laid end to end.

    A pointer starts at the read's first base. Each step writes the letter under the pointer, then
    advances it by `bits[table, step, letter]`, which is 0 or 1. Past the end it writes padding.
    """
    tables, steps, letters = bits.shape
    reads, width = codes.shape
    advance = np.zeros((tables, steps, _TABLE_COLUMNS), np.uint8)  # padding never advances
    advance[:, :, :letters] = bits
    walks = np.full((reads + _LANES, tables, steps), PAD, np.uint8)
    lanes = np.full((_LANES, width + 1), PAD, np.uint8)
    for first in range(0, reads, _LANES):
        count = min(_LANES, reads - first)
        lanes[:count, :width] = codes[first : first + count]
        read0, read1, read2, read3 = lanes[0], lanes[1], lanes[2], lanes[3]
        for table in range(tables):
            at0 = at1 = at2 = at3 = np.uint64(0)
            moves, written = advance[table], walks[first : first + _LANES, table]
            for step in range(steps):
                letter0, letter1, letter2, letter3 = read0[at0], read1[at1], read2[at2], read3[at3]
                if letter0 & letter1 & letter2 & letter3 == PAD:  # all four have run off the end
                    break
                written[0, step], written[1, step] = letter0, letter1
                written[2, step], written[3, step] = letter2, letter3
                at0 += moves[step, letter0]
                at1 += moves[step, letter1]
                at2 += moves[step, letter2]
                at3 += moves[step, letter3]
    return walks[:reads].reshape(reads, tables * steps)


@compiled()
def least_hamming(u: np.ndarray, v: np.ndarray, tables: int) -> np.ndarray:
    """For each row of `u` and of `v`, the least Hamming distance between two walks of one table."""
    steps = u.shape[1] // tables
    least = np.full(len(u), steps, np.float32)
    for row in range(len(u)):
        for start in range(0, u.shape[1], steps):
            u_walk, v_walk = u[row, start : start + steps], v[row, start : start + steps]
            unequal = np.int32(0)  # a 32-bit sum fits twice as many to a vector instruction
            for step in range(steps):
                unequal = np.int32(unequal + (u_walk[step] != v_walk[step]))
            least[row] = min(least[row], unequal)
    return least
