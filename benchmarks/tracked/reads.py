"""From raw reads to oligos: clustering, consensus and assignment."""

import numpy as np

from levbench import assign, cluster, consensus
from levbench.data.pools import simulate_pool

from . import Brief

_SIZES = 100, 4000  # oligos, with 13 reads each


class RawReads(Brief):
    params, param_names = (("plain", "raw-nanopore"), _SIZES), ("pool", "oligos")

    def setup_cache(self) -> dict:
        pools = {(k, n): simulate_pool(k, n) for k in self.params[0] for n in _SIZES}
        reads, _, oligos = pools["raw-nanopore", min(_SIZES)]
        cluster(reads), assign(reads, oligos)  # compiles
        return pools

    def setup(self, pools: dict, kind: str, oligos: int) -> None:
        self.reads, _, self.oligos = pools[kind, oligos]
        first_reads = self.reads[:200]
        cluster(first_reads), assign(first_reads, self.oligos[:2])  # loads the compiled loops

    def time_cluster(self, _: dict, kind: str, oligos: int) -> None:
        cluster(self.reads)

    def time_assign(self, _: dict, kind: str, oligos: int) -> None:
        assign(self.reads, self.oligos)

    peakmem_cluster, peakmem_assign = time_cluster, time_assign


class Consensus(Brief):
    params, param_names = ((100, 2000),), ("clusters",)

    def setup(self, clusters: int) -> None:
        reads, truth, _ = simulate_pool("noisy", clusters)
        self.clusters = [reads[np.flatnonzero(truth == each)].tolist() for each in range(clusters)]
        consensus(self.clusters[:2])  # compiles

    def time_consensus(self, clusters: int) -> None:
        consensus(self.clusters)

    peakmem_consensus = time_consensus
