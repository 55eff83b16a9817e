"""CD-HIT (Fu, Niu, Zhu, Wu and Li 2012), the greedy clusterer."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le

from levbench import Tool, Tuning

# The identities that tuning tries, each with a word length that CD-HIT's filter works well with.
WORD_LENGTHS = {0.95: 10, 0.9: 8, 0.88: 7, 0.85: 6, 0.8: 5}
_WORKING_ACCURACY = 0.5
_WORTHWHILE_GAIN = 0.01


class CdHit(Tool):
    """`cd-hit-est`, from Debian's package `cd-hit`.

    `identity` is the share of a read that must match its cluster's representative. At `auto` it is
    chosen on validation clusters. `both_strands` also tries each read's reverse complement.
    """

    name = "cd-hit"

    identity: Annotated[float, Ge(0.8), Le(1)] | Literal["auto"] = "auto"
    both_strands: bool = False

    def version(self) -> str:
        usage = self.execute("cd-hit-est", "-h", check=False)
        return re.findall(r"CD-HIT version (\S+)", usage)[0]

    def tune(self, tuning: Tuning) -> None:
        """Lower identities are far slower, so once one works, each next must gain a point."""
        if self.identity != "auto":
            return
        accuracy: dict[float, float] = {}
        for identity in WORD_LENGTHS:
            best_before = max(accuracy.values(), default=0)
            self.identity = identity
            accuracy[identity] = tuning.score()
            has_gained = accuracy[identity] >= best_before + _WORTHWHILE_GAIN
            if best_before > _WORKING_ACCURACY and not has_gained:
                break
        self.identity = max(accuracy, key=accuracy.__getitem__)

    def options(self) -> list[str]:
        """The options that decide its clusters."""
        word_length = next(n for least, n in WORD_LENGTHS.items() if float(self.identity) >= least)
        return f"-c {self.identity} -n {word_length} -r {self.both_strands:d}".split()

    def cluster(self, reads: list[str]) -> np.ndarray:
        with TemporaryDirectory() as folder:
            Path(folder, "in").write_text(
                "".join(f">{i}\n{read}\n" for i, read in enumerate(reads))
            )
            # One thread, no limit on memory, and whole names in the output.
            plumbing = ["-i", "in", "-o", "out", "-T", "1", "-M", "0", "-d", "0"]
            log = self.execute("cd-hit-est", *self.options(), *plumbing, folder=folder)
            labels = labels_in(Path(folder, "out.clstr").read_text(), len(reads))
        for megabytes in re.findall(r"maximum memory consumption: (\d+)M", log):
            self.peak_megabytes = float(megabytes)
        return labels


def labels_in(clstr: str, reads: int) -> np.ndarray:
    """Each read's cluster, from a `.clstr` file in which the reads are named by their numbers.

    CD-HIT drops reads of 10 nt or less, and each of those becomes a cluster of its own.
    """
    clusters = clstr.split(">Cluster")[1:]
    labels = len(clusters) + np.arange(reads)
    for label, members in enumerate(clusters):
        labels[list(map(int, re.findall(r">(\d+)\.\.\.", members)))] = label
    return labels
