"""From clusters to a data set. Splits and pairs follow from the content alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

import numpy as np

from levbench.data.clean import Cluster, clean, pack, unpack
from levbench.data.dataset import Clusters, Dataset
from levbench.data.pairs import draw_pairs
from levbench.data.stored import digest_of
from levbench.errors import UserError

MIN_CLUSTERS = 10  # two each for validation and test, so that both have unrelated pairs
PAIRS = 20_000
WIDTH_STEP = 32


def make_dataset(
    clusters: Clusters | list[Cluster],
    *,
    name: str = "clusters",
    simulated: bool = False,
    origin: str = "Clusters supplied by the user.",
    width: int | None = None,
    set_aside: Mapping[str, int] | None = None,
) -> Dataset:
    """Clean the clusters, split them 60/20/20, and draw the validation and test pairs.

    A `width` sets aside longer reads. `set_aside` counts the reads that were lost earlier.
    """
    kept, lost = clean(
        unpack(clusters) if isinstance(clusters, Clusters) else clusters, name, width
    )
    lost += Counter(set_aside)
    if len(kept) < MIN_CLUSTERS:
        why = "".join(f" (reads set aside, {reason}: {n:,})" for reason, n in lost.most_common(1))
        raise UserError(
            f"{name}: too few clusters to split: {len(kept)} have usable reads{why}; "
            f"give at least {MIN_CLUSTERS}"
        )
    train, validation, test = _split(kept)
    pairs = draw_pairs(validation, PAIRS, seed=1), draw_pairs(test, PAIRS, seed=2)
    if not all(map(len, pairs)):
        raise UserError(
            f"{name}: no validation or no test cluster holds two different sequences: "
            "give more clusters, or more reads with errors in each"
        )
    longest = max(int(part.sequences.lengths.max()) for part in (train, validation, test))
    width = width or -(-longest // WIDTH_STEP) * WIDTH_STEP
    reasons = dict(sorted(lost.items()))
    dataset = Dataset(name, simulated, origin, width, reasons, "", train, validation, test, *pairs)
    return replace(dataset, digest=digest_of(dataset))


def _split(clusters: list[Cluster]) -> list[Clusters]:
    # A hash of the content shuffles the clusters, whatever order they came in.
    clusters.sort(key=lambda cluster: sha256((cluster[0] or cluster[1][0]).encode()).digest())
    rng = np.random.default_rng(0)
    for _, reads in clusters:
        rng.shuffle(reads)  # sorted reads would put copies side by side
    fifth = round(len(clusters) / 5)
    parts = clusters[: -2 * fifth], clusters[-2 * fifth : -fifth], clusters[-fifth:]
    return [pack(part, has_references=bool(clusters[0][0])) for part in parts]
