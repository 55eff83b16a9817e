"""What the adapters of read aligners share: their files and their ranked hits."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from levbench_baselines.tools.program import Program, write_fasta

REFERENCES, QUERIES, HITS = "references.fasta", "queries.fasta", "hits"

Hit = tuple[int, int, int]  # a query, a reference, and a score for which higher is better

_CLOCK_STEP = 0.001  # seconds: the programs print their times to this


class Aligner(Program):
    """A program that indexes a FASTA file of references, and then maps reads to them.

    A subclass gives `index` and `align`, which work on the files named above. Each sequence in
    them is named by its number.
    """

    def index(self, bases: int) -> None:
        """Index `REFERENCES`, which holds that many bases."""
        raise NotImplementedError

    def align(self, k: int) -> float:
        """Map `QUERIES` into `HITS`, and return the seconds spent once the index was loaded."""
        raise NotImplementedError

    def hit_in(self, line: str) -> Hit | None:
        """The hit on the forward strand that a line of `HITS` holds, if it holds one."""
        raise NotImplementedError

    def prepare(self, references: list[str]) -> None:
        self.__dict__.update(self.search_settings()[0])  # for any parameter that is still open
        self._folder = TemporaryDirectory()  # which is removed along with this object
        self._write(REFERENCES, references)
        self.index(sum(map(len, references)))

    def search(
        self, queries: list[str], references: list[str], k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        self._write(QUERIES, queries)
        self.query_seconds = max(self.align(k), _CLOCK_STEP)
        with Path(self._folder.name, HITS).open() as lines:
            return best_hits(filter(None, map(self.hit_in, lines)), len(queries), k)

    def run(self, command: str) -> str:
        """Run a command beside the files, and return all that it printed."""
        return self.run_in(self._folder.name, *command.split())

    def with_given_values(self, settings: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        """The settings without repeats, once each parameter that the user set has that value."""
        given = {key: value for key, value in self.parameter_values().items() if value is not None}
        merged = [setting | given for setting in settings]
        return [setting for i, setting in enumerate(merged) if setting not in merged[:i]]

    def _write(self, name: str, sequences: list[str]) -> None:
        write_fasta(Path(self._folder.name, name), sequences)


def best_hits(hits: Iterable[Hit], queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's k references with the highest scores, as `Tool.search` returns them."""
    scores: list[dict[int, int]] = [{} for _ in range(queries)]
    for query, reference, score in hits:
        scores[query][reference] = max(score, scores[query].get(reference, score))
    found, negated_scores = np.full((queries, k), -1), np.full((queries, k), np.inf)
    for query, score_of in enumerate(scores):
        best = sorted(score_of, key=score_of.__getitem__, reverse=True)[:k]
        found[query, : len(best)] = best
        negated_scores[query, : len(best)] = [-score_of[reference] for reference in best]
    return found, negated_scores
