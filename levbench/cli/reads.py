"""What `embed` and `cluster` share: files of reads meet a saved model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from levbench.errors import UserError
from levbench.io.outputs import check_not_an_input
from levbench.io.reads import Reads
from levbench.sequences import TooLong

if TYPE_CHECKING:
    from levbench.model import Model


def model_for(
    outputs: Mapping[str, Path], path: Path, plugins: list[Path], device: str = "cpu"
) -> Model:
    """Open a model, unless an option's output is among the files that its method needs."""
    from levbench.keys.code import code_on_disk  # `cluster` seldom needs these, and starts sooner
    from levbench.keys.opened import OpenedFiles
    from levbench.model import load_model

    with (opened := OpenedFiles()).watching():
        model = load_model(path, plugins=plugins, device=device)
    for option, out in outputs.items():
        check_not_an_input(out, opened.paths(code_on_disk(model.method)), option)
    return model


@contextmanager
def naming_long_reads(reads: Reads) -> Iterator[None]:
    """A model sees only a batch. The user needs to know which of the reads it refuses."""
    try:
        yield
    except TooLong as error:
        lengths = reads.sequences.lengths
        long = np.flatnonzero(lengths > error.width)
        raise UserError(
            f"read {reads.names[long[0]]} has {lengths[long[0]]} nt and this model takes at most "
            f"{error.width}: remove the reads longer than that ({len(long):,} of {len(reads):,}), "
            "or use a method that takes any length"
        ) from None
