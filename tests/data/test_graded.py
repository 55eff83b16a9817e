"""Graded pairs: exact labels, every distance, and copies within the length limits."""

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from levbench.data import assemble
from levbench.data.graded import MOST_EDITS, edited_copies
from levbench.data.pairs import exact_distances
from levbench.data.split import make_dataset
from levbench.sequences import Sequences


def random_sequences(count, length):
    codes = np.random.default_rng(0).integers(4, size=count * length, dtype=np.uint8)
    return Sequences(codes, np.arange(count + 1) * length)


def test_labels_are_exact_and_copies_obey_the_limits(expected):
    for split in "validation", "test":
        graded = getattr(expected, f"{split}_graded")
        sources = getattr(expected, split).sequences[graded.source]
        assert len(graded) == 10_000 and graded.distance.min() == 1
        assert graded.distance.tolist() == list(
            map(Levenshtein.distance, sources, graded.copies, strict=True)
        )
        assert 59 <= graded.copies.lengths.min() < graded.copies.lengths.max() <= expected.width


def test_distances_are_spread_log_uniformly():
    sources = random_sequences(10_000, 152)
    copies = edited_copies(sources, (114, 160), np.random.default_rng(1))
    distance = exact_distances(sources, copies)
    octaves = np.histogram(distance, [1, 2, 4, 8, 16, 32])[0] / len(distance)
    assert octaves == pytest.approx(np.log(2) / np.log(MOST_EDITS * 152 + 1), abs=0.03)
    assert 75 < distance.max() <= 122
    assert (copies.lengths.min(), copies.lengths.max()) == (114, 160)


def test_some_deletions_are_long():
    sources = random_sequences(5000, 152)
    copies = edited_copies(sources, (114, 160), np.random.default_rng(1))
    stretches = [
        max(step.src_end - step.src_start - (step.dest_end - step.dest_start) for step in steps)
        for steps in map(Levenshtein.opcodes, sources, copies, strict=False)
    ]
    assert 0.003 < np.mean(np.array(stretches) >= 8) < 0.15


def test_graded_pairs_leave_the_splits_own_pairs_alone(pool, expected, monkeypatch):
    monkeypatch.setattr(assemble, "GRADED_PAIRS", 7)
    other = make_dataset(pool)
    assert len(other.test_graded) == 7 and other.digest == expected.digest
    assert np.array_equal(other.test_pairs.left, expected.test_pairs.left)


@pytest.mark.parametrize("source", ["A", "N", "AA", "ACG", "NNNN", "AAAAA"])
@pytest.mark.parametrize("slack", [0, 1, 5])
def test_very_short_sequences_get_copies_that_differ(source, slack):
    limits = len(source) - slack, len(source) + slack
    copies = edited_copies(Sequences.of([source] * 500), limits, np.random.default_rng(0))
    assert source not in copies.tolist()
    assert max(limits[0], 1) <= copies.lengths.min() <= copies.lengths.max() <= limits[1]


def test_a_source_beyond_the_limits_gets_no_further_from_them():
    rng = np.random.default_rng(0)
    assert edited_copies(random_sequences(500, 50), (20, 30), rng).lengths.max() <= 50
    assert edited_copies(random_sequences(500, 10), (20, 30), rng).lengths.min() >= 10
