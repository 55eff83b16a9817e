"""Linclust (Steinegger and Söding 2018), the clusterer of MMseqs2 that takes linear time."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from levbench_baselines.tools.clusterer import READS, Clusterer, representatives
from levbench_baselines.tools.tunable import SWITCH, Option, Tunable

_CLUSTER_MODES = {True: 1, False: 2}  # connected components, or greedily from the longest read
# The reads are nucleotides, repeats are not masked, and coverage is that of the shorter read.
_READS_OF_OLIGOS = "--dbtype 2 --mask 0 --cov-mode 1"


class Mmseqs2(Clusterer, Tunable):
    """`mmseqs easy-linclust`, from Debian's package `mmseqs2`. It always tries both strands.

    `identity` is the share of an alignment that must match, and `coverage` the share of a read
    that it must span. Each read gives `kmers` words of `k` bases. `connected` joins all the reads
    that a chain of links connects. Any that is left open is chosen on validation clusters.
    """

    name = "mmseqs2"

    identity: float | None = None
    coverage: float | None = None
    k: int | None = None
    kmers: int | None = None
    connected: bool | None = None

    options: ClassVar = {
        "identity": Option((0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97), 0.85),
        "coverage": Option((0.3, 0.5, 0.8, 0.95), 0.8),
        "k": Option((10, 12, 15, 20), 15),
        "kmers": Option((20, 100), 100),
        "connected": SWITCH,
    }

    def version(self) -> str:
        return self.execute("mmseqs", "version").strip()

    def cluster_file(self, folder: Path, reads: list[str], both_strands: bool) -> np.ndarray:
        setting = self.setting()
        command = (
            f"mmseqs easy-linclust {READS} out scratch --threads 1 {_READS_OF_OLIGOS} "
            f"--min-seq-id {setting['identity']} -c {setting['coverage']} -k {setting['k']} "
            f"--kmer-per-seq {setting['kmers']} "
            f"--cluster-mode {_CLUSTER_MODES[setting['connected']]}"
        )
        self.run_in(folder, *command.split())
        table = np.loadtxt(folder / "out_cluster.tsv", int, usecols=(1, 0), ndmin=2)
        return representatives(table.tolist(), len(reads))
