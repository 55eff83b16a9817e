"""Time and peak memory on inputs too large for the tests.

    python -m benchmarks.large_files [--lcrc FOLDER] [CHECK ...]

Each load runs in a fresh process with an empty cache. The files are made in a temporary folder.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from levbench.data.clean import unpack
from levbench.data.load import load_dataset
from levbench.data.simulate import Simulation, simulate
from levbench.io.layouts import read_reads
from levbench.sequences import Sequences

FOUNTAIN_BYTES = 1_977_247_465
# The child's own high-water mark: `getrusage` would carry over this process's.
_LOAD = r"""
import re, sys, time
from levbench.data.load import load_dataset
load_dataset("fountain-sim[oligos=50]")  # imports and compiled loops are not counted
for _ in "cold", "cached":
    start = time.perf_counter()
    load_dataset(*sys.argv[1:])
    print(time.perf_counter() - start)
print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""


def measure(label: str, *arguments: str | Path) -> float:
    with TemporaryDirectory() as cache:
        command = [sys.executable, "-c", _LOAD, *map(str, arguments)]
        output = subprocess.check_output(command, env=os.environ | {"LEVBENCH_CACHE": cache})
    cold, cached, peak = map(float, output.split())
    print(f"{label}: {cold:.1f} s, {peak * 1024 / 1e9:.2f} GB; cached, {cached:.2f} s", flush=True)
    return cold


def check_assignment(lcrc: Path, scratch: Path) -> None:
    """Nine more copies of each read, each with a base redrawn, so that few are repeats."""
    reads, rng = read_reads(lcrc / "reads.fastq.gz").sequences, np.random.default_rng(0)
    load_dataset(lcrc / "reads.fastq.gz", lcrc / "references.fasta")  # compiles its loops
    times = []
    with (scratch / "reads.fastq").open("w") as file:
        for copy in range(1, 11):
            codes = reads.codes.copy()
            if copy > 1:
                codes[reads.offsets[:-1] + rng.integers(reads.lengths)] = rng.integers(
                    4, size=len(reads)
                )
            changed = Sequences(codes, reads.offsets)
            file.writelines(f"@read\n{read}\n+\n{'I' * len(read)}\n" for read in changed)
            file.flush()
            if copy in (1, 10):
                times.append(measure(f"LCRC x {copy}", file.name, lcrc / "references.fasta"))
    print(f"ratio: {times[1] / times[0]:.1f}")


def check_binned(scratch: Path) -> None:
    """A file of DNA Fountain's size, layout and depth."""
    path = scratch / "binned.txt"
    with path.open("w") as file:
        seed = 0
        while file.tell() < FOUNTAIN_BYTES:
            for first, reads in unpack(simulate(Simulation(oligos=1000, coverage=178, seed=seed))):
                file.write("\n".join([first, "*" * 29, *reads, "", "", ""]))
            seed += 1
    measure(f"binned, {path.stat().st_size / 1e9:.2f} GB", path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help="simulated, assignment, binned (default: all)")
    parser.add_argument("--lcrc", type=Path, help="holds reads.fastq.gz and references.fasta")
    options = parser.parse_args()
    checks = options.checks or ["simulated", "assignment", "binned"]
    with TemporaryDirectory() as scratch:
        if "simulated" in checks:
            for name in "fountain-sim", "fountain-sim[oligos=200000]":
                measure(name, name)
        if "assignment" in checks and options.lcrc:
            check_assignment(options.lcrc, Path(scratch))
        elif "assignment" in checks:
            print("assignment: skipped, since it needs --lcrc")
        if "binned" in checks:
            check_binned(Path(scratch))


if __name__ == "__main__":
    main()
