"""The consensus beside abPOA, on the Clustered Nanopore Reads, with one thread.

    pip install pyabpoa
    python -m benchmarks.consensus CNR_FOLDER

The folder holds Centers.txt and Clusters.txt. Each cluster that has enough reads gives a random 3,
5 or 10 of them. Settings were chosen on the even clusters, and the odd ones are held out. The
references only score the results.
"""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from time import process_time

import pyabpoa
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from levbench.io.clustered import read_blocks
from levbench.io.inputs import rereadable
from levbench.reads.consensus import consensus

Cluster = tuple[str, list[str]]  # a reference and its reads
Contestant = Callable[[list[list[str]]], list[str]]

LENGTH = 110
COVERAGES = (3, 5, 10)
DRAWS = 5
# Of 14 settings, this was the fastest, and recovered the most oligos over the three coverages.
TUNED_ABPOA = {"mismatch": 3, "gap_open1": 0, "gap_ext1": 3, "gap_open2": 0}


def abpoa(settings: dict[str, int], clusters: list[list[str]]) -> list[str]:
    """abPOA's consensus of each cluster. It cannot be told a length."""
    aligner = pyabpoa.msa_aligner(**settings)
    return [aligner.msa(reads, out_cons=True, out_msa=False).cons_seq[0] for reads in clusters]


CONTESTANTS: dict[str, Contestant] = {
    "levbench, given the length": partial(consensus, length=LENGTH),
    "levbench": consensus,
    "abPOA, tuned": partial(abpoa, TUNED_ABPOA),
    "abPOA": partial(abpoa, {}),
}


def read_clusters(folder: Path) -> list[Cluster]:
    """Each reference with its reads."""
    references = (folder / "Centers.txt").read_text().split()
    with rereadable(folder / "Clusters.txt") as file:
        _, blocks = read_blocks(file)
    if len(blocks) > len(references):  # the file opens or closes with a separator
        blocks = blocks[:-1] if blocks[0] else blocks[1:]
    return list(zip(references, blocks, strict=True))


def measured(contestant: Contestant, clusters: list[Cluster], coverage: int) -> str:
    """The mean share recovered exactly, and the median processor time for a cluster."""
    clusters = [(reference, reads) for reference, reads in clusters if len(reads) >= coverage]
    shares, seconds = [], []
    for seed in range(DRAWS):
        rng = random.Random(seed)
        drawn = [rng.sample(reads, coverage) for _, reads in clusters]
        start = process_time()
        oligos = contestant(drawn)
        seconds.append((process_time() - start) / len(clusters))
        shares.append(mean(a == b for a, (b, _) in zip(oligos, clusters, strict=True)))
    return f"{mean(shares):.1%} in {1000 * median(seconds):.2f} ms"


def main(folder: Path) -> None:
    """Print a table for each half of the clusters."""
    clusters = read_clusters(folder)
    consensus([reads for _, reads in clusters[:10]])  # compiles, or loads what was compiled
    for title, half in ("development", clusters[::2]), ("held out", clusters[1::2]):
        rows = [
            [name, *(measured(contestant, half, coverage) for coverage in COVERAGES)]
            for name, contestant in CONTESTANTS.items()
        ]
        headers = [title, *(f"{coverage} reads" for coverage in COVERAGES)]
        print(tabulate(rows, headers, "github"), end="\n\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
