"""A small, sparse matrix times a very wide one."""

import numpy as np

from levbench.compiling import compiled

_COLUMNS_AT_ONCE = 512  # few enough that the rows in use stay in the nearest cache


@compiled(fastmath={"contract"})
def mix_rows(weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Write `weights @ rows` into `out`, with no work for the weights that are zero."""
    for start in range(0, rows.shape[1], _COLUMNS_AT_ONCE):
        columns = slice(start, start + _COLUMNS_AT_ONCE)
        for i in range(len(out)):
            total = out[i, columns]
            for k in range(len(total)):
                total[k] = 0
            for j in range(len(rows)):
                if weights[i, j]:
                    weight, row = weights[i, j], rows[j, columns]
                    for k in range(len(total)):
                        total[k] += weight * row[k]
