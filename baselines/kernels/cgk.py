import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD

_LANES = 4


@compiled()
def walk(codes: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """For each table: at each step write the symbol under the pointer, then advance by its bit."""
    tables, steps, letters = bits.shape
    reads, width = codes.shape
    advance = np.zeros((tables, steps, 8), np.uint8)  # the padding letter never advances
    advance[:, :, :letters] = bits
    out = np.full((reads + _LANES, tables, steps), PAD, np.uint8)
    lanes = np.full((_LANES, width + 1), PAD, np.uint8)
    # Each step waits on the one before, so four reads walk side by side to fill the wait.
    for read in range(0, reads, _LANES):
        count = min(_LANES, reads - read)
        lanes[:count, :width] = codes[read : read + count]
        a, b, c, d = lanes[0], lanes[1], lanes[2], lanes[3]
        for table in range(tables):
            i = j = k = m = np.uint64(0)
            moves, rows = advance[table], out[read : read + _LANES, table]
            for step in range(steps):
                w, x, y, z = a[i], b[j], c[k], d[m]
                if w & x & y & z == PAD:  # all four have run off the end
                    break
                rows[0, step], rows[1, step], rows[2, step], rows[3, step] = w, x, y, z
                i += moves[step, w]
                j += moves[step, x]
                k += moves[step, y]
                m += moves[step, z]
    return out[:reads].reshape(reads, tables * steps)


@compiled()
def least_hamming(u: np.ndarray, v: np.ndarray, tables: int) -> np.ndarray:
    steps = u.shape[1] // tables
    out = np.full(len(u), steps, np.float32)
    for row in range(len(u)):
        for start in range(0, u.shape[1], steps):
            a, b = u[row, start : start + steps], v[row, start : start + steps]
            unequal = np.int32(0)
            for step in range(steps):
                unequal = np.int32(unequal + (a[step] != b[step]))
            out[row] = min(out[row], unequal)
    return out
