"""`levbench assign` beside minimap2 on CNR's reads, as whole processes on one thread.

    python -m benchmarks.assign CNR_FOLDER [--times 10]

The set is enlarged by renaming its four letters in other ways. That gives new references and new
reads, with real errors and no repeats. Times are processor seconds, and both search both strands.
"""

import argparse
import os
import shutil
import subprocess
import sys
from itertools import islice, permutations
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from levbench.data.local import read_clusters
from levbench.io.inputs import Input

# From the most accurate of these on such reads to the fastest.
MINIMAP2_SETTINGS = "-k10 -w3", "-k12 -w1", "-k12 -w3", "-k13 -w5", "-k15 -w10"
_MINIMAP2 = "minimap2 -t1 -m15 -n2 --secondary=no"
_PAF_TARGET = 5  # the column with the reference's name
_RENAMINGS = list(permutations("ACGT"))


def write_pool(cnr: Path, times: int, reads: Path, references: Path) -> int:
    """Write FASTA files in which a read is named `REFERENCE_NUMBER`. Gives the number of reads."""
    files = (Input(cnr / name, name) for name in ("Clusters.txt", "Centers.txt"))
    clusters, *_ = read_clusters([next(files)], next(files))
    with reads.open("w") as read_file, references.open("w") as reference_file:
        for copy, letters in enumerate(islice(_RENAMINGS, times)):
            renaming = str.maketrans("ACGT", "".join(letters))
            for name, (reference, members) in enumerate(clusters, copy * len(clusters)):
                reference_file.write(f">{name}\n{reference.translate(renaming)}\n")
                for number, read in enumerate(members):
                    read_file.write(f">{name}_{number}\n{read.translate(renaming)}\n")
    return times * sum(len(members) for _, members in clusters)


def seconds_for(command: list[str], out: Path) -> float:
    """Run a command with its standard output in a file."""
    before = os.times()
    with out.open("w") as file:
        subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, check=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])  # the children's user and system time


def count_right(table: Path, column: int) -> int:
    """How many reads have their own reference in their first row."""
    found: dict[str, str] = {}
    with table.open() as file:
        for cells in (line.split("\t") for line in file):
            found.setdefault(cells[0], cells[column])
    return sum(read.partition("_")[0] == reference for read, reference in found.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cnr", type=Path, help="holds Clusters.txt and Centers.txt")
    parser.add_argument("--times", type=int, default=10, choices=range(1, len(_RENAMINGS) + 1))
    options = parser.parse_args()
    if not shutil.which("minimap2"):
        parser.error("minimap2 is not installed")

    with TemporaryDirectory() as folder:
        reads, references, out = (Path(folder, name) for name in ("reads", "references", "out"))
        ours = [sys.executable, "-m", "levbench", "assign", str(reads), "--jobs", "1"]
        ours += ["--references", str(references), "--out", "-"]
        write_pool(options.cnr, 1, reads, references)
        seconds_for(ours, out)  # compiles
        total = write_pool(options.cnr, options.times, reads, references)

        results = {"levbench assign": (seconds_for(ours, out), count_right(out, 1))}
        for setting in MINIMAP2_SETTINGS:
            command = f"{_MINIMAP2} {setting}"
            seconds = seconds_for([*command.split(), str(references), str(reads)], out)
            results[command] = seconds, count_right(out, _PAF_TARGET)

    our_seconds, _ = results["levbench assign"]
    rows = [
        [f"`{program}`", f"{100 * right / total:.3f}", f"{took:.1f}", f"{took / our_seconds:.1f}"]
        for program, (took, right) in results.items()
    ]
    headers = [f"{total:,} reads", "% right", "seconds", "× our time"]
    print(tabulate(rows, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
