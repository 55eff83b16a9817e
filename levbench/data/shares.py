"""Which split each cluster goes to: 60/20/20, or where the data's own `split` column says."""

from collections.abc import Iterable

from levbench.errors import UserError

TRAIN, VALIDATION, TEST = SPLITS = "train", "validation", "test"
HELD_OUT_DIVISOR = 5  # validation and test each get a fifth
CARVED_DIVISOR = 4  # a quarter of train, which leaves the two in their usual proportion
LEAST_IN_SPLIT = 2  # clusters, so that there can be a pair from two of them

_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    "test": TEST,
}


def split_named(word: str, where: str) -> str:
    """The one of `SPLITS` that a word means. An error's message starts with `where`."""
    if split := _SPLIT_OF_WORD.get(word.strip().lower()):
        return split
    problem = f"the split {word!r} is unknown" if word.strip() else "the split is empty"
    raise UserError(f"{where}: {problem}: write train, validation or test")


def split_origin(origin: str, own: Iterable[str] | None) -> str:
    """The origin, with a sentence on the splits if they are the data's `own`."""
    if own is None:
        return origin
    if VALIDATION in own:
        return f"{origin} The splits are the data's own."
    return f"{origin} The test split is the data's own, and validation is carved from its train."


def share_out[Group](
    groups: list[Group], own: list[str] | None, name: str, unit: str
) -> list[list[Group]]:
    """The training, validation and test groups.

    Args:
        groups: Clusters, families or sequences, in a shuffled order.
        own: For each group, the one of `SPLITS` that the data puts it in. None asks for 60/20/20.
        name: What error messages call the data.
        unit: What they call the groups, in the plural.

    Raises:
        UserError: One of the data's own splits is too small.
    """
    if own is None:
        held_out = round(len(groups) / HELD_OUT_DIVISOR)
        test_start = len(groups) - held_out
        validation_start = test_start - held_out
        return [groups[:validation_start], groups[validation_start:test_start], groups[test_start:]]

    parts: dict[str, list[Group]] = {split: [] for split in SPLITS}
    for group, split in zip(groups, own, strict=True):
        parts[split].append(group)
    is_carved = VALIDATION not in own
    if is_carved:
        carved = round(len(parts[TRAIN]) / CARVED_DIVISOR)
        parts[VALIDATION], parts[TRAIN] = parts[TRAIN][:carved], parts[TRAIN][carved:]
    for split in TEST, TRAIN, VALIDATION:
        if len(parts[split]) < LEAST_IN_SPLIT:
            note = ", carved from a quarter of train," if is_carved and split == VALIDATION else ""
            raise UserError(
                f"{name}: the {split} split{note} has too few usable {unit} "
                f"({len(parts[split])}): give it at least {LEAST_IN_SPLIT}, or remove the "
                "'split' column"
            )
    return list(parts.values())
