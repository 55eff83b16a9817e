"""The contract of an index, which finds the vectors nearest to a query."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from levbench.contracts.method import Method
from levbench.contracts.plugin import Plugin

NOT_FOUND = -1


class Space(NamedTuple):
    """How the vectors in an index are compared, and with how many threads.

    Attributes:
        metric: "l1", "l2", "sqeuclidean", "cosine", "hamming" or "bit-hamming". It is None if the
            method has a distance of its own that none of these follows.
        distance: The method's distance between each row of one array and that row of another.
        distance_all: That distance between every row of one array and every row of another.
        threads: How many threads the index may use.
    """

    metric: str | None
    distance: Callable[[np.ndarray, np.ndarray], np.ndarray]
    distance_all: Callable[[np.ndarray, np.ndarray], np.ndarray]
    threads: int = 1

    @classmethod
    def of(cls, method: Method, threads: int = 1) -> Space:
        """The space of a method's vectors."""
        follows_metric = method.refines_metric or type(method).distance is Method.distance
        metric = method.metric if follows_metric else None
        return cls(metric, method.distance, method.distance_all, threads)


class Index(Plugin):
    """A way to find the items nearest to a query, exactly or approximately.

    Subclass this, give it a `name`, and write `build` and `nearest`. Typed fields with defaults
    are its parameters. `--index NAME` has the search and cluster tasks use it for every method.
    """

    def build(self, items: np.ndarray, space: Space) -> None:
        """Get ready to search `items`, which has one vector in each row.

        Clustering calls this again whenever it has more items, with the earlier ones first and
        unchanged. Raise `levbench.Skip` if the index cannot serve this space.
        """
        raise NotImplementedError(f"{self.name} must define build(self, items, space)")

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """The row numbers of each query's k nearest items, as an array of len(queries) by k.

        The nearest comes first. Where fewer than k are found, the rest of the row is -1.
        """
        raise NotImplementedError(f"{self.name} must define nearest(self, queries, k)")

    def alternatives(self, items: np.ndarray, space: Space) -> list[Index]:
        """The empty indexes among which validation reads choose for a search of `items`.

        By default it is this one alone.
        """
        return [self]

    def description(self) -> str:
        """What the record says was used, by default the name and the parameters."""
        return repr(self)
