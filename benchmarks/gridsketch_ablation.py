"""gridsketch without each of its parts: `python -m benchmarks.gridsketch_ablation DATA...`."""

import sys
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from levbench_baselines.gridsketch.layouts import WORD_BITS, Anchor, Part, layout_for, word_offsets
from levbench_baselines.gridsketch.method import GridSketch

import levbench

_LEFT_OUT = {
    "hashes": lambda part: part.anchor == Anchor.NONE,
    "anchored": lambda part: part.anchor in (Anchor.START, Anchor.END),
    "grids": lambda part: part.anchor != Anchor.NONE,
    "length": lambda part: False,
}


class Without(GridSketch):
    """gridsketch with the bits of some parts cleared. No other part gets their room."""

    name = "without"
    part: Literal["hashes", "anchored", "grids", "length"] = "hashes"

    def embed(self, sequences: levbench.Sequences) -> np.ndarray:
        vectors, layout = super().embed(sequences), layout_for(self.usual_length)
        words = vectors.view(f"u{WORD_BITS // 8}")
        for row, start in zip(layout, word_offsets(layout), strict=False):
            if _LEFT_OUT[self.part](Part(*row)):
                words[:, max(start, 1) : start + Part(*row).bits // WORD_BITS] = 0
        if self.part == "length":
            words[:, 0] = 10 * self.usual_length  # one value, which bounds no estimate
        return vectors


if __name__ == "__main__":
    variants = [Without(part=part) for part in _LEFT_OUT]  # type: ignore[arg-type]
    with TemporaryDirectory() as folder:
        table = levbench.run(
            "leaderboard",
            method=["gridsketch", "gridsketch[refine=false]", *variants],
            data=sys.argv[1:],
            out=folder,
        )
    errors = 100 * table.pivot_table("rel_all", "method", "dataset", sort=False)
    print(errors.to_markdown(floatfmt=".1f"))
