"""Verifying by exact distance the candidates that an index has proposed."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from levbench.contracts.index import NOT_FOUND
from levbench.sequences import Sequences

_QUERIES_AT_ONCE = 4096  # whose candidates are held as strings


def best_verified(
    queries: Sequences, references: Sequences, candidates: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The k candidates of each query that are nearest to it by exact distance.

    Args:
        queries: The sequences that were looked up.
        references: The sequences among which they were looked up.
        candidates: For each query, a row of numbers of references, with -1 for none.
        k: How many to keep.

    Returns:
        The numbers of the references and their distances, each len(queries) by k, nearest first.
        A tie goes to the earlier candidate. Both are filled out with -1.
    """
    indices, edits = np.full((2, len(queries), k), NOT_FOUND)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = slice(start, start + _QUERIES_AT_ONCE)
        used = np.setdiff1d(candidates[batch], NOT_FOUND)
        texts = dict(zip(used.tolist(), references[used].tolist(), strict=True))
        rows = zip(queries[batch], candidates[batch].tolist(), strict=True)
        for number, (query, row) in enumerate(rows, start):
            choices = list(map(texts.get, row))  # RapidFuzz passes over a None
            nearest = extract(query, choices, scorer=Levenshtein.distance, limit=k)
            for rank, (_, distance, place) in enumerate(nearest):
                indices[number, rank], edits[number, rank] = row[place], distance
    return indices, edits
