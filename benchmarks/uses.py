"""Clustering beside its rival, on one thread.

    python -m benchmarks.uses [scale] [unseen] [--cnr FOLDER] [--lcrc FOLDER]

Linux only. The two folders hold real reads, which `levbench cluster` and CD-HIT then both cluster.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from levbench_baselines.tools.cd_hit import CdHit
from tabulate import tabulate

from benchmarks.ratios import as_in_a_cell
from levbench import Sequences
from levbench.data.local import read_clusters
from levbench.data.simulate import Simulation, simulate
from levbench.io.inputs import Input
from levbench.io.layouts import read_reads
from levbench.reads.strands import canonical
from levbench.tasks.cluster import pool_of, scores
from levbench.tasks.timing import timed_job

# The child's own high-water mark: `getrusage` would carry over this process's.
_COMMAND = """
import re, sys
from levbench.cli import app
app(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
_NANOPORE = {"substitution": 0.02, "insertion": 0.02, "deletion": 0.02, "quality": 8}
_UNSEEN: dict[str, dict] = {
    "60 nt": {"length": 60},
    "500 nt, 1% errors": {"length": 500, "substitution": 0.01},
    "coverage 1.5": {"coverage": 1.5, "oligos": 20_000},
    "coverage 1,000 of 30 oligos, 6% errors": {"coverage": 1000, "oligos": 30, **_NANOPORE},
    "primers of 45 + 45 in 150 nt": {"length": 150, "primer": 45},
    "6% errors, primers of 25 + 25": {"primer": 25, **_NANOPORE},
    "12% errors": {key: 2 * value for key, value in _NANOPORE.items()},
    "long deletions, of mean 15, in 15% of reads": {"long_deletion": 1e-3, "long_mean": 15},
}


def levbench_cluster(reads: Sequences) -> tuple[np.ndarray, float, float]:
    """Labels, seconds and gigabytes of the whole process."""
    with TemporaryDirectory() as folder:
        source, out = Path(folder, "in.fasta"), Path(folder, "out.tsv")
        with source.open("w") as file:
            file.writelines(f">{i}\n{read}\n" for i, read in enumerate(reads))
        words = ["cluster", str(source), "--jobs", "1", "--out", str(out)]
        start = perf_counter()
        peak = subprocess.check_output([sys.executable, "-c", _COMMAND, *words])
        took = perf_counter() - start
        return np.loadtxt(out, int, skiprows=1, usecols=1), took, float(peak) * 1024 / 1e9


def accuracy(labels: np.ndarray, truth: np.ndarray) -> float:
    """A_0.9 over all clusters. Reads with no known cluster count neither way."""
    known = truth >= 0
    return scores(labels[known], truth[known], truth.max() + 1)["a_0.9"]


def simulated(**settings: float) -> tuple[Sequences, np.ndarray]:
    """Shuffled reads, half of them reverse complements."""
    reads, truth, _ = pool_of([simulate(Simulation(**{"seed": 1} | settings))])  # type: ignore[arg-type]
    half = len(reads) // 2
    mixed = Sequences.concatenate([reads[:half], reads[half:].reverse_complement()])
    order = np.random.default_rng(0).permutation(len(reads))
    return mixed[order], truth[order]


def real(name: str, reads_file: Path, references: Path) -> list[list]:
    clusters, _ = read_clusters([Input(reads_file, name)], Input(references, name))
    owner = {canonical(read): i for i, (_, members) in enumerate(clusters) for read in members}
    if both_strands := name == "LCRC":
        reads = read_reads(reads_file).sequences
    else:
        reads = Sequences.of(read for _, members in clusters for read in members)
        reads = reads[np.random.default_rng(0).permutation(len(reads))]
    truth = np.array([owner.get(canonical(read), -1) for read in reads])
    runs = [levbench_cluster(reads) for _ in range(3)]
    ours = median(took for _, took, _ in runs)
    lines = [[name, "levbench cluster", accuracy(runs[0][0], truth), ours, ""]]
    # Lower identities are far slower: on LCRC, 0.85 takes minutes.
    for identity in (0.9, 0.95) if both_strands else (0.85, 0.88):
        tool = CdHit(identity=identity, both_strands=both_strands)
        rival = [timed_job(tool, tool.cluster, reads.tolist())]
        if rival[0][1] < 5:
            rival += [timed_job(tool, tool.cluster, reads.tolist()) for _ in range(2)]
        theirs = median(seconds for _, seconds in rival)
        setting = " ".join(["cd-hit-est", *tool.options()])
        lines.append(["", setting, accuracy(rival[0][0], truth), theirs, f"{theirs / ours:.1f}×"])
    return lines


def pools(settings: dict[str, dict]) -> None:
    lines = []
    for name, each in settings.items():
        reads, truth = simulated(**{"oligos": 3000} | each)
        labels, took, peak = levbench_cluster(reads)
        lines.append([name, f"{len(reads):,}", accuracy(labels, truth), took, peak])
    show(lines, ["pool", "reads", "A_0.9", "seconds", "GB"])


def show(lines: list[list], header: list[str]) -> None:
    print(tabulate(lines, header, "pipe", floatfmt=".4g"), end="\n\n", flush=True)


if __name__ == "__main__":
    as_in_a_cell()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--cnr", type=Path, help="holds Clusters.txt and Centers.txt")
    parser.add_argument("--lcrc", type=Path, help="holds reads.fastq.gz and references.fasta")
    given = parser.parse_args()
    columns = ["reads", "program", "A_0.9", "seconds", "slower by"]
    if given.cnr:
        show(real("CNR", given.cnr / "Clusters.txt", given.cnr / "Centers.txt"), columns)
    if given.lcrc:
        show(real("LCRC", given.lcrc / "reads.fastq.gz", given.lcrc / "references.fasta"), columns)
    if "scale" in given.parts:
        pools({f"{n:,} oligos": {"oligos": n, "coverage": 28} for n in (7200, 72_000)})
    if "unseen" in given.parts:
        pools(_UNSEEN)
