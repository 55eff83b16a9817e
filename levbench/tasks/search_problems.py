"""What is searched: pools of references, the reads that query them, and the right answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from levbench.contracts.index import NOT_FOUND
from levbench.data.dataset import Clusters, Dataset, Pairs
from levbench.errors import Skip
from levbench.sequences import Sequences, offsets_of

NEIGHBOURS = 10  # that a query of unclustered data looks for

_BASES = 4
_DISTANCES_AT_ONCE = 10**7  # bounds the memory that finding the true neighbours takes


@dataclass(frozen=True)
class Queries:
    """Reads in random order, with their right answers.

    Attributes:
        reads: The sequences to look up.
        answer: The number of each read's own reference. In unclustered data it is the furthest of
            the read's true nearest.
        nearest_edits: In unclustered data, the distances to each read's true nearest, ascending.
    """

    reads: Sequences
    answer: np.ndarray
    nearest_edits: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.reads)

    @property
    def wanted(self) -> int:
        """How many answers each read should get."""
        return 1 if self.nearest_edits is None else self.nearest_edits.shape[1]

    def recall(self, found: np.ndarray, edits: np.ndarray, k: int) -> float:
        """Score verified answers, nearest first, to the first `len(found)` reads.

        It is the share of reads whose own reference is in the first k places, where a reference
        that ties with others takes the last of their places. In unclustered data it is the share
        of the true k nearest that were found, where any that ties with the kth is right.
        """
        edits = np.where(found == NOT_FOUND, np.inf, edits)
        if self.nearest_edits is None:
            to_own = np.where(found == self.answer[: len(found), None], edits, np.inf).min(1)
            place = (edits <= to_own[:, None]).sum(axis=1)
            return float(np.mean(np.isfinite(to_own) & (place <= k)))
        to_kth = self.nearest_edits[: len(found), :k].max(axis=1, keepdims=True)
        return float(np.mean(edits[:, :k] <= to_kth))

    def with_answers(self, references: Sequences) -> tuple[Clusters, Pairs]:
        """A cluster of each answer and its read, and those of these pairs that are not equal."""
        answers, count = references[self.answer], len(self)
        alternating = np.arange(2 * count).reshape(2, count).T.ravel()
        members = Sequences.concatenate([answers, self.reads])[alternating]
        edits = cpdist(answers.tolist(), self.reads.tolist(), scorer=Levenshtein.distance)
        unequal = np.flatnonzero(edits)
        return (
            Clusters(members, 2 * np.arange(count + 1), has_references=True),
            Pairs(2 * unequal, 2 * unequal + 1, edits[unequal], np.ones(len(unequal), bool)),
        )


class Problem(NamedTuple):
    """One pool of references, with reads to choose settings on and other reads to score."""

    references: Sequences
    validation: Queries
    test: Queries


def problem_of_data(data: Dataset, count: int, subset: int | None = None) -> Problem:
    """Up to `count` of the data set's own reads from each split, and the pool that they search.

    `subset` keeps only so many clusters of each split.
    """
    splits = [data.validation, data.test, data.train]
    splits = [split.take(np.arange(len(split))[:subset]) for split in splits]
    make = _among_references if data.pairing == "clusters" else _among_other_sequences
    problem = make(splits, count, np.random.default_rng(0))
    if not (len(problem.validation) and len(problem.test)):
        raise Skip("these data have no reads to search for beside their references")
    return problem


def _among_references(splits: list[Clusters], count: int, rng: np.random.Generator) -> Problem:
    """A cluster's first member is taken as its reference."""
    references = Sequences.concatenate([split.sequences[split.offsets[:-1]] for split in splits])
    order = rng.permutation(len(references))  # so that no tie favours a split
    place = order.argsort()

    def queries(split: Clusters, first_reference: int) -> Queries:
        reads = np.setdiff1d(np.arange(len(split.sequences)), split.offsets)
        sample = rng.permutation(reads)[:count]
        return Queries(split.sequences[sample], place[first_reference + split.labels[sample]])

    validation, test, _ = splits
    return Problem(references[order], queries(validation, 0), queries(test, len(validation)))


def _among_other_sequences(splits: list[Clusters], count: int, rng: np.random.Generator) -> Problem:
    """At most half of a split are queries, so that their relatives stay in the pool."""
    asking, pool = [], [splits[-1].sequences]
    for split in splits[:-1]:
        shuffled = split.sequences[rng.permutation(len(split.sequences))]
        taken = min(count, len(shuffled) // 2)
        asking.append(shuffled[:taken])
        pool.append(shuffled[taken:])
    references = Sequences.concatenate(pool)
    references = references[rng.permutation(len(references))]
    validation, test = (_with_true_nearest(reads, references) for reads in asking)
    return Problem(references, validation, test)


def _with_true_nearest(reads: Sequences, references: Sequences) -> Queries:
    texts, step = references.tolist(), _DISTANCES_AT_ONCE // len(references) + 1
    nearest, nearest_edits = np.empty((2, len(reads), min(NEIGHBOURS, len(references))), int)
    for start in range(0, len(reads), step):
        rows = slice(start, start + step)
        edits = cdist(reads[rows].tolist(), texts, scorer=Levenshtein.distance, dtype=np.int16)
        nearest[rows] = edits.argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
        nearest_edits[rows] = np.take_along_axis(edits, nearest[rows], axis=1)
    return Queries(reads, nearest[:, -1], nearest_edits)


def random_references(count: int, length: int) -> Sequences:
    """Uniformly random sequences, which are the same in every run."""
    codes = np.random.default_rng(count).integers(_BASES, size=count * length, dtype=np.uint8)
    return Sequences(codes, np.arange(count + 1) * length)


def noisy_problem(references: Sequences, percent: int, count: int) -> Problem:
    """Reads with that percentage of errors. Validation and test copy different references."""
    rng = np.random.default_rng([len(references), percent])

    def queries(sources: np.ndarray) -> Queries:
        own = rng.choice(sources, count)
        return Queries(with_errors(references[own], percent / 100, rng), own)

    validation, test = map(queries, np.array_split(rng.permutation(len(references)), 2))
    return Problem(references, validation, test)


def with_errors(sequences: Sequences, rate: float, rng: np.random.Generator) -> Sequences:
    """Copies in which each base, with the chance `rate`, has an error.

    Substitutions, insertions and deletions come in equal shares.
    """
    codes = sequences.codes.copy()
    chances = [rate / 3, rate / 3, rate / 3, 1 - rate]
    fate = rng.choice(len(chances), size=len(codes), p=chances)
    is_substituted, has_insertion, is_deleted = fate == 0, fate == 1, fate == 2

    other_base = (codes + rng.integers(1, _BASES, len(codes))) % _BASES
    codes[is_substituted] = other_base[is_substituted]
    copies = 1 + has_insertion - is_deleted  # of each base: a second copy becomes the insertion
    starts = offsets_of(copies)
    codes = codes.repeat(copies)
    codes[starts[:-1][has_insertion] + 1] = rng.integers(_BASES, size=has_insertion.sum())
    return Sequences(codes, starts[sequences.offsets])
