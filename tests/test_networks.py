from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from levbench_baselines.cnn_ed import CnnEd
from levbench_baselines.gru_euclidean import GruEuclidean
from levbench_baselines.kernels.gru import _tanh
from levbench_baselines.levsketch import LevSketch
from levbench_baselines.neural import batches, one_hot, products
from levbench_baselines.neural.cnn import CNN
from levbench_baselines.neural.gru import Recurrent, _dropout
from levbench_baselines.neural.losses import LOSSES, squared_distances, triplet
from levbench_baselines.neural.networks import PaperNetwork
from levbench_baselines.neural.optimiser import Optimiser, orthogonalise
from levbench_baselines.neural.trainer import Recipe, _rescale_initial_weights
from levbench_baselines.neuroseed import NeuroSeed
from levbench_baselines.rival import fit_power_law
from levbench_baselines.siamese import Siamese
from rapidfuzz.distance import Levenshtein

from levbench import Clusters, Sequences, Training, UserError
from levbench.data.dataset import Pairs
from levbench.scoring import compare_pairs
from tests.literal import Literal, as_literal


@pytest.mark.parametrize("net", ["cnn5", "cnn10", "cnn5w", "cnn10w"])
@pytest.mark.parametrize(("width", "reads"), [(32, 5), (96, 3), (160, 7), (224, 2)])
def test_fused_network_has_the_outputs_and_gradients_of_the_literal_stack(net, width, reads):
    torch.manual_seed(width)
    fused = PaperNetwork(net, width, 6).double()
    literal = Literal(net, width, 6).double().copy(fused)
    codes = np.random.default_rng(width).integers(6, size=(reads, width), dtype=np.uint8)
    weights = torch.randn(reads, 6).double()
    ours, theirs = fused(codes), literal(codes)
    (ours * weights).sum().backward()
    (theirs * weights).sum().backward()
    torch.testing.assert_close(ours, theirs)
    for expected, found in literal.paired_with(fused):
        torch.testing.assert_close(
            as_literal(found.grad, expected), expected.grad, rtol=1e-6, atol=1e-6
        )


def relative_gap(found, expected):
    return float((found - expected).detach().norm() / expected.detach().norm())


@pytest.fixture(params=["plain", "onednn", "bfloat16"])
def tolerance(request, monkeypatch):
    """Force each processor's route on this one, and give the relative error that it may make."""
    if request.param == "onednn" and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    monkeypatch.setattr(products, "PREFERS_ONEDNN", request.param == "onednn")
    monkeypatch.setattr(products, "HAS_BFLOAT16", request.param == "bfloat16")
    monkeypatch.setattr(products, "_FEWEST_FOR_ONEDNN", 0)
    with products.allow_bfloat16(True):
        yield 0.02 if request.param == "bfloat16" else 1e-5


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("gain", [1, 2])
def test_our_gru_has_the_outputs_and_gradients_of_torchs(tolerance, bidirectional, gain):
    torch.manual_seed(0)
    trunk = Recurrent(20, bidirectional=bidirectional, dropout=0.5).eval()
    for parameter in trunk.parameters():
        parameter.data *= gain
    codes = np.random.default_rng(0).integers(6, size=(5, 20), dtype=np.uint8)
    x = one_hot(codes, torch.zeros(1)).transpose(0, 1)
    outputs = trunk(codes), trunk.gru(x)[0].transpose(0, 1).flatten(1)
    assert relative_gap(*outputs) < tolerance
    weights = torch.randn(5, trunk.features)
    grads = [torch.autograd.grad((each * weights).sum(), trunk.parameters()) for each in outputs]
    assert max(map(relative_gap, *grads, strict=True)) < tolerance


def test_the_grus_tanh_is_precise_at_every_size():
    x = np.r_[np.linspace(-12, 12, 999), -1e30, 1e30, 1e-20].astype(np.float32)
    assert [_tanh(each) for each in x] == pytest.approx(np.tanh(x), rel=1e-6, abs=0)


