"""VSEARCH (Rognes, Flouri, Nichols, Quince and Mahé 2016), the greedy clusterer of amplicons."""

import re
from pathlib import Path
from typing import ClassVar

import numpy as np
from levbench_baselines.tools.clusterer import READS, Clusterer, representatives
from levbench_baselines.tools.tunable import SWITCH, Option, Tunable

# The program's own gap costs are made for genes, where gaps are rarer than in noisy reads.
_FREE_ENDS = "--iddef 2 --gapopen 4I/2E --gapext 2I/1E"
_WHOLE_READS = "--iddef 1 --gapopen 4 --gapext 2"
# It would otherwise ask for 12 shared words, mask repeats and drop reads under 32 nt.
_SENSITIVE = "--minwordmatches 3 --qmask none --minseqlength 1"


class Vsearch(Clusterer, Tunable):
    """`vsearch`, from Debian's package `vsearch`. It merges equal reads, and clusters the rest.

    `identity` is the share of an alignment that must match, and `end_gaps` counts gaps at its ends
    against that. `word` is the length of the words that propose centroids, of which a read tries
    up to `rejects` in vain. `by_length` takes the longest reads first, and not the commonest. Any
    that is left open is chosen on validation clusters.
    """

    name = "vsearch"

    identity: float | None = None
    word: int | None = None
    end_gaps: bool | None = None
    by_length: bool | None = None
    rejects: int | None = None

    options: ClassVar = {
        "identity": Option((0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97), 0.85),
        "word": Option((5, 6, 8, 10, 12), 8),
        "end_gaps": SWITCH,
        "by_length": SWITCH,
        "rejects": Option((1, 4, 32), 1),
    }

    def version(self) -> str:
        return re.findall(r"vsearch v([\d.]+)", self.execute("vsearch", "--version"))[0]

    def cluster_file(self, folder: Path, reads: list[str], both_strands: bool) -> np.ndarray:
        setting, strand = self.setting(), f"--strand {'both' if both_strands else 'plus'}"
        merging = f"--derep_fulllength {READS} --minseqlength 1 --sizeout --output distinct"
        clustering = (
            f"{'--cluster_fast' if setting['by_length'] else '--cluster_size'} distinct --sizein "
            f"--id {setting['identity']} {_WHOLE_READS if setting['end_gaps'] else _FREE_ENDS} "
            f"--wordlength {setting['word']} --maxrejects {setting['rejects']} {_SENSITIVE}"
        )
        labels = np.arange(len(reads))
        for step in merging, clustering:
            self.run_in(folder, *f"vsearch {step} {strand} --threads 1 --uc table".split())
            labels = representatives_in((folder / "table").read_text(), len(reads))[labels]
        return labels


def representatives_in(uc: str, reads: int) -> np.ndarray:
    """Each read's centroid, from a `.uc` table. A name is a number, perhaps with `;size=N`."""
    hits = re.findall(r"^H\t.*\t(\d+)\S*\t(\d+)\S*$", uc, re.MULTILINE)
    return representatives(((int(read), int(centroid)) for read, centroid in hits), reads)
