"""What `embed` and `cluster` share: a file of reads meets a saved model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from levbench.errors import UserError
from levbench.sequences import Sequences, TooLong


@contextmanager
def naming_long_reads(path: Path, names: Sequence[str], reads: Sequences) -> Iterator[None]:
    """A model sees only a batch. The user needs to know which of the file's reads it refuses."""
    try:
        yield
    except TooLong as error:
        long = np.flatnonzero(reads.lengths > error.width)
        raise UserError(
            f"{path}: read {names[long[0]]} has {reads.lengths[long[0]]} nt and this model takes "
            f"at most {error.width}: remove the reads longer than that ({len(long):,} of "
            f"{len(reads):,}), or use a method that takes any length"
        ) from None
