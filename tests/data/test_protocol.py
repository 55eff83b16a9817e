"""Assignment, cleaning, splits and pairs, each against a slow, obvious version."""

import random
from collections import Counter
from itertools import combinations

import pytest
from rapidfuzz.distance.Levenshtein import distance

from levbench.data import pairs as pairs_module
from levbench.data import reasons
from levbench.data.assigned import assign_whole
from levbench.data.clean import clean, pack, unpack
from levbench.data.pairs import draw_pairs, exact_distances
from levbench.data.simulate import Simulation, simulate
from levbench.data.split import make_dataset
from levbench.sequences import Sequences
from tests.data import writers as w


def contents(clusters, pairs):
    both = zip(clusters.sequences[pairs.left], clusters.sequences[pairs.right], strict=True)
    return [frozenset(pair) for pair in both]


def test_distances_match_wagner_fischer():
    rng = random.Random(0)
    a, b = (["".join(rng.choices("ACGTN", k=rng.randrange(90))) for _ in range(60)] for _ in "ab")
    found = exact_distances(Sequences.of(a), Sequences.of(b))
    assert found.tolist() == list(map(w.wagner_fischer, a, b, strict=True))


def test_pairs_are_labelled_and_alternate(expected):
    test, pairs = expected.test, expected.test_pairs.head(60)
    a, b = test.sequences[pairs.left], test.sequences[pairs.right]
    assert pairs.distance.tolist() == list(map(w.wagner_fischer, a, b, strict=True))
    same = test.labels[pairs.left] == test.labels[pairs.right]
    assert same.tolist() == pairs.homologous.tolist() == [True, False] * 30


def test_short_data_gives_every_homologous_pair_once(expected):
    test, pairs = expected.test, expected.test_pairs
    possible = {frozenset(p) for i in range(len(test)) for p in combinations(set(test[i]), 2)}
    drawn = contents(test, pairs)
    assert set(drawn[::2]) == possible
    assert len(drawn) == len(set(drawn)) == 2 * len(possible)


def test_few_unrelated_pairs_shrink_both_halves():
    clusters = pack([("", ["A" * n for n in range(1, 9)]), ("", ["C"])], has_references=False)
    assert len(draw_pairs(clusters, 100, seed=0)) == 16


@pytest.mark.parametrize("list_below", [0, 1000])
def test_pairs_have_the_chances_of_the_protocol(monkeypatch, list_below):
    monkeypatch.setattr(pairs_module, "_LIST_BELOW", list_below)
    groups = [["A", "A", "A", "AA", "AAA"], ["C", "CC"], ["G", "G"], ["T"]]
    rng, obvious = random.Random(0), (Counter(), Counter())
    for _ in range(20_000):
        if len(group := rng.choice(groups)) > 1 and len(pair := set(rng.sample(group, 2))) == 2:
            obvious[0][frozenset(pair)] += 1
        obvious[1][frozenset(map(rng.choice, rng.sample(groups, 2)))] += 1
    clusters = pack([("", group) for group in groups], has_references=False)
    drawn = [contents(clusters, draw_pairs(clusters, 2, seed)) for seed in range(1500)]
    for kind, wanted in enumerate(obvious):
        found = Counter(pairs[kind] for pairs in drawn)
        assert found.keys() == wanted.keys()
        assert all(abs(found[p] / 1500 - wanted[p] / wanted.total()) < 0.035 for p in wanted)


def test_no_sequence_crosses_splits(pool):
    stray = pool[0][1][0]
    dataset = make_dataset([(first, [*reads, stray, pool[1][0]]) for first, reads in pool])
    parts = dataset.train, dataset.validation, dataset.test
    assert [len(part) for part in parts] == [18, 6, 6]
    assert not any(set(a.sequences) & set(b.sequences) for a, b in combinations(parts, 2))
    assert not any(stray in set(part.sequences) for part in parts)
    assert dataset.set_aside[reasons.IN_TWO_CLUSTERS] >= 2 * len(pool)


def test_a_stray_long_read_changes_nothing_else(pool, expected):
    dataset = make_dataset([(pool[0][0], [*pool[0][1], "ACGTT" * 1000]), *pool[1:]])
    assert (dataset.digest, dataset.width) == (expected.digest, 96)
    assert dataset.set_aside == {reasons.OFF_LENGTH: 1}


def test_length_limits_and_repeats():
    reads = ["A" * n for n in (74, 75, 100, 100, 100, 125, 126)]
    assert clean([("A" * 100, reads)], "x")[0] == [("A" * 100, reads[1:-1])]
    assert clean([("A" * 100, reads)], "x", 110)[1]["longer than 110 nt"] == 1


def test_shared_primers_end_up_on_one_side():
    pool = unpack(simulate(Simulation(oligos=40, primer=20)))
    mixed = [("", [w.flipped(r) if i % 2 else r for r in rs]) for i, (_, rs) in enumerate(pool)]
    starts = [
        Counter(read[:20] for read in reads).most_common(1) for _, reads in clean(mixed, "x")[0]
    ]
    assert len({start for [(start, _)] in starts}) == 1


@pytest.mark.parametrize("primer", [0, 20])
def test_assignment_matches_exhaustive_search(primer):
    rates = {"substitution": 0.02, "insertion": 0.02, "deletion": 0.02, "n_rate": 0.005}
    pool = unpack(simulate(Simulation(100, 120, 4, primer=primer, quality=10, **rates)))
    rng, references = random.Random(0), w.references_of(pool)[:90]
    reads = [rng.choice([read, w.flipped(read)]) for read in w.reads_of(pool)] + ["", "N" * 120]
    obvious = Counter()
    for read in reads:
        both = read, w.flipped(read)
        found, *pair = min((distance(a, b), a, b) for a in references for b in both)
        obvious[tuple(pair)] += found <= 30
    clusters, lost = assign_whole(Sequences.of(reads), Sequences.of(references))
    assert Counter((first, read) for first, kept in clusters for read in kept) == +obvious
    assert lost.total() == len(reads) - obvious.total()


def test_a_read_between_two_references_is_set_aside(pool):
    stem = pool[0][0]
    _, lost = assign_whole(Sequences.of([stem + "A"]), Sequences.of([stem + "C", stem + "G"]))
    assert lost == {reasons.TWO_REFERENCES: 1}
