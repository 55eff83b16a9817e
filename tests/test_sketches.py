"""Each compiled method against its definition, written slowly."""

from collections import Counter
from itertools import product
from math import comb

import numpy as np
import pytest
import torch
from levbench_baselines import binned_minhash
from levbench_baselines.block_signature import BlockSignature
from levbench_baselines.kernels.grams import scramble
from levbench_baselines.minhash import MinHash
from levbench_baselines.neural import one_hot
from levbench_baselines.neural.rivals import Geometric, RowStack
from levbench_baselines.ostrovsky_rabani import BINS, OstrovskyRabani
from levbench_baselines.qgram import QGram
from levbench_baselines.tensor_sketch import TensorSketch
from rapidfuzz.distance import Levenshtein

from levbench import Sequences
from levbench.scoring import compare_pairs
from tests.test_networks import training_on

WIDTH = 32
LETTERS = "ACGTN$"


@pytest.fixture(params=range(4))
def reads(request):
    rng = np.random.default_rng(request.param)
    lengths = [1, WIDTH, *rng.integers(2, WIDTH, 4)]
    return ["".join(rng.choice(list("ACGTN"), n, p=[0.24] * 4 + [0.04])) for n in lengths]


def embedded(method, reads, *settings):
    method.configure(WIDTH, 0, settings)
    return method.embed(Sequences.of(reads))


def padded_grams(read, q):
    text = "$" * (q - 1) + read + "$" * (q - 1)
    return [text[i : i + q] for i in range(len(text) - q + 1)]


@pytest.mark.parametrize("q", [1, 2, 4])
def test_qgram_is_the_l1_of_padded_profiles_and_a_lower_bound(reads, q):
    reads = [read for read in reads if len(read) >= q]
    vectors = embedded(method := QGram(), reads, q)
    profiles = [Counter(padded_grams(read.replace("N", "A"), q)) for read in reads]
    expected = [((a - b) + (b - a)).total() for a, b in zip(profiles, profiles[::-1], strict=True)]
    distance = method.distance(vectors, vectors[::-1])
    assert distance.tolist() == expected
    assert (
        method.estimate(distance)
        <= list(map(Levenshtein.distance, reads, reads[::-1], strict=True))
    ).all()


@pytest.mark.parametrize("block", [5, 22])
def test_block_signature_is_the_presence_of_3_grams(reads, block):
    vectors = embedded(method := BlockSignature(), reads, block)
    grams = ({(i // block, read[i : i + 3]) for i in range(len(read) - 2)} for read in reads)
    sets = [{gram for gram in each if "N" not in gram[1]} for each in grams]
    expected = [len(a ^ b) for a, b in zip(sets, sets[::-1], strict=True)]
    assert method.distance(vectors, vectors[::-1].copy()).tolist() == expected


@pytest.mark.parametrize("k", [3, 20])
def test_minhash_is_the_least_hash_under_each_seed(reads, k):
    vectors = embedded(method := MinHash(hashes=11), reads, k)
    for read, vector in zip(reads, vectors, strict=True):
        numbers = [int("".join(str(LETTERS.index(x)) for x in g), 8) for g in padded_grams(read, k)]
        hashes = [[int(scramble(n)) * int(m) % 2**32 for n in numbers] for m in method.multipliers]
        assert vector.tolist() == list(map(min, hashes))


@pytest.mark.parametrize(("k", "bins"), [(4, 5), (16, 32)])
def test_binned_minhash_is_the_least_hash_in_each_bin(reads, k, bins, monkeypatch):
    monkeypatch.setattr(binned_minhash, "_READS_PER_CHUNK", 4)
    method, reads = binned_minhash.BinnedMinHash(k=k, bins=bins), ["", *reads]
    for read, vector in zip(reads, method.embed(Sequences.of(reads)), strict=True):
        expected, digits = [2**32 - 1] * bins, read.translate(str.maketrans("ACGTN", "01230"))
        for i in range(len(read) - k + 1):
            h = int(digits[i : i + k], 4) * method.multiplier % 2**32
            h = (h ^ h >> 15) * 0x85EBCA6B % 2**32
            slot = (h >> 16) * bins >> 16
            expected[slot] = min(expected[slot], h)
        assert vector.tolist() == expected


@pytest.mark.parametrize(("window", "dim"), [(8, 4), (16, 7)])
def test_tensor_sketch_follows_its_recurrence(reads, window, dim):
    vectors = embedded(method := TensorSketch(), reads, window, dim)

    def sketch(text):
        levels = np.zeros((4, dim))
        levels[0, 0] = 1
        for i, letter in enumerate(map(LETTERS.index, text), 1):
            for p in range(min(i, 3), 0, -1):
                rolled = np.roll(levels[p - 1], method.shifts[p - 1, letter])
                levels[p] = (1 - p / i) * levels[p] + p / i * method.signs[p - 1, letter] * rolled
        return levels[3] * comb(len(text), 3) / comb(window, 3)

    starts = range(0, WIDTH, window // 4)
    expected = [np.concatenate([sketch(read[s : s + window]) for s in starts]) for read in reads]
    assert vectors == pytest.approx(np.array(expected), abs=1e-5)


def test_ostrovsky_rabani_counts_projections_of_shifted_substrings(reads):
    vectors = embedded(method := OstrovskyRabani(projections=2), reads, 12, 3)
    for read, vector in zip(reads, vectors, strict=True):
        text, expected = read.ljust(36, "$"), []
        for start, (s, scale), p in product((0, 12, 24), enumerate(method.scales), range(2)):
            block, counts = text[start : start + 12], [0] * BINS
            for substring in (block[i : i + 12 - scale + 1] for i in range(scale)):
                letters = [LETTERS.index(substring[at]) for at in method.places[s, p]]
                counts[np.bitwise_xor.reduce(method.hashes[s, p][range(3), letters])] += 1
            expected += counts
        assert vector.tolist() == expected


def test_cnn_eds_matrix_is_its_stack_on_each_row(reads):
    network, codes = RowStack(WIDTH, 3, 6).eval(), Sequences.of(reads).padded(WIDTH)
    rows = one_hot(codes, network.out.weight).transpose(1, 2).reshape(-1, 1, WIDTH)
    expected = network.norm(network.out(network.stack(rows).reshape(len(reads), -1)))
    torch.testing.assert_close(network(codes), expected)


def test_neuroseeds_scaled_distance_is_the_poincare_distance(reads):
    network = Geometric(WIDTH, 6, "hyperbolic")
    u, v = network(Sequences.of(reads).padded(WIDTH)).double().chunk(2)
    squared = (u - v).square().sum(1)
    expected = torch.acosh(1 + 2 * squared / ((1 - u.square().sum(1)) * (1 - v.square().sum(1))))
    torch.testing.assert_close(
        network.scaled_distance(squared.sqrt()) / network.initial_scale, expected, rtol=1e-4, atol=0
    )


def test_tuning_takes_the_best_setting_on_validation_and_leaves_given_ones(tiny):
    def error(method):
        method.fit(training_on(tiny, 0))
        compared = compare_pairs(method, tiny.validation, pairs, tiny.validation_graded)
        return compared.rel_all(compared.calibrated())

    pairs = tiny.validation_pairs
    assert error(tuned := QGram()) == min(error(QGram(q=q)) for q in (3, 4, 5))
    assert tuned.notes() == f"Validation chose q={tuned.setting('q')}."
    assert error(given := QGram(q=1)) > error(tuned) and not given.notes()
