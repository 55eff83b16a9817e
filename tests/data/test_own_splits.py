"""A table's own splits, and tables of given pairs."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from rapidfuzz.distance.Levenshtein import distance

from levbench import UserError, load_dataset
from levbench.cli.inspect import describe
from levbench.data.reasons import IN_EQUAL_PAIR
from levbench.data.split import make_dataset
from levbench.io.layouts import read_reads
from levbench.reads.strands import canonical
from levbench.sequences import reverse_complement

WORDS = ["Training", "train", "DEV", "val", "Test"]
MEANT = ["train", "train", "validation", "validation", "test"]
DNA = ["".join(row) for row in np.random.default_rng(0).choice(list("ACGT"), (100, 30))]
PAIRS = [(each, each[: -1 - i % 9]) for i, each in enumerate(DNA)]


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def clustered(pool, words):
    return [(read, i, words[i % len(words)]) for i, (_, reads) in enumerate(pool) for read in reads]


def members(data, split):
    return set(getattr(data, split).sequences)


def scored(data, split):
    sequences, pairs = getattr(data, split).sequences, getattr(data, f"{split}_pairs")
    return list(zip(sequences[pairs.left], sequences[pairs.right], strict=True))


@pytest.mark.parametrize("unclustered", [False, True])
def test_the_split_column_decides(pool, write, unclustered):
    rows = clustered(pool, WORDS)
    data = load_dataset(write(csv("sequence,cluster,Split", rows)), unclustered=unclustered)
    for split in set(MEANT):
        wanted = {canonical(read) for read, i, _ in rows if MEANT[i % 5] == split}
        assert set(map(canonical, members(data, split))) == wanted
    assert "splits are the data's own" in data.origin


def test_validation_is_carved_from_train(write):
    rows = [(each, "test" if i < 20 else "train") for i, each in enumerate(DNA)]
    data = load_dataset(write(csv("sequence,split", rows)), unclustered=True)
    assert members(data, "test") == set(DNA[:20]) and len(data.validation) == 20
    assert "validation is carved" in data.origin


def test_clusters_in_memory_take_splits(pool):
    splits = ["test"] * 5 + ["train"] * (len(pool) - 5)
    test = make_dataset(pool, splits=splits).test
    assert {test[i][0] for i in range(len(test))} == {reference for reference, _ in pool[:5]}
    with pytest.raises(UserError, match="in two splits"):
        make_dataset([*pool, pool[0]], splits=[*splits, "train"])


def test_faulty_splits_name_the_cause(pool, write):
    rows = clustered(pool, WORDS)
    read = rows[0][0]
    faults = {
        "line 3: a cluster is in two splits, train here and test on line 2": [
            (DNA[0], 0, "test"),
            *rows,
        ],
        "a sequence is in two splits": [*rows, (reverse_complement(read), 4, "test")],
        "line 2: the split 'holdout' is unknown": [(read, 0, "holdout"), *rows],
        "line 2: the split is empty": [(read, 0, ""), *rows],
        r"the test split has too few usable clusters \(0\)": clustered(pool, ["train", "val"]),
    }
    for message, faulty in faults.items():
        with pytest.raises(UserError, match=message):
            load_dataset(write(csv("sequence,cluster,split", faulty)))
    with pytest.raises(UserError, match="no 'cluster' column"):
        load_dataset(write(csv("sequence,other,split", rows)))


@pytest.mark.parametrize(
    "header", ["sequence1,sequence2", "seq_a,seq_b", "A,B", "left,right", "read1,read2"]
)
def test_given_pairs_are_all_scored(write, header):
    rows = [(a, b, distance(a, b)) for a, b in [*PAIRS, (DNA[0], DNA[0])]]
    data = load_dataset(write(csv(f"{header},distance", rows)))
    assert data.pairing == "given" and data.set_aside == {IN_EQUAL_PAIR: 1}
    assert (len(data.train), len(data.validation_pairs), len(data.test_pairs)) == (60, 20, 20)
    assert set(scored(data, "test")) == {pair for pair in PAIRS if pair[0] in members(data, "test")}
    pairs = data.test_pairs
    assert pairs.distance.tolist() == [distance(*pair) for pair in scored(data, "test")]
    assert pairs.homologous.tolist() == [True, False] * 10
    assert pairs.distance[::2].max() <= pairs.distance[1::2].min()


def test_components_stay_in_one_split_whatever_the_order(write):
    rows = [pair for i in range(0, 100, 4) for pair in pairwise(DNA[i : i + 4])]
    data = load_dataset(write(csv("a,b", rows)))
    assert set(data.train.sizes) == {4}
    assert sum(len(members(data, split)) for split in set(MEANT)) == len(DNA)
    assert load_dataset(write(csv("a,b", rows[::-1]))).digest == data.digest


def test_pairs_take_their_own_splits_even_as_one_component_each(write):
    groups = {"train": DNA[:10], "validation": DNA[10:15], "test": DNA[15:21]}
    rows = [(*pair, split) for split, group in groups.items() for pair in combinations(group, 2)]
    path = write(csv("a,b,split", rows))
    assert sorted(scored(load_dataset(path), "test")) == sorted(combinations(DNA[15:21], 2))
    assert all(word in describe(path) for word in ("components", "nearer given", "graded"))
    rows = [(*pair, "test" if i < 20 else "train") for i, pair in enumerate(PAIRS)]
    carved = load_dataset(write(csv("a,b,split", rows)))
    assert len(carved.validation_pairs) == 20 and "carved" in carved.origin


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("a,b", list(pairwise(DNA)), "99 of the 99 pairs .* one component"),
        ("a,b", PAIRS[:6], "too few pairs"),
        ("a,b", [(each, each) for each in DNA], "too few pairs"),
        ("a,b", [*PAIRS, (DNA[0], "")], "line 102: this pair has only one sequence"),
        ("a,b,distance", [(*PAIRS[0], 1.0), (*PAIRS[1], 7)], "line 3: .* given as 7, .* is 2"),
        ("a,b,split", [(*DNA[:2], "train"), (*DNA[1:3], "test")], "line 3: a sequence is in two"),
    ],
)
def test_faulty_pairs_name_the_cause(write, header, rows, message):
    with pytest.raises(UserError, match=message):
        load_dataset(write(csv(header, rows)))


def test_a_table_of_pairs_gives_both_columns_as_reads(write):
    reads = read_reads(write(csv("seq1,seq2", [("ACGT", "ACG"), ("TTA", "TTAC")])))
    assert list(reads.names) == ["2/1", "2/2", "3/1", "3/2"]
    assert reads.sequences.tolist() == ["ACGT", "ACG", "TTA", "TTAC"]


def test_primers_beside_a_sequence_column_are_no_pair(write):
    reads = read_reads(write(csv("left,sequence,right", [DNA[:3]])))
    assert reads.sequences.tolist() == [DNA[1]]
