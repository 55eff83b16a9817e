"""Each all-pairs kernel beside the libraries that do the same work, on one thread.

    python -m benchmarks.all_pairs [METRIC]...

Rates are millions of pairs a processor second. Every contestant fills a whole matrix but USearch,
which only keeps each query's nearest. NumPy's Euclidean rows use a plain matrix product, which
loses the digits of near pairs.
"""

import sys
from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist
from tabulate import tabulate
from threadpoolctl import threadpool_limits
from usearch.index import MetricKind, search

from levbench.all_pairs import all_pairs
from levbench.metrics import EUCLIDEAN_METRICS, paired, unit

Compare = Callable[[np.ndarray, np.ndarray], object]

POOL = 1024
READ_LENGTH = 152
SIZES = (32, 512, 4096)  # bytes in a vector
LONG_ENOUGH = 0.02  # seconds for one timed call
REPEATS = 3
CASES = [
    ("l1", "uint8"),
    ("l1", "int16"),
    ("l1", "float32"),
    ("hamming", "uint8"),
    ("hamming", "uint32"),
    ("bit-hamming", "uint8"),
    ("sqeuclidean", "int8"),
    ("sqeuclidean", "float32"),
    ("l2", "float32"),
    ("cosine", "float32"),
]
SCIPY_NAMES = {"l1": "cityblock", "l2": "euclidean"}
USEARCH_KINDS = {
    "bit-hamming": MetricKind.Hamming,
    "sqeuclidean": MetricKind.L2sq,
    "l2": MetricKind.L2sq,
    "cosine": MetricKind.Cos,
}


def with_numpy(metric: str, u: np.ndarray, v: np.ndarray) -> object:
    """What a NumPy user would write."""
    if metric == "bit-hamming":
        u, v = u.view(np.uint64), v.view(np.uint64)
    if metric not in EUCLIDEAN_METRICS:
        return [paired(metric, row[None], v) for row in u]
    u, v = u.astype(np.float32, copy=False), v.astype(np.float32, copy=False)
    if metric == "cosine":
        return 1 - unit(u) @ unit(v).T
    squared = u @ (-2 * v.T)
    squared += np.einsum("ij,ij->i", u, u)[:, None]
    squared += np.einsum("ij,ij->i", v, v)
    np.maximum(squared, 0, out=squared)
    return np.sqrt(squared, out=squared) if metric == "l2" else squared


def alternatives(metric: str) -> dict[str, Compare]:
    """Each library that has this metric."""
    found: dict[str, Compare] = {"NumPy": partial(with_numpy, metric)}
    if metric != "bit-hamming":
        found["SciPy"] = partial(cdist, metric=SCIPY_NAMES.get(metric, metric))
    if metric in USEARCH_KINDS:
        kind = USEARCH_KINDS[metric]
        found["USearch"] = lambda u, v: search(v, u, 1, kind, exact=True, threads=1)
    return found


def rate(compare: Compare, u: np.ndarray, v: np.ndarray) -> float:
    """Millions of pairs a second, at best. A slow contestant is given fewer rows of `u`."""

    def seconds(rows: int) -> float:
        start = process_time()
        compare(u[:rows], v)
        return process_time() - start

    rows = 16
    seconds(rows)  # the first call may compile
    while rows < len(u) and seconds(rows) < LONG_ENOUGH:
        rows = min(4 * rows, len(u))
    return rows * len(v) / min(seconds(rows) for _ in range(REPEATS)) / 1e6


def main(metrics: list[str]) -> None:
    """Print the table, for these metrics or else for all."""
    rng = np.random.default_rng(0)
    reads = np.array(["".join(r) for r in rng.choice(list("ACGT"), (2 * POOL, READ_LENGTH))])
    exact = rate(
        lambda a, b: process.cdist(a.tolist(), b.tolist(), scorer=Levenshtein.distance),
        *np.split(reads, 2),
    )
    lines = []
    for metric, dtype in CASES:
        if metrics and metric not in metrics:
            continue
        for size in SIZES:
            u, v = rng.integers(100, size=(2, POOL, size // np.dtype(dtype).itemsize)).astype(dtype)
            ours = rate(partial(all_pairs, metric), u, v)
            theirs = {name: rate(compare, u, v) for name, compare in alternatives(metric).items()}
            ratios = {"× best": ours / max(theirs.values()), "× exact": ours / exact}
            case = {"metric": metric, "type": dtype, "bytes": size, "levbench": ours}
            lines.append(case | dict.fromkeys(["NumPy", "SciPy", "USearch"]) | theirs | ratios)
    print(tabulate(lines, "keys", floatfmt=".1f", missingval="-"))
    print(f"RapidFuzz's exact distance at {READ_LENGTH} nt: {exact:.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
