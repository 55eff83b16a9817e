"""Sequences with no clusters, simulated families, and the k-mer counts that check them."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from levbench_baselines.kmers import Kmers
from rapidfuzz.distance.Levenshtein import distance

import levbench
from levbench import Sequences, UserError, load_dataset
from levbench.cli.inspect import describe
from levbench.data import nearest
from levbench.data.reasons import IN_TWO_FAMILIES, NO_FAMILY, OFF_LENGTH, REPEAT
from levbench.data.split import make_unclustered

SMALL = "families-sim[train=6,validation=3,test=4,size=12,length=96]"


@pytest.fixture(scope="module")
def sequences():
    return ["".join(row) for row in np.random.default_rng(0).choice(list("ACGT"), (300, 40))]


def parts(data):
    return data.train, data.validation, data.test


def test_distinct_sequences_are_split_on_the_strand_given(sequences, write):
    lines = [*sequences, sequences[0], "ACGT"]
    data = load_dataset(write("".join(f">x\n{each}\n" for each in lines)), unclustered=True)
    assert data.pairing == "unclustered" and not data.train.has_references
    assert [len(part) for part in parts(data)] == [180, 60, 60]
    assert sorted(each for part in parts(data) for each in part.sequences) == sorted(sequences)
    assert data.set_aside == {REPEAT: 1, OFF_LENGTH: 1}
    assert data.digest == make_unclustered(sequences[::-1]).digest


def test_neighbours_are_true_and_do_not_cut_the_random_pairs_short(sequences):
    data = make_unclustered(sequences)
    pairs, members = data.test_pairs, data.test.sequences.tolist()
    exact = np.array([[distance(a, b) for b in members] for a in members])
    assert np.array_equal(pairs.distance, exact[pairs.left, pairs.right])
    near, ranked = pairs.homologous, np.sort(exact)
    assert (pairs.distance <= ranked[pairs.left, 6])[near].all()
    for i in range(60):
        assert pairs.distance[near & ((pairs.left == i) | (pairs.right == i))].min() == ranked[i, 1]
    assert (~near).sum() == 60 * 59 // 2
    assert near[: 2 * near.sum()].tolist() == [True, False] * near.sum()


def test_a_large_split_searches_from_a_sample(sequences, monkeypatch):
    monkeypatch.setattr(nearest, "_MOST_STEPS", 60 * 40 * 5 + 1)
    monkeypatch.setattr(nearest, "_LEAST_QUERIES", 1)
    pairs = make_unclustered(sequences).test_pairs
    assert len(set(pairs.left[pairs.homologous])) == 5


@pytest.mark.parametrize("column", ["family", "cluster"])
def test_families_stay_whole_and_hold_their_pairs(sequences, write, column):
    rows = [f"{each},f{i % 20}" for i, each in enumerate(sequences)]
    rows += [f"{sequences[0]},f1", "A" * 40 + ",NA"]
    path = write("\n".join([f"sequence,{column}", *rows]))
    data = load_dataset(path, unclustered=True)
    assert [len(part) for part in parts(data)] == [12, 4, 4]
    assert data.set_aside == {IN_TWO_FAMILIES: 2, NO_FAMILY: 1}
    labels, pairs = data.test.labels, data.test_pairs
    assert np.array_equal(labels[pairs.left], labels[pairs.right])
    assert "sequences in a family" in describe(path, unclustered=True)


def test_misuse_names_the_cause(sequences, write):
    path = write("\n".join(sequences))
    with pytest.raises(UserError, match=r"--references.*--unclustered"):
        load_dataset(path)
    with pytest.raises(UserError, match="have no references"):
        load_dataset(path, path, unclustered=True)
    with pytest.raises(UserError, match="cnr has clusters"):
        load_dataset("cnr", unclustered=True)
    with pytest.raises(UserError, match="too few sequences to split: 9"):
        make_unclustered(sequences[:9])
    with pytest.raises(UserError, match="no test family holds two"):
        make_unclustered(sequences, families=range(300))
    with pytest.raises(UserError, match="one of families for each"):
        make_unclustered(sequences, families=[1])


def test_inspect_uses_the_words_of_unclustered_data(sequences, write):
    path = write("\n".join(sequences))
    assert "--unclustered" in describe(path)
    text = describe(path, unclustered=True)
    assert all(word in text for word in ("nearest-neighbour", "random", "graded pairs", "10,000"))
    assert "homologous" not in text and "central" not in text


def test_simulated_families_have_their_own_split_and_room_for_copies():
    data = load_dataset(SMALL)
    assert data.simulated and data.pairing == "unclustered"
    assert [len(part) for part in parts(data)] == [6, 3, 4]
    assert set(data.train.sequences.lengths) == {96} and data.width == 128
    assert data.test_graded.copies.lengths.min() < 96 < data.test_graded.copies.lengths.max()
    assert load_dataset(SMALL, unclustered=True).digest == data.digest
    assert load_dataset(SMALL.replace("]", ",seed=1]")).digest != data.digest


def test_the_16s_fragments_load(real):
    data = load_dataset(real / "16s", unclustered=True)
    assert sum(map(len, parts(data))) == 3423 and (~data.test_pairs.homologous).sum() == 10_000


@pytest.mark.parametrize("k", [1, 2, 4])
def test_kmer_counts_are_the_obvious_ones(k):
    reads = ["", "AC", "ACGTNACGTTTGA", "A" * 400]
    words = ["".join(word) for word in product("ACGT", repeat=k)]
    found = [Counter(read[i : i + k] for i in range(len(read))) for read in reads]
    counts = Kmers(k=k).embed(Sequences.of(reads))
    assert counts.tolist() == [[each[word] for word in words] for each in found]


def test_kmer_counts_reproduce_the_published_figures(write, tmp_path, monkeypatch):
    # Neither figure depends on the training families or on the nearest neighbours.
    monkeypatch.setattr(nearest, "_MOST_STEPS", 0)
    table = levbench.run(
        write('sections = ["errors"]\ntiming = "none"', "suite.toml"),
        method=["kmers[geometry=cosine]", "kmers[geometry=sqeuclidean]"],
        data=load_dataset("families-sim[train=2]"),
        out=tmp_path / "out",
        seeds=1,
        jobs=1,
    )
    assert table["rmse_percent"].tolist() == pytest.approx([3.74, 3.87], abs=0.15)
