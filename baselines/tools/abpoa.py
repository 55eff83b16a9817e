"""abPOA (Gao and others 2021), which takes a consensus by partial order alignment."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from levbench_baselines.tools.program import write_fasta
from levbench_baselines.tools.tunable import SWITCH, Option, Tunable


class AbPoa(Tunable):
    """`abpoa`, from Debian's package `abpoa`, on all the clusters in one process.

    It has no use for the oligos' length. A match scores 2, and `mismatch`, `gap_open` and
    `gap_extend` are costs. `progressive` aligns the reads along a guide tree, and not in their
    order. Any that is left open is chosen on validation clusters.
    """

    name = "abpoa"

    gap_open: int | None = None
    mismatch: int | None = None
    gap_extend: int | None = None
    progressive: bool | None = None

    options: ClassVar = {
        "gap_open": Option((0, 1, 2, 4, 8), 4),
        "mismatch": Option((1, 2, 3, 4, 6), 4),
        "gap_extend": Option((1, 2, 3, 4), 2),
        "progressive": SWITCH,
    }

    def version(self) -> str:
        return self.execute("abpoa", "--version").strip()

    def consensus(self, clusters: list[list[str]], length: int | None) -> list[str]:
        setting = self.setting()
        command = (
            f"abpoa -X {setting['mismatch']} -O {setting['gap_open']},0 -E {setting['gap_extend']} "
            f"{'-p' if setting['progressive'] else ''} -o out -l files"
        )
        with TemporaryDirectory() as folder:
            names = [f"{number}.fasta" for number in range(len(clusters))]
            for name, reads in zip(names, clusters, strict=True):
                write_fasta(Path(folder, name), reads)
            Path(folder, "files").write_text("".join(f"{name}\n" for name in names))
            self.run_in(folder, *command.split())
            return Path(folder, "out").read_text().splitlines()[1::2]
