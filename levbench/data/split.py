"""From clusters to a data set. Splits and pairs follow from the content alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256

import numpy as np

from levbench.data.assemble import PAIRS, assemble
from levbench.data.clean import clean, pack, unpack
from levbench.data.dataset import MIN_CLUSTERS, Cluster, Clusters, Dataset
from levbench.data.labels import without_strays
from levbench.data.pairs import draw_pairs
from levbench.data.reasons import STRAY
from levbench.data.shares import share_out, split_named, split_origin
from levbench.data.unclustered import make_unclustered
from levbench.errors import UserError
from levbench.reads.strands import canonical

__all__ = ["make_dataset", "make_unclustered"]


def make_dataset(
    clusters: Clusters | list[Cluster],
    *,
    splits: Sequence[str] | None = None,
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
    `make_unclustered` is for sequences that have no clusters.

    Args:
        clusters: `Clusters`, or a list with a reference and a list of reads for each cluster, all
            in upper-case A, C, G, T and N. Either every reference is given, or every one is "".
        splits: "train", "validation" or "test" for each cluster, in place of 60/20/20. If none is
            in validation, a quarter of train goes there.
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
            the clusters are no closer than chance, a sequence is in two of the given splits, or
            the validation or test split has no cluster with two different sequences.
    """
    listed = unpack(clusters) if isinstance(clusters, Clusters) else clusters
    split_of = None if splits is None else _split_of_each(listed, splits, name)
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
    _shuffle(kept)
    own = None if split_of is None else [split_of[canonical(reads[0])] for _, reads in kept]
    first_reference, _ = kept[0]
    train, validation, test = (
        pack(part, has_references=bool(first_reference))
        for part in share_out(kept, own, name, "clusters")
    )
    validation_pairs = draw_pairs(validation, PAIRS, seed=1)
    test_pairs = draw_pairs(test, PAIRS, seed=2)
    if not (len(validation_pairs) and len(test_pairs)):
        raise UserError(
            f"{name}: no validation or no test cluster holds two different sequences: "
            "give more clusters, or more reads with errors in each"
        )
    return assemble(
        [train, validation, test],
        validation_pairs,
        test_pairs,
        pairing="clusters",
        name=name,
        simulated=simulated,
        origin=split_origin(origin, own),
        width=width,
        set_aside=lost,
    )


def _split_of_each(clusters: list[Cluster], splits: Sequence[str], name: str) -> dict[str, str]:
    """The split of each sequence, by its canonical strand, which outlasts cleaning."""
    if len(splits) != len(clusters):
        raise UserError(f"{name}: give one of splits for each cluster")
    split_of: dict[str, str] = {}
    for number, ((reference, reads), word) in enumerate(zip(clusters, splits, strict=True), 1):
        where = f"{name}, cluster {number}"
        split = split_named(word, where)
        for sequence in filter(None, (reference, *reads)):
            if split_of.setdefault(canonical(sequence), split) != split:
                raise UserError(f"{where}: a sequence is in two splits: keep it in one")
    return split_of


def _shuffle(clusters: list[Cluster]) -> None:
    clusters.sort(key=_content_hash)  # which shuffles them alike, whatever order they came in
    rng = np.random.default_rng(0)
    for _, reads in clusters:
        rng.shuffle(reads)  # sorted reads would put copies side by side


def _content_hash(cluster: Cluster) -> bytes:
    reference, sorted_reads = cluster
    return sha256((reference or sorted_reads[0]).encode()).digest()
