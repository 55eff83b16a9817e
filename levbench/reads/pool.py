"""From raw reads to trimmed ones, with what the first look at them has shown."""

from typing import NamedTuple

import numpy as np

from levbench.reads.distinct import Distinct
from levbench.reads.mates import find_mates
from levbench.reads.noise import Noise, estimate_noise
from levbench.reads.spans import Spans
from levbench.reads.trimming import Trimmer
from levbench.sequences import Sequences

_SURVEYED_READS = 500_000


class Pool(NamedTuple):
    """Reads without their adapters and ragged ends. Nothing here depends on their order.

    Attributes:
        reads: Each read as it was given, less what was cut.
        cuts: Two rows: the bases cut from the start of each read, and those from its end.
        noise: What two reads of one oligo seem to differ by.
    """

    reads: Spans
    cuts: np.ndarray
    noise: Noise

    @classmethod
    def of(cls, sequences: Sequences) -> Pool:
        """Trim some reads, of which there is at least one."""
        raw = Spans.of(sequences)
        surveyed, share_repeated = _survey(raw)
        mates = find_mates(surveyed)
        trimmer = Trimmer(surveyed, mates)
        noise = estimate_noise(surveyed.cut(*trimmer.cuts(surveyed)), mates, share_repeated)
        cuts = trimmer.cuts(raw)
        return cls(raw.cut(*cuts) if cuts.any() else raw, cuts, noise)


def _survey(raw: Spans) -> tuple[Spans, float]:
    """Distinct reads in random order, each on a strand it was read on, and the share repeated."""
    distinct = Distinct.among(raw)
    times_turned = np.bincount(distinct.of_read, distinct.turned)[:_SURVEYED_READS]
    was_never_read_so = times_turned == distinct.copies[:_SURVEYED_READS]
    surveyed = distinct.reads.take(np.arange(len(times_turned))).turn(was_never_read_so)
    return surveyed, distinct.copies[distinct.copies > 1].sum() / raw.size
