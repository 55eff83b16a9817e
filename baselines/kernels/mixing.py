"""A small, sparse matrix times a very wide one."""

import numpy as np

from levbench.compiling import compiled

TERMS_AT_ONCE = 4  # each pass over a sum adds this many rows to it
_COLUMNS_AT_ONCE = 1024  # few enough that the rows in use stay in the processor's cache


@compiled(fastmath={"contract"})
def mix_rows(sources: np.ndarray, weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Make `out[i]` the sum over j of `weights[i, j] * rows[sources[i, j]]`.

    The zeros in a row of weights come last, and its length is a multiple of `TERMS_AT_ONCE`.
    """
    for start in range(0, rows.shape[1], _COLUMNS_AT_ONCE):
        stop = min(start + _COLUMNS_AT_ONCE, rows.shape[1])
        columns = range(np.uint64(start), np.uint64(stop))  # signed indices do not vectorise
        for i in range(len(out)):
            for j in range(0, weights.shape[1], TERMS_AT_ONCE):
                if j and not weights[i, j]:
                    break
                a, b, c, d = sources[i, j], sources[i, j + 1], sources[i, j + 2], sources[i, j + 3]
                s, t, u, v = weights[i, j], weights[i, j + 1], weights[i, j + 2], weights[i, j + 3]
                for k in columns:
                    terms = s * rows[a, k] + t * rows[b, k] + u * rows[c, k] + v * rows[d, k]
                    out[i, k] = out[i, k] + terms if j else terms
