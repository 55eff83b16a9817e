"""A data set from sequences that have no clusters, as in an amplicon survey."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from hashlib import sha256

import numpy as np

from levbench.data.assemble import PAIRS, assemble
from levbench.data.clean import length_fault, median_length, pack
from levbench.data.dataset import MIN_CLUSTERS, Clusters, Dataset
from levbench.data.nearest import draw_unclustered_pairs
from levbench.data.reasons import IN_TWO_FAMILIES, REPEAT
from levbench.data.shares import share_out, split_named, split_origin
from levbench.errors import UserError
from levbench.sequences import Sequences


def make_unclustered(
    sequences: Iterable[str],
    *,
    families: Sequence[Hashable] | None = None,
    splits: Sequence[str] | None = None,
    name: str = "sequences",
    simulated: bool = False,
    origin: str = "Unclustered sequences supplied by the user.",
    width: int | None = None,
    set_aside: Mapping[str, int] | None = None,
) -> Dataset:
    """Split distinct sequences 60/20/20, and pair them with nearest neighbours and at random.

        make_unclustered(sequences)                     # split by sequence
        make_unclustered(sequences, families=genera)    # split by family, and paired within one

    Sequences stay on the strand given, and their order makes no difference.

    Args:
        sequences: Strings of DNA.
        families: The family of each sequence, if families are known.
        splits: "train", "validation" or "test" for each sequence, in place of 60/20/20. If none
            is in validation, a quarter of train goes there.
        name: What records, reports and error messages call the data.
        simulated: Whether reports should say that the sequences are simulated.
        origin: One sentence for reports on where the sequences come from.
        width: A network's input width, as for `make_dataset`.
        set_aside: The number of sequences that were left out earlier, for each reason.

    Returns:
        A data set whose clusters are the families, or else single sequences. Validation and test
        each have up to 10,000 pairs of nearest neighbours, marked `homologous`, and up to 10,000
        random pairs.

    Raises:
        UserError: A sequence is not DNA, there is too little to split or to pair, the median
            length is over 2,000 nt, or a sequence or family is in two splits.
    """
    packed = Sequences.of(sequences)
    strings = packed.tolist()
    for argument, values in ("families", families), ("splits", splits):
        if values is not None and len(values) != len(strings):
            raise UserError(f"{name}: give one of {argument} for each sequence")
    labels: Sequence[Hashable] = strings if families is None else families
    median = median_length(packed.lengths, name)
    groups, lost = _distinct_by_label(strings, labels, median, width)
    lost += Counter(set_aside)

    unit = "sequences" if families is None else "families"
    if splits is None and len(groups) < MIN_CLUSTERS:
        raise UserError(
            f"{name}: too few {unit} to split: {len(groups)} are distinct and usable; "
            f"give at least {MIN_CLUSTERS}"
        )
    own = None
    if splits is not None:
        split_of = _split_of_each(strings, labels, splits, name)
        own = [split_of[members[0]] for members in groups]
    parts = [
        pack((("", members) for members in part), has_references=False)
        for part in share_out(groups, own, name, unit)
    ]
    _, validation, test = map(_as_one_pool, parts) if families is None else parts
    validation_pairs = draw_unclustered_pairs(validation, PAIRS, seed=1)
    test_pairs = draw_unclustered_pairs(test, PAIRS, seed=2)
    if not (len(validation_pairs) and len(test_pairs)):
        raise UserError(
            f"{name}: no validation or no test family holds two different sequences: "
            "give larger families, or leave the families out"
        )
    return assemble(
        parts,
        validation_pairs,
        test_pairs,
        pairing="unclustered",
        name=name,
        simulated=simulated,
        origin=split_origin(origin, own),
        width=width,
        set_aside=lost,
    )


def _distinct_by_label(
    sequences: list[str], labels: Sequence[Hashable], median: float, width: int | None
) -> tuple[list[list[str]], Counter[str]]:
    """The usable sequences of each label, and the number set aside for each reason."""
    labels_of = defaultdict(list)
    for sequence, label in zip(sequences, labels, strict=True):
        labels_of[sequence].append(label)
    groups, lost = defaultdict(list), Counter[str]()
    # Hashes shuffle the sequences and the groups alike, whatever order they came in.
    for sequence in sorted(labels_of, key=lambda each: sha256(each.encode()).digest()):
        found_in = labels_of[sequence]
        if reason := length_fault(sequence, median, width):
            lost[reason] += len(found_in)
        elif len(set(found_in)) > 1:
            lost[IN_TWO_FAMILIES] += len(found_in)
        else:
            groups[found_in[0]].append(sequence)
            lost[REPEAT] += len(found_in) - 1
    # In order of their first members, large families would come first and all go to train.
    return sorted(groups.values(), key=lambda group: sha256(f"{group}".encode()).digest()), lost


def _split_of_each(
    sequences: list[str], labels: Sequence[Hashable], splits: Sequence[str], name: str
) -> dict[str, str]:
    """The split of each sequence, once no sequence or family is seen to be in two."""
    of_sequence: dict[str, str] = {}
    of_family: dict[Hashable, str] = {}
    for number, (sequence, label, word) in enumerate(
        zip(sequences, labels, splits, strict=True), 1
    ):
        where = f"{name}, sequence {number}"
        split = split_named(word, where)
        if of_sequence.setdefault(sequence, split) != split:
            raise UserError(f"{where}: it is in two splits: keep it in one")
        if of_family.setdefault(label, split) != split:
            raise UserError(f"{where}: the family {label!r} is in two splits: keep it in one")
    return of_sequence


def _as_one_pool(part: Clusters) -> Clusters:
    return Clusters(part.sequences, np.array([0, len(part.sequences)]), has_references=False)
