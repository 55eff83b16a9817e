"""BWA-MEM (Li 2013), which extends exact matches from an FM-index."""

import re
from typing import Any

from levbench_baselines.tools.aligner import HITS, QUERIES, REFERENCES, Aligner, Hit

# The least length of a seed, and the multiple of it beyond which a match is searched for seeds
# inside it, from the fastest to the most sensitive.
_SEEDS = (17, 10.0), (13, 10.0), (11, 10.0), (10, 1.0), (9, 1.0)

# The scores for noisy reads, without that preset's demand for long chains, and a low bar for a hit.
_NOISY_READS = "-x ont2d -W 0 -T 15"
_UNMAPPED, _REVERSE_STRAND = 0x4, 0x10  # flags in SAM


class Bwa(Aligner):
    """`bwa mem`, from Debian's package `bwa`. It cannot be told to search one strand alone.

    `k` is the least length of a seed. A match over `reseed` times as long is searched for more
    seeds inside it. Either that is left open is chosen on validation reads.
    """

    name = "bwa"

    k: int | None = None
    reseed: float | None = None

    def version(self) -> str:
        return re.findall(r"Version: (\S+)", self.execute("bwa", check=False))[0]

    def search_settings(self) -> list[dict[str, Any]]:
        return self.with_given_values({"k": k, "reseed": reseed} for k, reseed in _SEEDS)

    def index(self, bases: int) -> None:
        self.run(f"bwa index {REFERENCES}")

    def align(self, k: int) -> float:
        seeds = f"-k {self.k} -r {self.reseed}"
        runners_up = "-a" if k > 1 else ""
        files = f"-o {HITS} {REFERENCES} {QUERIES}"
        log = self.run(f"bwa mem -t 1 {_NOISY_READS} {seeds} {runners_up} {files}")
        return sum(map(float, re.findall(r"Processed .* ([\d.]+) real sec", log)))

    def hit_in(self, line: str) -> Hit | None:
        if line.startswith("@"):
            return None
        query, flags, reference, rest = line.split("\t", 3)
        if int(flags) & (_UNMAPPED | _REVERSE_STRAND):
            return None
        return int(query), int(reference), int(re.findall(r"AS:i:(\d+)", rest)[0])
