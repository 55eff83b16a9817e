"""From clusters to a data set. Splits and pairs follow from the content alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from math import ceil

import numpy as np

from levbench.data.clean import LENGTH_TOLERANCE, clean, pack, unpack
from levbench.data.dataset import MIN_CLUSTERS, Clusters, Dataset
from levbench.data.graded import draw_graded
from levbench.data.labels import without_strays
from levbench.data.pairs import draw_pairs
from levbench.data.reasons import STRAY
from levbench.data.stored import digest_of
from levbench.errors import UserError
from levbench.reads.assign import Cluster

PAIRS = 20_000  # for validation, and as many again for test
GRADED_PAIRS = 10_000  # likewise
WIDTH_STEP = 32  # a network can halve a multiple of this five times
_HELD_OUT_DIVISOR = 5  # validation and test each get a fifth of the clusters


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

        make_dataset([(reference, reads), ...])     # with the designed oligos
        make_dataset([("", reads), ...])            # without them

    The result does not depend on the order of the clusters, or on the order and strand of reads.

    Args:
        clusters: `Clusters`, or a list with a reference and a list of reads for each cluster, all
            in upper-case A, C, G, T and N. Either every reference is given, or every one is "".
        name: What records, reports and error messages call the data.
        simulated: Whether reports should say that the reads are simulated.
        origin: One sentence for reports on where the reads come from.
        width: A network's input width. Longer reads are set aside. By default it is the longest
            sequence that is kept, rounded up to a multiple of 32.
        set_aside: The number of reads that were left out earlier, for each reason. These are
            added to the data set's own counts.

    Returns:
        The three splits, and up to 20,000 pairs each for validation and test.

    Raises:
        UserError: Fewer than 10 clusters have usable reads, the median length is over 2,000 nt,
            the clusters are no closer than chance, or the validation or test split has no
            cluster with two different sequences.
    """
    listed = unpack(clusters) if isinstance(clusters, Clusters) else clusters
    kept, lost = clean(listed, name, width)
    if not simulated:
        kept, strays = without_strays(kept, name)
        if strays:  # which had a say in their clusters' strands
            kept, _ = clean(kept, name, width)
            lost[STRAY] = strays
    lost += Counter(set_aside)
    if len(kept) < MIN_CLUSTERS:
        why = "".join(f" (reads set aside, {reason}: {n:,})" for reason, n in lost.most_common(1))
        raise UserError(
            f"{name}: too few clusters to split: {len(kept)} have usable reads{why}; "
            f"give at least {MIN_CLUSTERS}"
        )
    train, validation, test = _split(kept)
    validation_pairs = draw_pairs(validation, PAIRS, seed=1)
    test_pairs = draw_pairs(test, PAIRS, seed=2)
    if not (len(validation_pairs) and len(test_pairs)):
        raise UserError(
            f"{name}: no validation or no test cluster holds two different sequences: "
            "give more clusters, or more reads with errors in each"
        )
    longest = max(int(part.sequences.lengths.max()) for part in (train, validation, test))
    width = width or ceil(longest / WIDTH_STEP) * WIDTH_STEP
    median = np.median(
        np.concatenate([part.sequences.lengths for part in (train, validation, test)])
    )
    lengths = (
        ceil((1 - LENGTH_TOLERANCE) * median),
        min(int((1 + LENGTH_TOLERANCE) * median), width),
    )
    dataset = Dataset(
        name=name,
        simulated=simulated,
        origin=origin,
        width=width,
        set_aside=dict(sorted(lost.items())),
        digest="",
        train=train,
        validation=validation,
        test=test,
        validation_pairs=validation_pairs,
        test_pairs=test_pairs,
        validation_graded=draw_graded(validation, GRADED_PAIRS, lengths, seed=3),
        test_graded=draw_graded(test, GRADED_PAIRS, lengths, seed=4),
    )
    return replace(dataset, digest=digest_of(dataset))


def _split(clusters: list[Cluster]) -> list[Clusters]:
    """The training, validation and test clusters."""
    clusters.sort(key=_content_hash)  # which shuffles them alike, whatever order they came in
    rng = np.random.default_rng(0)
    for _, reads in clusters:
        rng.shuffle(reads)  # sorted reads would put copies side by side
    held_out = round(len(clusters) / _HELD_OUT_DIVISOR)
    test_start = len(clusters) - held_out
    validation_start = test_start - held_out
    parts = (
        clusters[:validation_start],
        clusters[validation_start:test_start],
        clusters[test_start:],
    )
    first_reference, _ = clusters[0]
    return [pack(part, has_references=bool(first_reference)) for part in parts]


def _content_hash(cluster: Cluster) -> bytes:
    reference, sorted_reads = cluster
    return sha256((reference or sorted_reads[0]).encode()).digest()
