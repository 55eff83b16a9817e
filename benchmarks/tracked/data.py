"""Reading, assigning, simulating and labelling."""

from pathlib import Path

from levbench.data.assigned import assign_whole
from levbench.data.pairs import draw_pairs
from levbench.data.simulate import Simulation, simulate
from levbench.io.layouts import read_reads

from . import Brief


class Data(Brief):
    params, param_names = ((200, 10_000),), ("oligos",)

    def setup(self, oligos: int) -> None:
        self.clusters = simulate(Simulation(oligos=oligos))
        self.reads = self.clusters.sequences
        self.references = self.reads[self.clusters.offsets[:-1]]
        records = (f"@read\n{read}\n+\n{'I' * len(read)}\n" for read in self.reads)
        Path("reads.fastq").write_text("".join(records))
        assign_whole(self.reads[:2], self.references[:2])  # compiles

    def time_read(self, oligos: int) -> None:
        read_reads("reads.fastq")

    def time_assign(self, oligos: int) -> None:
        assign_whole(self.reads, self.references)

    def time_simulate(self, oligos: int) -> None:
        simulate(Simulation(oligos=oligos))

    def time_label(self, oligos: int) -> None:
        draw_pairs(self.clusters, 2 * oligos, seed=0)

    def peakmem_read(self, oligos: int) -> None:
        self.time_read(oligos)

    def peakmem_assign(self, oligos: int) -> None:
        self.time_assign(oligos)

    def peakmem_simulate(self, oligos: int) -> None:
        self.time_simulate(oligos)

    def peakmem_label(self, oligos: int) -> None:
        self.time_label(oligos)
