"""What the adapters of clustering programs share."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from levbench_baselines.tools.program import Program, write_fasta

READS = "reads.fasta"


class Clusterer(Program):
    """A program that clusters a FASTA file. A subclass gives `cluster_file`."""

    def cluster_file(self, folder: Path, reads: list[str], both_strands: bool) -> np.ndarray:
        """A label for each read of `READS` in that folder, where each is named by its number."""
        raise NotImplementedError

    def cluster(self, reads: list[str]) -> np.ndarray:
        return self._in_a_folder(reads, both_strands=False)

    def cluster_raw(self, reads: list[str]) -> np.ndarray:
        return self._in_a_folder(reads, both_strands=True)

    def _in_a_folder(self, reads: list[str], both_strands: bool) -> np.ndarray:
        with TemporaryDirectory() as folder:
            write_fasta(Path(folder, READS), reads)
            return self.cluster_file(Path(folder), reads, both_strands)


def representatives(memberships: Iterable[tuple[int, int]], reads: int) -> np.ndarray:
    """Each read's representative, from pairs of the two. A read that a program drops is its own."""
    labels = np.arange(reads)
    for read, representative in memberships:
        labels[read] = representative
    return labels
