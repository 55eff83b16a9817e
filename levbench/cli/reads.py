"""What `embed` and `cluster` share: files of reads meet a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from levbench.errors import UserError
from levbench.io.locate import locate
from levbench.io.outputs import check_not_an_input, check_output
from levbench.io.reads import Reads
from levbench.keys.code import code_on_disk
from levbench.keys.opened import OpenedFiles
from levbench.model import Model, load_model
from levbench.sequences import TooLong


def check_files(
    out: Path, reads: list[Path], others: list[Path | None], *, is_binary: bool = False
) -> None:
    """Refuse a missing input, or an output that is unsafe, before anything is read."""
    check_output(out, [*locate(reads).paths, *filter(None, others)], is_binary=is_binary)


def model_for(out: Path, path: Path, plugins: list[Path], device: str = "cpu") -> Model:
    """Open a model, unless `out` is among the files that its method needs."""
    with (opened := OpenedFiles()).watching():
        model = load_model(path, plugins=plugins, device=device)
    check_not_an_input(out, opened.paths(code_on_disk(model.method)))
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
