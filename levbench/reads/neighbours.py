"""Finding a read's neighbours: an index proposes candidates, and exact distance verifies them.

A read is here the number of a sequence in `DistinctReads`.
"""

from typing import NamedTuple, Self

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.contracts.method import Method
from levbench.indexes.lookup import Lookup
from levbench.model import embed
from levbench.reads.distinct import DistinctReads
from levbench.sequences import Sequences, reverse_complement


class Matches(NamedTuple):
    """Pairs of reads, as three arrays of one length.

    Attributes:
        query: The read that was looked up.
        neighbour: The read that was found for it.
        edits: Their exact distance, divided by the relative length of the longer one.
    """

    query: np.ndarray
    neighbour: np.ndarray
    edits: np.ndarray

    def take(self, chosen: np.ndarray) -> "Matches":
        """The pairs that a mask or an array of indices chooses."""
        return Matches(self.query[chosen], self.neighbour[chosen], self.edits[chosen])

    def within(self, max_edits: float) -> "Matches":
        """The pairs that are at most this far apart."""
        return self.take(self.edits <= max_edits)

    def nearest(self) -> "Matches":
        """Only the nearest pair of each query."""
        by_edits = np.argsort(self.edits, kind="stable")
        _, first_of_query = np.unique(self.query[by_edits], return_index=True)
        return self.take(by_edits[first_of_query])


class Targets:
    """A growing set of reads among which neighbours are sought, on one strand or on both."""

    def __init__(
        self, reads: DistinctReads, method: Method, index: Index, both_strands: bool, threads: int
    ) -> None:
        self._reads, self._method = reads, method
        self._both_strands, self._threads = both_strands, threads
        self._lookup = Lookup(index, Space.of(method, threads))
        # The index has a row for each strand of each read.
        self._read_of_row = np.empty(0, np.int64)
        self._text_of_row = np.empty(0, object)

    def add(self, reads: np.ndarray, vectors: np.ndarray) -> Self:
        """Add reads, given the vectors of the strand on which they were read."""
        if not len(reads):
            return self
        texts = self._reads.texts[reads]
        if self._both_strands:
            reversed_texts = [reverse_complement(text) for text in texts]
            reads = np.concatenate([reads, reads])
            texts = np.concatenate([texts, np.array(reversed_texts, dtype=object)])
            vectors = np.concatenate([vectors, embed(self._method, Sequences.of(reversed_texts))])
        self._read_of_row = np.concatenate([self._read_of_row, reads])
        self._text_of_row = np.concatenate([self._text_of_row, texts])
        self._lookup.add(vectors)
        return self

    def compare(
        self, queries: np.ndarray, vectors: np.ndarray, candidates: int, max_edits: float
    ) -> Matches:
        """Every pair of a query and one of its candidates, other than the query itself.

        Distances are exact up to `max_edits`. Of a greater one, only that much is known.
        """
        rows = self._lookup.nearest(vectors, candidates).ravel()
        queries = np.repeat(queries, candidates)
        is_found = rows != NOT_FOUND
        queries, rows = queries[is_found], rows[is_found]
        is_other = self._read_of_row[rows] != queries
        queries, rows = queries[is_other], rows[is_other]
        neighbours = self._read_of_row[rows]

        relative_length = self._reads.relative_length
        longer = np.maximum(relative_length[queries], relative_length[neighbours])
        distances = cpdist(
            self._reads.texts[queries].tolist(),
            self._text_of_row[rows].tolist(),
            scorer=Levenshtein.distance,
            score_cutoff=int(max_edits * longer.max(initial=0)),
            workers=self._threads,
        )
        return Matches(queries, neighbours, distances / longer)
