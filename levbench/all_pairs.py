"""The distance from every row of one array to every row of another."""

from collections.abc import Callable, Iterator

import numpy as np

from levbench.metrics import EUCLIDEAN_METRICS, as_words, paired, require_known, unit

_TILE_SIDE = 1024  # a tile's distances then take 4 MB, and repay the work of preparing its vectors
_FEW_ITEMS = 128  # the compiled loops take many rows of `v` abreast, so fewer trade places with `u`
_BLOCK_BYTES = 2**20  # of the vectors on one side of a row-by-row call, to stay in the cache
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 64, 8192

# A float32 product is off by about a millionth of a vector's squared length. A squared distance
# below this share of that length would keep fewer than four good digits.
_NEAR_SHARE = 0.01


def all_pairs(metric: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A standard metric between every row of `u` and every row of `v`.

    Args:
        metric: One of `levbench.metrics.METRICS`.
        u: Vectors, one in each row.
        v: Other vectors of the same length.

    Returns:
        A float32 array of len(u) by len(v), equal to what `paired` gives but for rounding.

    Raises:
        UserError: `metric` is unknown, or is not defined for this type of number.
        ValueError: The vectors differ in length.
    """
    require_known(metric)
    if u.shape[1] != v.shape[1]:
        raise ValueError(f"cannot compare vectors of {u.shape[1]} and {v.shape[1]} numbers")
    if not (u.size and v.size):
        return np.zeros((len(u), len(v)), np.float32)
    common_type = np.result_type(u, v)
    u, v = u.astype(common_type, copy=False), v.astype(common_type, copy=False)
    if metric in EUCLIDEAN_METRICS:
        return _by_product(metric, u, v)
    if len(v) < min(len(u), _FEW_ITEMS):
        return np.ascontiguousarray(_by_coordinate(metric, v, u).T)
    return _by_coordinate(metric, u, v)


def row_by_row(
    distance: Callable[[np.ndarray, np.ndarray], np.ndarray], u: np.ndarray, v: np.ndarray
) -> np.ndarray:
    """The float32 matrix of len(u) by len(v), from a `distance` that compares matching rows."""
    matrix = np.empty((len(u), len(v)), np.float32)
    block_rows = _block_rows(u)
    for columns in _slices(len(v), block_rows):
        items = v[columns]
        # Where the items are few, several rows of `u` share one call.
        queries_at_once = min(block_rows // len(items), max(len(u), 1))
        repeated_items = np.tile(items, (queries_at_once, 1))
        for rows in _slices(len(u), queries_at_once):
            queries = u[rows].repeat(len(items), axis=0)
            distances = distance(queries, repeated_items[: len(queries)])
            matrix[rows, columns] = np.reshape(distances, (-1, len(items)))
    return matrix


def tiles(rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    """The rows and columns of each piece of a matrix that is too large to work on at once."""
    for some_rows in _slices(rows, _TILE_SIDE):
        for some_columns in _slices(columns, _TILE_SIDE):
            yield some_rows, some_columns


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def _block_rows(vectors: np.ndarray) -> int:
    """How many of these vectors to compare row by row in one call."""
    fitting = _BLOCK_BYTES // max(vectors.shape[1] * vectors.itemsize, 1)
    return min(max(fitting, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)


def _by_coordinate(metric: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The metrics that add up a term for each coordinate, in a compiled loop."""
    from levbench import kernels  # numba is slow to import

    if metric == "bit-hamming":
        add = kernels.add_bit_hamming
        u, v = as_words(u, kernels.WORDS_AT_ONCE), as_words(v, kernels.WORDS_AT_ONCE)
    elif metric == "hamming" and u.dtype.kind != "f":
        unsigned = f"u{u.itemsize}"  # signs make no difference, so one compiled loop serves both
        add, u, v = kernels.add_hamming, u.view(unsigned), v.view(unsigned)
    elif metric == "hamming":
        add, u, v = kernels.add_hamming, _as_floats(u), _as_floats(v)
    elif u.dtype in (np.uint8, np.int8):
        add = kernels.add_byte_l1
    else:
        add, u, v = kernels.add_float_l1, _as_floats(u), _as_floats(v)
    matrix = np.zeros((len(u), len(v)), np.float32)
    add(np.ascontiguousarray(u), np.ascontiguousarray(v), matrix)
    return matrix


def _by_product(metric: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The Euclidean metrics, from |u - v|² = |u|² + |v|² - 2 u·v as one matrix product."""
    are_integers = u.dtype.kind != "f" and metric != "cosine"
    u, v = _as_floats(u), _as_floats(v)
    if metric == "cosine":  # between unit vectors, 1 - cos is half the squared distance
        u, v = unit(u), unit(v)

    # Rounding grows with the vectors' lengths, so the origin is moved into their midst.
    # Integers are moved by whole numbers, which keeps their squared distances exact.
    centre = v.mean(axis=0).round() if are_integers else v.mean(axis=0)
    left, u_squared = _centred(u, centre)
    right, v_squared = _centred(v, centre)
    left *= -2
    left[:, -2], right[:, -2] = u_squared, 1
    left[:, -1], right[:, -1] = 1, v_squared
    squared = left @ right.T

    # For near pairs the three terms almost cancel, so those few are subtracted directly.
    near = np.flatnonzero(squared < _NEAR_SHARE * u_squared[:, None])
    for block in _slices(len(near), _block_rows(u)):
        rows, columns = np.divmod(near[block], len(v))
        squared[rows, columns] = paired("sqeuclidean", u[rows], v[columns])

    if metric == "l2":
        np.sqrt(squared, out=squared)
    elif metric == "cosine":
        squared *= 0.5
    return squared


def _centred(vectors: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors less `centre`, in float32 with two spare columns, and their squared lengths."""
    moved = np.zeros((len(vectors), len(centre) + 2), np.float32)
    np.subtract(vectors, centre, out=moved[:, :-2])
    return moved, np.einsum("ij,ij->i", moved, moved)


def _as_floats(vectors: np.ndarray) -> np.ndarray:
    """The vectors in float32, or in float64 if their numbers are too wide for that."""
    return vectors.astype(np.result_type(vectors, np.float32), copy=False)
