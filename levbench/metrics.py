"""The standard vector distances that a method may name as its `metric`."""

import numpy as np

from levbench.errors import UserError, unknown

METRICS = ("l1", "l2", "sqeuclidean", "cosine", "hamming", "bit-hamming")
EUCLIDEAN_METRICS = ("l2", "sqeuclidean", "cosine")  # those that `as_euclidean` serves

_LEAST_NORM = 1e-30  # a row of zeros is divided by this, and not by 0


def paired(metric: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The distance between each row of `u` and the same row of `v`.

    Raises:
        UserError: `metric` is not one of `METRICS`, or is not defined for this type of number.
    """
    require_known(metric)
    if metric == "bit-hamming":
        return np.einsum("ij->i", np.bitwise_count(as_words(u) ^ as_words(v)), dtype=np.float32)
    if metric == "hamming":
        return np.count_nonzero(u != v, axis=1).astype(np.float32)
    # Unsigned counts would wrap around if they were subtracted as they are.
    float_type = np.result_type(u.dtype, np.float32)
    u, v = u.astype(float_type, copy=False), v.astype(float_type, copy=False)
    if metric == "cosine":  # between unit vectors, 1 - cos is half the squared distance
        return paired("sqeuclidean", unit(u), unit(v)) / 2
    difference = u - v
    if metric == "l1":
        return np.einsum("ij->i", np.abs(difference, out=difference))
    squared = np.einsum("ij,ij->i", difference, difference)
    return np.sqrt(squared) if metric == "l2" else squared


def require_known(metric: str) -> None:
    """Raise a `UserError` unless `metric` is one of `METRICS`."""
    if metric == "euclidean":  # the nearest name, sqeuclidean, is another metric
        raise UserError("unknown metric 'euclidean': write 'l2', or 'sqeuclidean' for its square")
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)


def as_words(vectors: np.ndarray, multiple: int = 1) -> np.ndarray:
    """The bits of each row of integers as uint32 words, filled out with zeros to a `multiple`.

    Raises:
        UserError: The vectors are floats, whose bits say nothing about their distance.
    """
    if vectors.dtype.kind == "f":
        raise UserError(f"bit-hamming cannot compare {vectors.dtype}: have embed give integers")
    as_bytes = np.ascontiguousarray(vectors).view(np.uint8)
    if missing := -as_bytes.shape[1] % (multiple * np.dtype(np.uint32).itemsize):
        as_bytes = np.pad(as_bytes, [(0, 0), (0, missing)])
    return as_bytes.view(np.uint32)


def as_euclidean(metric: str, vectors: np.ndarray) -> np.ndarray:
    """The vectors in float32, such that plain Euclidean distance orders pairs as `metric` does."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    return unit(vectors) if metric == "cosine" else vectors


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to a length of 1. A row of zeros stays as it is."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(_LEAST_NORM)
