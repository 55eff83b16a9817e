"""levbench's own clustering and consensus, as tools that are told no more than any other."""

import re
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
from levbench_baselines.tools.clusterer import READS, Clusterer

from levbench import Tool, Tuning


class LevbenchCluster(Clusterer):
    """`levbench cluster` with no options, as a process of its own. It always tries both strands.

    With `with_consensus` it also writes each cluster's oligo, which its time then includes.
    """

    name = "levbench-cluster"

    with_consensus: bool = True

    def version(self) -> str:
        return version("levbench")

    def tune(self, tuning: Tuning) -> None:
        """There is nothing to choose. A first run compiles loops, which a user waits for once."""
        tuning.score()

    def cluster_file(self, folder: Path, reads: list[str], both_strands: bool) -> np.ndarray:
        options = "--jobs 1 --out out.tsv" + " --consensus oligos.fasta" * self.with_consensus
        self.run_in(folder, sys.executable, "-m", "levbench", "cluster", READS, *options.split())
        if self.with_consensus:
            records = re.findall(r">(\d+).*\n(\w*)", (folder / "oligos.fasta").read_text())
            self.consensus_of_label = {int(label): oligo for label, oligo in records}
        return np.loadtxt(folder / "out.tsv", int, skiprows=1, usecols=1, ndmin=1)


class LevbenchConsensus(Tool):
    """`levbench.consensus`, which learns the error rates from the reads that it is given."""

    name = "levbench-consensus"

    def version(self) -> str:
        return version("levbench")

    def tune(self, tuning: Tuning) -> None:
        """There is nothing to choose. A first call loads the compiled loops."""
        tuning.score()

    def consensus(self, clusters: list[list[str]], length: int | None) -> list[str]:
        from levbench.reads.consensus import consensus  # so that listing the tools loads no numba

        return consensus(clusters, length)
