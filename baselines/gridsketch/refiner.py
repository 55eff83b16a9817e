"""From the differences between two sketches to edits.

Almost every pair in a pool is unrelated, and there a weighted sum does as well as anything. So that
is the rough estimate of every pair, and only the few that stand out go through a small network.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from .comparing import all_rough, differences

# The rough estimate is in whole parts of an edit, so that it is the same however it is summed.
PARTS_OF_AN_EDIT = 4096
_UNUSUAL_TERM = -(2**29)  # puts all the pairs of a read of unusual length below any limit
_STRETCHES = np.arange(32, 129, 4)  # words: the grids in pieces, which show where reads differ
_PAIRS_AT_ONCE = 2048  # through the network, so that its layers stay in the cache


class Sketches(NamedTuple):
    """Sketches made ready for comparing.

    Attributes:
        words: Each as a row of uint32.
        sizes: The number of bits that each has set in each part, and then its read's length.
    """

    words: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, parts: np.ndarray) -> Sketches:
        """From the vectors that `embed` gave."""
        words = np.ascontiguousarray(vectors, np.uint8).view(np.uint32)
        rows, empty = np.arange(len(words)), np.zeros((1, words.shape[1]), np.uint32)
        return cls(words, differences(words, empty, rows, np.zeros_like(rows), parts))


@dataclass
class Refiner:
    """The fitted numbers, all held as arrays so that they can be saved.

    Attributes:
        parts: The word at which each part of a sketch starts, and then the end of the last.
        weights: The rough estimate's weight for each difference, in `PARTS_OF_AN_EDIT`.
        size_weights: Its weight for each size of either sketch, and then half of its constant.
        limits: A pair stands out if its rough estimate is below the first of these, its length gap
            is above the second, or either length is outside the third and fourth.
        first: The network's first layer, as a matrix whose last row is the bias.
        second: Its second layer.
        last: Its last layer, which gives the square root of the edits.
    """

    parts: np.ndarray
    weights: np.ndarray
    size_weights: np.ndarray
    limits: np.ndarray
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    @classmethod
    def from_state(cls, state: dict[str, np.ndarray]) -> Refiner | None:
        """The refiner among a method's saved arrays, if it has one."""
        names = [field.name for field in fields(cls)]
        return cls(*(state[name] for name in names)) if names[0] in state else None

    def edits(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The estimate for each row of `u` and the same row of `v`."""
        a, b, rows = Sketches.of(u, self.parts), Sketches.of(v, self.parts), np.arange(len(u))
        rough = self.rough(a, b)
        edits = rough / np.float32(PARTS_OF_AN_EDIT)
        near = rows[rough < self.limits[0]]
        edits[near] = self._refined(a, b, near, near)
        return edits

    def all_edits(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The estimate for every row of `u` and every row of `v`."""
        a, b = Sketches.of(u, self.parts), Sketches.of(v, self.parts)
        terms = self._own_terms(a), self._own_terms(b)
        edits = np.empty((len(u), len(v)), np.float32)
        all_rough(a.words, b.words, self.parts, self.weights, *terms, self.limits[1], edits)
        left, right = np.divmod(np.flatnonzero(edits < np.float32(self.limits[0])), len(v))
        edits *= np.float32(1 / PARTS_OF_AN_EDIT)
        edits[left, right] = self._refined(a, b, left, right)
        return edits

    def rough(self, a: Sketches, b: Sketches) -> np.ndarray:
        """What `all_rough` gives, for each of `a` and the same one of `b`."""
        rows = np.arange(len(a.words))
        counts = differences(a.words, b.words, rows, rows, self.parts)
        sums = counts @ self.weights + self._own_terms(a) + self._own_terms(b)
        return np.where(counts[:, -1] <= self.limits[1], sums, 0).astype(np.float32)

    def _own_terms(self, sketches: Sketches) -> np.ndarray:
        """A sketch with many bits set differs in more of them from every other."""
        terms = sketches.sizes @ self.size_weights[:-1] + self.size_weights[-1]
        lengths, (shortest, longest) = sketches.sizes[:, -1], self.limits[2:]
        is_usual = (shortest <= lengths) & (lengths <= longest)
        return np.where(is_usual, terms, _UNUSUAL_TERM).astype(np.int32)

    def _refined(self, a: Sketches, b: Sketches, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        edits = np.empty(len(left), np.float32)
        for start in range(0, len(left), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            values = network_inputs(a, b, left[some], right[some], self.parts)
            for layer in self.first, self.second, self.last:
                values = values @ layer[:-1]
                values += layer[-1]
                np.maximum(values, 0, out=values)
            # The distance is at least the gap in length, and at most the greater length.
            one, other = a.sizes[left[some], -1], b.sizes[right[some], -1]
            edits[some] = np.clip(values[:, 0] ** 2, abs(one - other), np.maximum(one, other))
        return edits


def network_inputs(
    a: Sketches, b: Sketches, left: np.ndarray, right: np.ndarray, parts: np.ndarray
) -> np.ndarray:
    """What the network is told of each pair, which is the same whichever read comes first."""
    counts = differences(a.words, b.words, left, right, parts)
    stretches = differences(a.words, b.words, left, right, _STRETCHES)[:, :-1]
    one, other = a.sizes.take(left, axis=0), b.sizes.take(right, axis=0)
    longer_less_shorter = (one - other)[:, :-1] * np.sign(one - other)[:, -1:]
    # Square roots spread out the near pairs, where one edit matters most.
    roots = np.sqrt(np.hstack([counts, one + other], dtype=np.float32))
    return np.hstack([roots, longer_less_shorter, stretches], dtype=np.float32)
