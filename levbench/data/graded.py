"""Graded pairs: a sequence and a copy with random edits, at every distance from 1 to unrelated."""

import numpy as np

from levbench.compiling import compiled
from levbench.data.dataset import Clusters, GradedPairs
from levbench.data.pairs import exact_distances
from levbench.sequences import Sequences

MOST_EDITS = 0.8  # of the length, where a copy is as far from its source as an unrelated sequence
_LONG_DELETION_CHANCE = 0.15  # that a copy loses its deleted bases in one stretch
_KEEP, _SUBSTITUTE, _DELETE = 0, 1, 2


def draw_graded(clusters: Clusters, count: int, lengths: tuple[int, int], seed: int) -> GradedPairs:
    """Pairs whose sources are drawn as the protocol draws reads: a cluster, then a member.

    `lengths` is the shortest and the longest that a copy may be.
    """
    rng = np.random.default_rng(seed)
    cluster = rng.integers(len(clusters), size=count)
    source = rng.integers(clusters.offsets[cluster], clusters.offsets[cluster + 1])
    sequences = clusters.sequences[source]
    copies = edited_copies(sequences, lengths, rng)
    return GradedPairs(source, copies, exact_distances(sequences, copies))


def edited_copies(
    sequences: Sequences, lengths: tuple[int, int], rng: np.random.Generator
) -> Sequences:
    """A copy of each sequence that differs from it, with a log-uniform number of random edits.

    Each copy has its own mix of substitutions, insertions and deletions. Edits overlap, so its
    distance from its source is often less than their number.

    Args:
        sequences: The sources, none of which is empty.
        lengths: The shortest and the longest that a copy may be.
        rng: The source of every random choice.
    """
    own = sequences.lengths
    edits = np.exp(rng.random(len(own)) * np.log(MOST_EDITS * own + 1)).astype(np.int64).clip(1)
    _, insertions, deletions = rng.multinomial(edits, rng.dirichlet([1, 1, 1], len(own))).T
    # Edits that would take the length beyond its limits become substitutions.
    insertions = np.minimum(insertions, deletions + (lengths[1] - own).clip(0))
    deletions = np.minimum(deletions, insertions + (own - max(lengths[0], 1)).clip(0))
    substitutions = edits - insertions - deletions
    counts = np.column_stack([substitutions, insertions, deletions])
    offsets = np.concatenate([[0], np.cumsum(own + insertions - deletions)])
    codes = np.empty(offsets[-1], np.uint8)
    _edit_each(sequences.codes, sequences.offsets, counts, codes, offsets, rng)
    return Sequences(codes, offsets)


@compiled()
def _edit_each(
    codes: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    copies: np.ndarray,
    copy_offsets: np.ndarray,
    rng: np.random.Generator,
) -> None:
    for i in range(len(counts)):
        source, copy = (
            codes[offsets[i] : offsets[i + 1]],
            copies[copy_offsets[i] : copy_offsets[i + 1]],
        )
        _edit(source, counts[i, 0], counts[i, 1], counts[i, 2], copy, rng)
        while len(copy) == len(source) and (copy == source).all():  # its edits cancelled out
            _edit(source, counts[i, 0], counts[i, 1], counts[i, 2], copy, rng)


@compiled()
def _edit(
    source: np.ndarray,
    substitutions: int,
    insertions: int,
    deletions: int,
    copy: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Fill `copy`. No base is both substituted and deleted."""
    length = len(source)
    fate = np.zeros(length, np.uint8)
    if rng.random() < _LONG_DELETION_CHANCE:
        start = int(rng.random() * (length - deletions + 1))
        fate[start : start + deletions] = _DELETE
        deletions = 0
    for number in range(substitutions + deletions):
        place = int(rng.random() * length)
        while fate[place] != _KEEP:
            place = int(rng.random() * length)
        fate[place] = _SUBSTITUTE if number < substitutions else _DELETE
    inserted_before = np.zeros(length + 1, np.int64)
    for _ in range(insertions):
        inserted_before[int(rng.random() * (length + 1))] += 1

    written = 0
    for place in range(length + 1):
        for _ in range(inserted_before[place]):
            copy[written] = int(rng.random() * 4)
            written += 1
        if place < length and fate[place] != _DELETE:
            other_base = (
                (source[place] + 1 + int(rng.random() * 3)) % 4 if fate[place] else source[place]
            )
            copy[written] = other_base
            written += 1
