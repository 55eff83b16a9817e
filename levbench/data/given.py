"""A data set from pairs that the user chose.

Pairs that share a sequence, directly or through other pairs, form a component. A component stays
in one split, so that no sequence is in two.
"""

from collections import defaultdict
from hashlib import sha256

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from levbench.data.assemble import assemble
from levbench.data.clean import median_length, pack
from levbench.data.dataset import Clusters, Dataset, Pairs
from levbench.data.pairs import alternating, exact_distances
from levbench.data.reasons import IN_EQUAL_PAIR
from levbench.data.shares import (
    CARVED_DIVISOR,
    HELD_OUT_DIVISOR,
    SPLITS,
    TEST,
    TRAIN,
    VALIDATION,
    split_origin,
)
from levbench.errors import UserError

LEAST_PAIRS = 4  # in a split: two of each kind
_GIANT_SHARE = 0.9  # of the pairs: a larger component leaves too little to hold out
_USUAL_SHARES = {TRAIN: HELD_OUT_DIVISOR - 2, VALIDATION: 1, TEST: 1}
_CARVED_SHARES = {TRAIN: CARVED_DIVISOR - 1, VALIDATION: 1}

Pair = tuple[str, str]
Component = list[Pair]


def make_given(pairs: list[Pair], splits: list[str] | None, *, name: str, origin: str) -> Dataset:
    """Split pairs by component. Every validation and test pair of two sequences is then scored.

    Args:
        pairs: Two sequences each, in upper case and not empty.
        splits: One of `SPLITS` for each pair, with no sequence in two. None asks for 60/20/20.
        name: What records, reports and error messages call the data.
        origin: One sentence for reports on where the pairs come from.

    Raises:
        UserError: A split has too few pairs, one component holds nearly all of them, or the
            median length is over 2,000 nt.
    """
    median_length(np.array([len(sequence) for pair in pairs for sequence in pair]), name)
    unequal = [(a, b) for a, b in pairs if a != b]
    components = _components(unequal)
    if splits is None:
        shared = _shared_out(components, _USUAL_SHARES, name)
    else:
        split_of = dict(zip(pairs, splits, strict=True))
        shared = {split: [c for c in components if split_of[c[0]] == split] for split in SPLITS}
        if VALIDATION not in splits:
            shared |= _shared_out(shared[TRAIN], _CARVED_SHARES, name)
    for split in TEST, TRAIN, VALIDATION:
        if (count := sum(map(len, shared[split]))) < LEAST_PAIRS:
            raise UserError(
                f"{name}: the {split} split has too few pairs of two different sequences "
                f"({count}): give more pairs, so that each split has at least {LEAST_PAIRS}"
            )
    train, validation, test = (_as_clusters(shared[split]) for split in SPLITS)
    return assemble(
        [train, validation, test],
        _as_pairs(shared[VALIDATION], validation, seed=1),
        _as_pairs(shared[TEST], test, seed=2),
        pairing="given",
        name=name,
        simulated=False,
        origin=split_origin(origin, splits),
        width=None,
        set_aside={IN_EQUAL_PAIR: len(pairs) - len(unequal)},
    )


def _components(pairs: list[Pair]) -> list[Component]:
    """The components, shuffled alike whatever order the pairs came in."""
    if not pairs:
        return []
    node: dict[str, int] = {}
    edges = np.array([[node.setdefault(each, len(node)) for each in pair] for pair in pairs])
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(node), len(node)))
    _, component_of = connected_components(graph, directed=False)
    found = defaultdict(list)
    for pair in sorted(pairs):
        found[component_of[node[pair[0]]]].append(pair)
    return sorted(found.values(), key=lambda each: sha256(f"{each[0]}".encode()).digest())


def _shared_out(
    components: list[Component], shares: dict[str, int], name: str
) -> dict[str, list[Component]]:
    """Components for each split, whose pairs are as near to these proportions as they allow."""
    total, largest = sum(map(len, components)), max(map(len, components), default=0)
    if total >= LEAST_PAIRS and largest > _GIANT_SHARE * total:
        raise UserError(
            f"{name}: {largest:,} of the {total:,} pairs to be split are linked by shared "
            "sequences into one component, so any split would put a sequence on both sides: "
            "split the sequences before pairing them, and mark train, validation and test in a "
            "'split' column, or add --unclustered to have new pairs drawn"
        )
    parts: dict[str, list[Component]] = {split: [] for split in shares}
    filled = dict.fromkeys(shares, 0.0)
    one_share = total / sum(shares.values())
    # A component that would overfill a held-out split goes first, and to train.
    for component in sorted(components, key=lambda each: len(each) <= one_share):
        split = TRAIN if len(component) > one_share else min(shares, key=filled.__getitem__)
        parts[split].append(component)
        filled[split] += len(component) / shares[split]
    return parts


def _as_clusters(components: list[Component]) -> Clusters:
    members = (sorted({each for pair in component for each in pair}) for component in components)
    return pack((("", sequences) for sequences in members), has_references=False)


def _as_pairs(components: list[Component], part: Clusters, seed: int) -> Pairs:
    """All the pairs, with the nearer half as one kind. Chance decides among ties at the middle."""
    rng = np.random.default_rng(seed)
    place = {sequence: index for index, sequence in enumerate(part.sequences)}
    rows = rng.permutation([(place[a], place[b]) for each in components for a, b in each])
    distance = exact_distances(part.sequences[rows[:, 0]], part.sequences[rows[:, 1]])
    is_nearer = np.zeros(len(rows), bool)
    is_nearer[np.argsort(distance, kind="stable")[: len(rows) // 2]] = True
    return alternating(part.sequences, rows[is_nearer], rows[~is_nearer])
