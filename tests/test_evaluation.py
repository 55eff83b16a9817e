from copy import copy

import numpy as np
import pytest
from scipy.optimize import isotonic_regression
from scipy.spatial import distance as reference

from levbench import Sequences, UserError, calibration
from levbench.arrays import decode, encode, rounded
from levbench.data.dataset import Pairs
from levbench.metrics import paired
from levbench.scoring import absolute_errors, oracle
from levbench.selector import Selector


def pairs_at(*distances):
    distance = np.array(distances)
    return Pairs(distance * 0, distance * 0, distance, np.arange(len(distance)) % 2 == 0)


def test_absolute_errors_on_a_worked_case():
    # Off by 0.5, 4, 1 and 2. The first and third pairs are homologous.
    found = absolute_errors(np.array([1.5, 76, 2, 84]), pairs_at(1, 80, 3, 82))
    assert found == {"ae_g": 7.5 / 4, "ae_h": 0.75}


def test_oracle_answers_with_validation_medians():
    assert oracle(pairs_at(1, 70, 2, 80, 9, 81), pairs_at(5, 60)).tolist() == [2, 80]


@pytest.mark.parametrize("seed", range(20))
def test_calibration_is_the_isotonic_fit_of_each_threshold(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(1, 9, 61)
    distance = np.round(truth + rng.normal(0, 2, 61))  # with ties
    values, group, counts = np.unique(distance, return_inverse=True, return_counts=True)
    expected = sum(
        isotonic_regression(np.bincount(group, truth > t) / counts, weights=counts).x > 0.5 + 1e-9
        for t in range(9)
    )
    cuts = calibration.calibrate(distance, truth)
    assert calibration.apply(cuts, values).tolist() == expected.tolist()
    assert calibration.apply(cuts, np.array([-1e9, 1e9])).tolist() == expected[[0, -1]].tolist()


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_metrics_agree_with_scipy(dtype):
    u, v = np.random.default_rng(0).integers(1, 200, (2, 9, 300)).astype(dtype)
    slow = {
        "l1": reference.cityblock,
        "l2": reference.euclidean,
        "sqeuclidean": reference.sqeuclidean,
        "cosine": reference.cosine,
        "hamming": lambda a, b: (a != b).sum(),
    }
    for metric, function in slow.items():
        expected = list(map(function, u.astype(float), v.astype(float), strict=True))
        assert paired(metric, u, v) == pytest.approx(expected, rel=1e-4)


def test_stored_arrays_keep_whole_numbers_and_twelve_bits():
    whole, real = np.arange(100_000, 100_012).reshape(3, 4), np.geomspace(1e-9, 1e5, 999)
    assert np.array_equal(decode(encode(whole)), whole)
    assert decode(encode(real)) == pytest.approx(real, rel=2.5e-4)
    assert decode(encode(rounded(real, 9))) == pytest.approx(real, rel=2e-3)
    assert decode(encode([])).shape == (0,)


def test_sequences_behave_as_a_list_of_strings():
    strings = ["ACGT", "", "NNA", "TTGCA"]
    packed = Sequences.of(strings)
    assert list(packed) == strings and packed[-1] == "TTGCA"
    for index in slice(1, 3), slice(3, 1), slice(None, None, -2):
        assert packed[index].tolist() == strings[index]
    assert packed[np.array([3, 0, 3])].tolist() == ["TTGCA", "ACGT", "TTGCA"]
    assert packed.reverse_complement().tolist() == ["ACGT", "", "TNN", "TGCAA"]
    assert packed[1:3].padded(4).tolist() == [[5, 5, 5, 5], [4, 4, 0, 5]]
    assert Sequences.of(["acgu", "RY"]).tolist() == ["ACGT", "NN"]
    with pytest.raises(UserError, match="sequence 2 holds 'é'"):
        Sequences.of(["AC", "Aé"])


def test_selectors_and_their_grids():
    grid = Selector.parse(" m[a=1|2, b = x] ").grid()
    assert list(map(str, grid)) == ["m[a=1,b=x]", "m[a=2,b=x]"]
    for bad in "m[a]", "m[a=1", "m[a=1,a=2]", "[a=1]":
        with pytest.raises(UserError, match="cannot read"):
            Selector.parse(bad)


def test_sequences_iterate_whole_past_one_chunk():
    strings = ["ACGTN"[: i % 6] for i in range(70_000)]
    assert list(Sequences.of(strings)) == strings


@pytest.mark.parametrize("read", ["ACGX", "ACGTA"])
def test_a_bad_reads_error_can_cross_to_another_process(read):
    with pytest.raises(UserError) as caught:
        Sequences.of([read]).padded(4)
    assert str(copy(caught.value)) == str(caught.value)  # copying goes the way that pickling does
