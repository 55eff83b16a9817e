"""The last step for every kind of data: the width, the graded pairs and the digest."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil

import numpy as np

from levbench.data.clean import LENGTH_TOLERANCE
from levbench.data.dataset import Clusters, Dataset, Pairs
from levbench.data.graded import draw_graded
from levbench.data.stored import digest_of
from levbench.protocol import Pairing

PAIRS = 20_000  # for validation, and as many again for test
GRADED_PAIRS = 10_000  # likewise
WIDTH_STEP = 32  # a network can halve a multiple of this five times


def assemble(
    parts: list[Clusters],
    validation_pairs: Pairs,
    test_pairs: Pairs,
    *,
    pairing: Pairing,
    name: str,
    simulated: bool,
    origin: str,
    width: int | None,
    set_aside: Mapping[str, int],
) -> Dataset:
    """The data set of the training, validation and test `parts`. `Dataset` describes the rest."""
    train, validation, test = parts
    lengths = np.concatenate([part.sequences.lengths for part in parts])
    width = width or ceil(lengths.max() / WIDTH_STEP) * WIDTH_STEP
    median = np.median(lengths)
    limits = ceil((1 - LENGTH_TOLERANCE) * median), min(int((1 + LENGTH_TOLERANCE) * median), width)
    dataset = Dataset(
        name=name,
        simulated=simulated,
        origin=origin,
        width=width,
        set_aside={reason: count for reason, count in sorted(set_aside.items()) if count},
        digest="",
        train=train,
        validation=validation,
        test=test,
        validation_pairs=validation_pairs,
        test_pairs=test_pairs,
        validation_graded=draw_graded(validation, GRADED_PAIRS, limits, seed=3),
        test_graded=draw_graded(test, GRADED_PAIRS, limits, seed=4),
        pairing=pairing,
    )
    return replace(dataset, digest=digest_of(dataset))
