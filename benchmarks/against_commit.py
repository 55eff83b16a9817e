"""Reading a million gzipped FASTQ reads, beside an earlier commit.

    python -m benchmarks.against_commit [COMMIT]

Both sides run in turn in fresh processes, on one core where the system can say so.
"""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from xopen import xopen

ROOT = Path(__file__).parents[1]
RELEASED = "105d7c7"
_READS, _LENGTH, _REPEATS = 1_000_000, 152, 5
_TIME_READING = """
import importlib.util, sys, time
is_old = importlib.util.find_spec("levbench.data.read")
reader = importlib.import_module("levbench.data.read" if is_old else "levbench.io.layouts")
start = time.perf_counter()
reader.read_reads(sys.argv[1])
print(time.perf_counter() - start)
"""


def write_reads(path: Path) -> None:
    """Random reads with Illumina's headers and binned qualities."""
    rng = np.random.default_rng(0)
    bases, qualities = (
        rng.choice(np.frombuffer(letters, np.uint8), (_READS, _LENGTH))
        for letters in (b"ACGT", b"FFFFFF:,")
    )
    with xopen(path, "wb") as file:
        for number, (read, quality) in enumerate(zip(bases, qualities, strict=True)):
            header = b"@M0:1:FC:1:1101:%d 1:N:0:1" % number
            file.write(b"%s\n%s\n+\n%s\n" % (header, read.tobytes(), quality.tobytes()))


def seconds(source: Path, reads: Path) -> float:
    """How long the levbench in this folder takes."""
    command = [sys.executable, "-c", _TIME_READING, str(reads)]
    return float(subprocess.check_output(command, cwd=source))


if __name__ == "__main__":
    commit = sys.argv[1] if sys.argv[1:] else RELEASED
    if sys.platform == "linux":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "levbench"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        write_reads(reads := Path(folder, "reads.fastq.gz"))
        times = [(seconds(Path(folder), reads), seconds(ROOT, reads)) for _ in range(_REPEATS)]
    earlier, now = map(median, zip(*times, strict=True))
    print(f"{commit}: {earlier:.2f} s; now: {now:.2f} s; {earlier / now:.1f} times as fast")