@pytest.mark.parametrize("net", ["cnn5", "cnn10", "cnn5w"])
def test_every_route_of_products_gives_the_literal_stack(tolerance, net):
    torch.manual_seed(0)
    fused = PaperNetwork(net, 32, 6).eval()
    _rescale_initial_weights(fused, Recipe())
    literal = Literal(net, 32, 6).copy(fused).eval()
    codes = np.random.default_rng(0).integers(6, size=(9, 32), dtype=np.uint8)
    ours, theirs = fused(codes), literal(codes)
    assert ours.dtype == torch.float32 and relative_gap(ours, theirs) < tolerance
    with torch.inference_mode():
        assert relative_gap(fused(codes), theirs) < tolerance
    (ours.square().sum() + theirs.square().sum()).backward()
    for expected, found in literal.paired_with(fused):
        # Rounding flips a few ReLUs, so gradients differ by more than outputs do.
        assert relative_gap(as_literal(found.grad, expected), expected.grad) < 10 * tolerance


@pytest.mark.parametrize(
    ("recipe", "trained_in"), [("levbench", "bfloat16"), ("published", "float32")]
)
def test_only_training_from_zero_biases_rounds_to_bfloat16(tiny, monkeypatch, recipe, trained_in):
    monkeypatch.setattr(products, "HAS_BFLOAT16", True)
    types, forward = [], CNN.forward

    def spy(self, codes):
        features = forward(self, codes[:2]).repeat(len(codes) // 2, 1)  # to be quick
        types.append(str(features.dtype).removeprefix("torch."))
        return features

    monkeypatch.setattr(CNN, "forward", spy)
    method = Siamese(dim=2, recipe=recipe)
    method.fit(training_on(tiny, 0))
    method.embed(tiny.test.sequences[:2])
    assert (types[0], types[-1]) == (trained_in, "float32")
    assert {parameter.dtype for parameter in method.network.parameters()} == {torch.float32}


def test_our_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = _dropout(torch.ones(100_001), 0.75)
    assert set(kept.tolist()) == {0, 4} and kept.mean() == pytest.approx(1, abs=0.02)


def test_a_batch_of_many_chunks_equals_the_literal_stack_in_float32():
    torch.manual_seed(0)
    fused = PaperNetwork("cnn10", 64, 8).eval()
    codes = np.random.default_rng(0).integers(6, size=(600, 64), dtype=np.uint8)
    torch.testing.assert_close(fused(codes), Literal("cnn10", 64, 8).copy(fused).eval()(codes))


@pytest.mark.parametrize(("loss", "shift"), [("mse", 0), ("mae", 0), ("pnll", 0), ("chi2", -2)])
@pytest.mark.parametrize("d", [3, 10, 81])
def test_each_loss_is_least_where_the_paper_says(loss, shift, d):
    e = torch.arange(1, 10_000).double() / 100
    assert e[LOSSES[loss](e, torch.tensor(d)).argmin()] == pytest.approx(d + shift)


@pytest.mark.parametrize("loss", LOSSES)
def test_losses_stay_finite_at_an_estimate_of_zero(loss):
    e = torch.zeros(3, requires_grad=True)
    value = LOSSES[loss](e, torch.tensor([1.0, 2, 80])).sum()
    value.backward()
    assert value.isfinite() and e.grad.isfinite().all()


@pytest.mark.parametrize("kind", [batches.grouped, batches.paired, batches.families])
def test_batches_carry_exact_labels(tiny, kind):
    batch = next(kind(tiny.train, np.random.default_rng(0), 64, "cpu", 0.7))
    reads, pairs = batch.reads.tolist(), zip(batch.left, batch.right, strict=True)
    assert batch.distance.tolist() == [Levenshtein.distance(reads[i], reads[j]) for i, j in pairs]
    assert batch.distance[batch.weight > 0].min() > 0 and len(reads) <= 64
    assert batch.weight.sum() == pytest.approx(1, abs=0.01)
    assert batch.weight[batch.distance < 30].sum() == pytest.approx(0.7, abs=0.01)
    vectors = torch.randn(len(reads), 5)
    direct = (vectors[batch.left] - vectors[batch.right]).square().sum(1)
    torch.testing.assert_close(squared_distances(vectors, batch), direct, atol=1e-4, rtol=1e-4)


def test_grouped_batches_draw_pairs_as_the_protocol_does():
    members = ["AAAA"] * 4 + ["AAAC", "GGAA"]  # 4 pairs at distance 1, 4 at 2 and 1 at 3
    clusters = Clusters(Sequences.of(members * 500), np.arange(0, 3001, 6), False)
    stream, weight = batches.grouped(clusters, np.random.default_rng(0), 120, "cpu", 0.5), Counter()
    for _ in range(100):
        weight.update(next(stream).distance[:60].tolist())
    shares = [weight[d] / weight.total() for d in (1, 2, 3)]
    assert shares == pytest.approx([4 / 9, 4 / 9, 1 / 9], abs=0.02)


def test_clusters_of_copies_cannot_be_trained_on():
    clusters = Clusters(Sequences.of(["AC", "AC", "GT"]), np.array([0, 2, 3]), False)
    with pytest.raises(UserError, match="two different sequences"):
        next(batches.grouped(clusters, np.random.default_rng(0), 8, "cpu", 0.5))


@pytest.mark.parametrize(
    ("params", "near"),
    [
        ({}, 2 / 3),
        ({"loss": "chi2"}, 0.15),
        ({"loss": "chi2", "near": 0.4}, 0.4),
        ({"loss": "chi2", "recipe": "published"}, 0.5),
        ({"recipe": "published", "near": 0.2}, 0.2),
    ],
)
def test_near_replaces_the_recipes_weight(params, near):
    assert Siamese(**params).training_recipe().near == near


def test_triplet_term_is_the_shortfall_from_the_true_gap():
    left, truth = torch.tensor([0, 0]), torch.tensor([1.0, 10])
    batch = batches.Batch(None, left, left + 1, truth, torch.ones(2))
    assert triplet(torch.tensor([2.0, 6]), truth, batch) == 5
    assert triplet(torch.tensor([2.0, 20]), truth, batch) == 0


def test_our_adam_is_torchs():
    torch.manual_seed(0)
    ours = torch.randn(4, 3, requires_grad=True)
    theirs = ours.detach().clone().requires_grad_()
    mine, reference = Optimiser([ours], 1e-2), torch.optim.Adam([theirs], 1e-2)
    for _ in range(5):
        ours.grad = torch.randn(4, 3)
        theirs.grad = ours.grad.clone()
        mine.step(1)
        reference.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("shape", [(20, 50), (60, 15), (1, 9)])
@pytest.mark.parametrize("size", [1e-12, 1, 1e6])
def test_orthogonalise_nearly_gives_the_polar_factor(shape, size):
    torch.manual_seed(0)
    matrix = size * torch.randn(shape)
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    core = u.T @ orthogonalise(matrix) @ v.T / max(shape) ** 0.5
    assert core.diagonal().min() > 0.6 and core.diagonal().max() < 1.3
    assert (core - core.diagonal().diag()).abs().max() < 1e-2


def training_on(data, budget, device="cpu"):
    pairs = data.validation_pairs
    graded = data.validation_graded
    return Training(
        data.train,
        data.validation,
        pairs,
        data.width,
        0,
        budget,
        device,
        float,
        None,
        graded,
        data.pairing,
    )


@pytest.mark.parametrize("training_pairs", ["clusters", "graded"])
@pytest.mark.parametrize("recipe", ["levbench", "published"])
def test_training_keeps_within_its_budget(tiny, monkeypatch, recipe, training_pairs):
    seen, forward = [], PaperNetwork.forward
    monkeypatch.setattr(
        PaperNetwork, "forward", lambda self, x: seen.append(len(x)) or forward(self, x)
    )
    Siamese(dim=8, recipe=recipe, training_pairs=training_pairs).fit(training_on(tiny, 2100))
    assert 1500 < sum(seen) <= 2100


def test_a_short_training_learns(tiny):
    method, pairs, reads = Siamese(dim=40), tiny.test_pairs, tiny.test.sequences
    method.fit(training_on(tiny, 10_000))
    estimate = method.distance(method.embed(reads[pairs.left]), method.embed(reads[pairs.right]))
    assert np.abs(estimate - pairs.distance)[pairs.homologous].mean() < 3
    assert estimate[~pairs.homologous].mean() == pytest.approx(81, rel=0.25)


@pytest.mark.parametrize(("net", "training_pairs"), [("cnn5", "graded"), ("cnn10", "clusters")])
def test_training_never_reads_back_from_the_device(tiny, net, training_pairs):
    """The meta device holds no values, so any step that waited for one would raise."""
    method = Siamese(net=net, dim=8, training_pairs=training_pairs)
    method.fit(training_on(tiny, 800, "meta"))
    assert all(parameter.is_meta for parameter in method.network.parameters())


def assert_exact(batch):
    reads, pairs = batch.reads.tolist(), zip(batch.left, batch.right, strict=True)
    assert batch.distance.tolist() == [Levenshtein.distance(reads[i], reads[j]) for i, j in pairs]
    assert batch.weight.sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("kind", [batches.grouped, batches.paired, batches.families])
def test_graded_pairs_are_exact_and_reach_the_middle_distances(tiny, kind):
    rng = np.random.default_rng(0)
    batch = next(
        batches.with_graded(kind(tiny.train, rng, 128, "cpu", 0.7), rng, 64, (140, 155), 0.4)
    )
    assert_exact(batch)
    assert batch.weight[:64].sum() == pytest.approx(0.4)
    assert ((batch.distance[:64] > 15) & (batch.distance[:64] < 50)).any()
    copies = batch.reads[-64:].lengths
    assert copies.min() >= 140 and copies.max() <= 155


def singles(clusters):
    return Clusters(clusters.sequences, np.arange(len(clusters.sequences) + 1), False)


@pytest.mark.parametrize("has_families", [False, True])
@pytest.mark.parametrize("size", [4, 65])
def test_neighbours_are_the_nearest_and_pairs_stay_within_a_family(tiny, has_families, size):
    clusters = tiny.train if has_families else singles(tiny.train)
    batch = next(batches.neighbours(clusters, np.random.default_rng(0), size, "cpu", 0.5))
    assert_exact(batch)
    assert len(batch.reads) <= size and (batch.distance.max() < 50) == has_families
    for anchor, distance in zip(batch.reads[: size // 2], batch.distance, strict=False):
        others = set(clusters.sequences) - {anchor}
        assert distance == min(Levenshtein.distance(anchor, other) for other in others)


def test_copies_of_one_sequence_have_no_neighbours():
    clusters = Clusters(Sequences.of(["AC", "AC"]), np.arange(3), False)
    with pytest.raises(UserError, match="no two different sequences"):
        next(batches.neighbours(clusters, np.random.default_rng(0), 8, "cpu", 0.5))


@pytest.mark.parametrize("training_pairs", ["clusters", "graded"])
@pytest.mark.parametrize("cls", [Siamese, LevSketch, CnnEd, NeuroSeed, GruEuclidean])
def test_every_network_trains_on_single_sequences(tiny, cls, training_pairs):
    few = {
        "validation_pairs": tiny.validation_pairs.head(40),
        "validation_graded": tiny.validation_graded.head(20),
    }
    data = replace(tiny, train=singles(tiny.train), pairing="unclustered", **few)
    method = cls(training_pairs=training_pairs)
    method.fit(training_on(data, 0))
    compared = compare_pairs(method, data.validation, *few.values())
    assert np.isfinite(method.estimate(compared.distance)).all()


def test_the_curve_falls_and_survives_saving(tiny):
    method, loaded = LevSketch(), LevSketch()
    method.fit(training_on(tiny, 10_000))
    seen, loss = method.training_curve().T
    assert len(seen) == 50 and (np.diff(seen) > 0).all() and 9500 < seen[-1] <= 10_000
    assert loss[-1] < loss[0] / 2
    loaded.load_state(method.state())
    assert (loaded.training_curve() == method.training_curve()).all()


def test_the_power_law_undoes_a_square_root():
    truth = np.arange(1, 90)
    distance = np.r_[0, 3 * np.sqrt(truth[1:])]
    pairs = Pairs(None, None, truth, truth < 10)
    assert fit_power_law(distance, pairs) == pytest.approx([1 / 9, 2])


def test_a_rival_is_natively_close_on_near_pairs_with_its_sources_vectors(tiny):
    ours, source = CnnEd(), CnnEd(scale="linear")
    for method in ours, source:
        method.fit(training_on(tiny, 3000))
    pairs = tiny.validation_pairs
    compared = compare_pairs(ours, tiny.validation, pairs, tiny.validation_graded)
    assert (ours.embed(tiny.test.sequences) == source.embed(tiny.test.sequences)).all()
    errors = [compared.rel_all(method.estimate(compared.distance)) for method in (ours, source)]
    assert errors[0] < errors[1] / 2
