"""minimap2 (Li 2018), which chains shared minimizers."""

import re
from typing import Any

from levbench_baselines.tools.aligner import HITS, QUERIES, REFERENCES, Aligner, Hit

# Seeds of k bases, one from each window of w, from the fastest to the most sensitive. The
# program's presets are made for genomes, and miss most short reads that are noisy.
_SEEDS = (15, 10), (13, 5), (11, 3), (11, 1), (10, 1), (9, 1), (8, 1), (7, 1)
_SEEDS_FOR_RELATIVES = ((11, 3),)  # where a common seed is no primer, and must be kept

_LONE_SEED = 12  # bases: a chain needs so many, in one seed or in two shorter ones
# A seed is common if it occurs this many times as often as chance has it, and this often besides.
_TIMES_CHANCE, _LEAST_COMMON = 8, 50


class Minimap2(Aligner):
    """`minimap2`, from Debian's package `minimap2`, on the forward strand and without alignment.

    `k` is the length of a seed, and `w` the window that each is drawn from. `common_seeds` keeps
    the seeds that very many references share. Any that is left open is chosen on validation reads.
    """

    name = "minimap2"

    k: int | None = None
    w: int | None = None
    common_seeds: bool | None = None

    def version(self) -> str:
        return self.execute("minimap2", "--version").strip()

    def search_settings(self) -> list[dict[str, Any]]:
        return self.with_given_values(
            {"k": k, "w": w, "common_seeds": common_seeds}
            for seeds, common_seeds in [(_SEEDS, False), (_SEEDS_FOR_RELATIVES, True)]
            for k, w in seeds
        )

    def index(self, bases: int) -> None:
        assert self.k
        by_chance = 2 * bases / 4**self.k  # a seed and its reverse complement count as one
        self._most_hits = 0 if self.common_seeds else int(_TIMES_CHANCE * by_chance) + _LEAST_COMMON
        self._least_seeds = 1 if self.k >= _LONE_SEED else 2
        self.run(f"minimap2 -t 1 -k {self.k} -w {self.w} -d index {REFERENCES}")

    def align(self, k: int) -> float:
        chains = f"-n {self._least_seeds} -m {_LONE_SEED} -f {self._most_hits} --for-only"
        runners_up = f"-N {k - 1} -p 0.01" if k > 1 else "--secondary=no"
        log = self.run(f"minimap2 -t 1 {chains} {runners_up} -o {HITS} index {QUERIES}")
        loaded = re.findall(r"mm_idx_stat::([\d.]+)", log)[-1]
        mapped = re.findall(r"worker_pipeline::([\d.]+)", log)[-1]
        return float(mapped) - float(loaded)

    def hit_in(self, line: str) -> Hit | None:
        query, _, _, _, _, reference, rest = line.split("\t", 6)
        return int(query), int(reference), int(re.findall(r"s1:i:(\d+)", rest)[0])
