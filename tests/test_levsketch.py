import numpy as np
import pytest
import torch
from levbench_baselines.levsketch import LevSketch
from levbench_baselines.neural import sketcher
from levbench_baselines.siamese import CnnPnll

from levbench import Sequences, UserError
from levbench.calibration import apply, calibrate
from levbench.model import embed_pairs
from levbench.scoring import compare_pairs
from tests.test_networks import training_on


def slowly(network, read):
    hashed, profile = np.zeros(network.bucket_count), np.zeros((network.knots, 4))
    k, digits = network.k, ["ACGTN".index(letter) for letter in read]
    padded = [5] * (k - 1) + digits + [5] * (k - 1)
    for i in range(len(padded) - k + 1):
        kmer = int("".join(map(str, padded[i : i + k])), 8)
        hashed[network.buckets[kmer]] += network.weights[kmer]
    table = network.table.detach().view(4, 4, 4, 4).numpy()
    for i in range(len(read)):
        gram = tuple(digit % 4 for digit in [0, 0, *digits][i : i + 3])
        nearness = 1 - np.abs(np.arange(network.knots) - i * (network.knots - 1) / len(read))
        profile += nearness.clip(0)[:, None] * table[gram]
    return [*hashed, *profile.ravel(), len(read)]


@pytest.mark.parametrize(("k", "knots"), [(5, 12), (3, 2), (6, 0)])
def test_the_sketch_is_its_definition(k, knots, monkeypatch):
    monkeypatch.setattr(sketcher, "_READS_PER_CHUNK", 4)
    torch.manual_seed(0)
    network, rng = sketcher.Sketcher(60, k, knots), np.random.default_rng(k)
    reads = Sequences.of("".join(rng.choice(list("ACGTN"), n)) for n in (0, 1, 2, 30, 63, 64))
    expected = pytest.approx(np.array([slowly(network, read) for read in reads]), abs=1e-4)
    assert network.embed(reads) == expected
    assert network(reads.padded(64)).detach().numpy() == expected


def test_an_edit_leaves_other_buckets_exactly_equal(tiny):
    read = tiny.test.sequences[0]
    network = sketcher.Sketcher(140, 5, 12)
    u, v = network.embed(Sequences.of([read, read[:40] + read[41:]]))[:, : network.bucket_count]
    assert 0 < np.count_nonzero(u != v) <= 9


def test_it_beats_the_papers_network_at_the_same_budget_in_140_numbers(tiny):
    def error(method):
        method.fit(training_on(tiny, 8000))
        pairs = tiny.validation_pairs
        u, v = embed_pairs(method, tiny.validation, pairs)
        assert u.dtype == np.float32 and u.shape[1] <= 140
        distance = method.distance(u, v)
        off = apply(calibrate(distance, pairs.distance), distance) - pairs.distance
        return np.abs(off[pairs.homologous]).mean()

    assert error(LevSketch()) < 0.7 * error(CnnPnll())


def test_its_own_estimate_is_close_in_the_middle_distances(tiny):
    method = LevSketch()
    method.fit(training_on(tiny, 20_000))
    compared = compare_pairs(method, tiny.validation, tiny.validation_pairs, tiny.validation_graded)
    middle = (compared.truth >= 16) & (compared.truth <= 50)
    assert np.abs(method.estimate(compared.distance) - compared.truth)[middle].mean() < 7


def test_too_many_knots_are_refused():
    with pytest.raises(UserError, match="raise dim"):
        LevSketch(knots=40)


def test_the_least_dim_allowed_leaves_one_bucket():
    assert LevSketch(dim=50, knots=12).build().bucket_count == 1
    with pytest.raises(UserError, match="dim=50"):
        LevSketch(dim=49, knots=12)
