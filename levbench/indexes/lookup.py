"""How the harness calls an index, so that a broken promise is caught where it happens."""

import numpy as np

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.errors import UserError


class Lookup:
    """A set of vectors that may grow, searched through an index."""

    def __init__(self, index: Index, space: Space) -> None:
        self.index, self._space = index, space
        self._items = np.empty((0, 0))

    def add(self, vectors: np.ndarray) -> Lookup:
        """Append vectors, which are numbered on from those already there."""
        if len(vectors):
            self._items = np.concatenate([self._items, vectors]) if len(self._items) else vectors
            self.index.build(self._items, self._space)
        return self

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """The numbers of each query's k nearest vectors, nearest first, filled out with -1."""
        if not (len(queries) and len(self._items)):
            return np.full((len(queries), k), NOT_FOUND)
        reachable = min(k, len(self._items))
        answer = self.index.nearest(queries, reachable)
        try:
            found = np.asarray(answer)
        except ValueError:  # its rows differ in length, which is refused below
            found = np.asarray(answer, dtype=object)
        is_sound = found.shape == (len(queries), reachable) and found.dtype.kind in "iu"
        if not (is_sound and found.min() >= NOT_FOUND and found.max() < len(self._items)):
            raise UserError(
                f"the {self.index.name} index gave {found.dtype} {found.shape}: it must give "
                f"({len(queries)}, {reachable}) row numbers of its items, or -1 for none"
            )
        missing = (0, 0), (0, k - reachable)
        return np.pad(found.astype(np.int64), missing, constant_values=NOT_FOUND)
