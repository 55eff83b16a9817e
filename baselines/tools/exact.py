"""Exact Levenshtein distance from RapidFuzz: what an embedding has to beat."""

from importlib.metadata import version

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from levbench import Tool, Tuning

_SHARE_OF_PAIRS = 0.99  # of homologous validation pairs, that the all-pairs cutoff covers
_SHARE_OF_READS = (
    0.999  # of validation reads, that the search's cutoff leaves in reach of their own
)
_TUNING_READS = 20_000
_QUERIES_AT_ONCE = 512


class _RapidFuzz(Tool):
    def version(self) -> str:
        return version("rapidfuzz")


class ExactPairs(_RapidFuzz):
    """RapidFuzz's `cpdist`: the exact distance of each given pair."""

    name = "exact-cpdist"

    def compare_pairs(self, a: list[str], b: list[str]) -> np.ndarray:
        return cpdist(a, b, scorer=Levenshtein.distance)


class ExactAllPairs(_RapidFuzz):
    """RapidFuzz's `cdist`: the exact distance between every two reads."""

    name = "exact-cdist"

    def compare_all(self, a: list[str], b: list[str]) -> np.ndarray:
        return cdist(a, b, scorer=Levenshtein.distance)


class ExactNearPairs(_RapidFuzz):
    """RapidFuzz's `cdist`, giving up on each pair beyond `cutoff` edits.

    By default the cutoff covers 99% of the homologous validation pairs.
    """

    name = "exact-cdist-cutoff"

    cutoff: int | None = None

    def tune(self, tuning: Tuning) -> None:
        if self.cutoff is None:
            pairs = tuning.validation_pairs
            self.cutoff = int(np.quantile(pairs.distance[pairs.homologous], _SHARE_OF_PAIRS))

    def compare_all(self, a: list[str], b: list[str]) -> np.ndarray:
        return cdist(a, b, scorer=Levenshtein.distance, score_cutoff=self.cutoff)


class ExactSearch(_RapidFuzz):
    """Exact Levenshtein distance between every two sequences, from RapidFuzz.

    A search gives up on each reference beyond `cutoff` edits. By default 99.9% of the validation
    reads are within the cutoff of their own references. `all_distances` has no cutoff.
    """

    name = "exact"

    cutoff: int | None = None

    def tune(self, tuning: Tuning) -> None:
        clusters = tuning.validation
        reads = np.setdiff1d(np.arange(len(clusters.sequences)), clusters.offsets)[:_TUNING_READS]
        if self.cutoff is None and len(reads):
            references = clusters.offsets[clusters.labels[reads]]
            sides = (clusters.sequences[side].tolist() for side in (reads, references))
            edits = cpdist(*sides, scorer=Levenshtein.distance)
            self.cutoff = int(np.quantile(edits, _SHARE_OF_READS, method="higher"))

    def all_distances(self, a: list[str], b: list[str]) -> np.ndarray:
        return cdist(a, b, scorer=Levenshtein.distance)

    def search(
        self, queries: list[str], references: list[str], k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        found, distance = np.full((len(queries), k), -1), np.full((len(queries), k), np.inf)
        reach = np.inf if self.cutoff is None else self.cutoff
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            rows = cdist(
                queries[first : first + _QUERIES_AT_ONCE],
                references,
                scorer=Levenshtein.distance,
                score_cutoff=self.cutoff,
                dtype=np.int16,
            )
            for query, edits in enumerate(rows, first):
                in_reach = np.flatnonzero(edits <= reach)
                nearest = in_reach[edits[in_reach].argsort(kind="stable")[:k]]
                found[query, : len(nearest)], distance[query, : len(nearest)] = (
                    nearest,
                    edits[nearest],
                )
        return found, distance
