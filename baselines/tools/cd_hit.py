"""CD-HIT (Fu, Niu, Zhu, Wu and Li 2012), the greedy clusterer."""

import re
from pathlib import Path
from statistics import median
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Le
from levbench_baselines.tools.clusterer import READS, Clusterer
from levbench_baselines.tools.tunable import SWITCH, Option, Tunable

_PLUMBING = "-T 1 -M 0 -d 0"  # one thread, no limit on memory, and whole names in the output
_CHEAP_GAPS = "-gap -2 -gap-ext -1"
_LOCAL = "-G 0 -aS 0.7"  # identity within a local alignment that spans 70% of the shorter read
_USUAL_BAND, _BAND_PER_BASE = 20, 0.02  # long reads drift further from the diagonal


class CdHit(Clusterer, Tunable):
    """`cd-hit-est`, from Debian's package `cd-hit`.

    `identity` is the share of a read that must match its cluster's representative, and `word` is
    the length of the words that filter pairs. `cheap_gaps` suits reads with many insertions and
    deletions, `local` ignores their ends, and `nearest` joins the best cluster and not the first.
    Any that is left open is chosen on validation clusters. `both_strands` tries each read's
    reverse complement even where all are on one strand.
    """

    name = "cd-hit"

    identity: Annotated[float, Ge(0.8), Le(1)] | Literal["auto"] = "auto"
    word: int | None = None
    cheap_gaps: bool | None = None
    local: bool | None = None
    nearest: bool | None = None
    both_strands: bool = False

    options: ClassVar = {
        "identity": Option((0.8, 0.83, 0.86, 0.9, 0.93, 0.95, 0.97), 0.9),
        "word": Option((5, 6, 7, 8, 9, 10, 11), 9),
        "cheap_gaps": Option((False, True), True),
        "local": SWITCH,
        "nearest": SWITCH,
    }

    def version(self) -> str:
        usage = self.execute("cd-hit-est", "-h", check=False)
        return re.findall(r"CD-HIT version (\S+)", usage)[0]

    def cluster_file(self, folder: Path, reads: list[str], both_strands: bool) -> np.ndarray:
        setting = self.setting()
        band = max(_USUAL_BAND, int(_BAND_PER_BASE * median(map(len, reads))))
        command = (
            f"cd-hit-est -i {READS} -o out {_PLUMBING} -r {both_strands or self.both_strands:d} "
            f"-c {setting['identity']} -n {setting['word']} -g {setting['nearest']:d} -b {band} "
            f"{_CHEAP_GAPS if setting['cheap_gaps'] else ''} {_LOCAL if setting['local'] else ''}"
        )
        self.run_in(folder, *command.split())
        return labels_in((folder / "out.clstr").read_text(), len(reads))


def labels_in(clstr: str, reads: int) -> np.ndarray:
    """Each read's cluster, from a `.clstr` file in which the reads are named by their numbers.

    CD-HIT drops reads of 10 nt or less, and each of those becomes a cluster of its own.
    """
    clusters = clstr.split(">Cluster")[1:]
    labels = len(clusters) + np.arange(reads)
    for label, members in enumerate(clusters):
        labels[list(map(int, re.findall(r">(\d+)\.\.\.", members)))] = label
    return labels
