"""Each fast all-pairs routine against a slow and obvious one, and the tasks that time them."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from levbench_baselines.block_signature import BlockSignature
from levbench_baselines.minhash_bytes import MinHashBytes
from levbench_baselines.tools.exact import ExactSearch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from levbench import Method, Sequences, calibration, load_dataset
from levbench import all_pairs as module
from levbench.all_pairs import all_pairs, row_by_row
from levbench.check import check_method
from levbench.errors import UserError
from levbench.metrics import EUCLIDEAN_METRICS, METRICS, paired
from levbench.model import Model
from levbench.tasks.cost import CostTask

seeded = settings(max_examples=10, deadline=None, derandomize=True, database=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)
INTEGERS = [bool, np.uint8, np.int8, np.int16, np.uint32, np.int64]
FLOATS = [np.float16, np.float32, np.float64]


def one_by_one(distance, u, v):
    return np.array([distance(np.tile(row, (len(v), 1)), v) for row in u])


def random_vectors(rng, dtype, shape):
    """Numbers over the type's whole range, of which about half are one value."""
    if dtype in FLOATS:
        values = rng.normal(size=shape)
    elif dtype is bool:
        values = rng.integers(2, size=shape)
    else:
        limits = np.iinfo(dtype)
        values = rng.integers(max(limits.min, -(2**40)), min(limits.max, 2**40) + 1, shape)
    return np.where(rng.random(shape) < 0.5, 1, values).astype(dtype)


def random_reads(rng, count, longest=60):
    return ["".join(rng.choice(list("ACGTN"), n)) for n in rng.integers(longest, size=count)]


@pytest.mark.parametrize(
    ("metric", "dtype"),
    [(m, t) for m in METRICS for t in INTEGERS + FLOATS if m != "bit-hamming" or t in INTEGERS],
)
@seeded
@given(rng=generators)
def test_each_kernel_is_its_metric(metric, dtype, rng):
    width = rng.choice([1, 7, 8, 31, 64, 65, 300])
    u = random_vectors(rng, dtype, (rng.integers(1, 6), width))
    v = random_vectors(rng, dtype, (rng.choice([1, 40, 513]), width))[::-1]
    v[0] = u[0]
    matrix = all_pairs(metric, u, v)
    assert matrix.dtype == np.float32 and matrix[0, 0] == 0
    expected = one_by_one(lambda a, b: paired(metric, a, b), u, v)
    np.testing.assert_allclose(matrix, expected, rtol=2e-4)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bit_hamming_counts_bits(dtype):
    u, v = random_vectors(np.random.default_rng(0), dtype, (2, 9, 5))
    bits = np.unpackbits(u.view(np.uint8), axis=1) != np.unpackbits(v.view(np.uint8), axis=1)
    assert np.array_equal(paired("bit-hamming", u, v), bits.sum(axis=1))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_narrow_sums_do_not_overflow(dtype):
    limits = np.iinfo(dtype)
    u, v = np.full((1, 4096), limits.min, dtype), np.full((1, 4096), limits.max, dtype)
    for metric, each in ("l1", 255), ("hamming", 1), ("bit-hamming", 8):
        assert all_pairs(metric, u, v) == 4096 * each


@pytest.mark.parametrize("metric", EUCLIDEAN_METRICS)
@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 1e4), (np.int32, 1e8)])
def test_near_pairs_of_long_vectors_keep_their_digits(metric, dtype, scale):
    rng = np.random.default_rng(0)
    u = (scale * rng.normal(size=(30, 100))).astype(dtype)
    v = u + rng.integers(-1, 2, u.shape).astype(dtype)
    expected = one_by_one(lambda a, b: paired(metric, a, b), u, v)
    np.testing.assert_allclose(all_pairs(metric, u, v), expected, rtol=2e-4)


def test_squared_distances_of_small_counts_are_exact():
    u, v = np.random.default_rng(0).integers(40, size=(2, 50, 300), dtype=np.uint8)
    expected = ((u[:, None].astype(int) - v) ** 2).sum(axis=2)
    assert np.array_equal(all_pairs("sqeuclidean", u, v), expected)


def test_vectors_that_cannot_be_compared_are_refused():
    with pytest.raises(UserError, match="have embed give integers"):
        all_pairs("bit-hamming", np.eye(2), np.eye(2))
    with pytest.raises(UserError, match="unknown metric"):
        all_pairs("l3", np.eye(2), np.eye(2))
    with pytest.raises(ValueError, match="of 2 and 3 numbers"):
        all_pairs("l1", np.eye(2), np.eye(3))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (150, 5), (3, 150)])
def test_row_by_row_meets_every_pair(shape, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_BYTES", 1)
    u, v = (np.arange(count)[:, None] for count in shape)
    matrix = row_by_row(lambda a, b: (1000 * a + b)[:, 0], u, v)
    assert np.array_equal(matrix, 1000 * u + v.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@seeded
@given(rng=generators)
def test_the_compiled_calibration_is_a_binary_search(dtype, rng):
    finite = rng.choice(rng.lognormal(0, 4, 30).astype(dtype), rng.choice([0, 1, 80]))
    cuts = np.sort([*finite, *rng.choice([-np.inf, np.inf], rng.integers(4))])
    values = np.append(finite, rng.normal(0, 50, 500)).astype(dtype).reshape(1, -1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calibration, "_WORTH_COMPILING", 0)
        assert np.array_equal(calibration.apply(cuts, values), np.searchsorted(cuts, values))


class Bases(Method):
    name = "bases"
    metric = "l1"

    def embed(self, sequences):
        return np.array([[s.count(base) for base in "ACGT"] for s in sequences], np.uint8)

    def estimate(self, distance):
        return distance / 2 + 1


class Hasty(Bases):
    def distance_all(self, u, v):
        return all_pairs("hamming", u, v)


class Largest:
    def distance(self, u, v):
        return np.abs(u * 1.0 - v).max(axis=1)


class Mixed(Largest, Hasty):
    pass


class Below(Hasty):
    distance = Largest.distance


@pytest.mark.parametrize("method", [Bases(), Mixed(), Below()], ids=lambda m: type(m).__name__)
@pytest.mark.parametrize("calibrated", [True, False])
def test_estimate_all_is_estimate_for_every_pair(method, calibrated, monkeypatch):
    monkeypatch.setattr(module, "_TILE_SIDE", 4)
    model = Model(method, np.append(-np.inf, np.arange(0.5, 30, 2)), {})
    a = random_reads(np.random.default_rng(0), 9)
    b = [a[7].lower(), a[2][::-1], *random_reads(np.random.default_rng(1), 4), a[0]]
    matrix = model.estimate_all(iter(a), b, calibrated)
    assert matrix.dtype == np.float32 and matrix[7, 0] == matrix[0, -1] == 0 < matrix[2, 1]
    assert np.array_equal(matrix, [model.estimate([x] * len(b), b, calibrated) for x in a])
    assert model.estimate_all([], b).shape == (0, 7) and model.estimate_all(a, []).shape == (9, 0)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [("np.ones((len(u), len(v)))", "make them agree"), ("np.ones((len(v), len(u)))", "must give")],
)
def test_check_finds_a_wrong_distance_all(answer, problem, tmp_path):
    (file := tmp_path / "hasty.py").write_text(
        "import numpy as np\nfrom levbench import Method\n"
        "class Hasty(Method):\n"
        "    name = 'hasty'\n"
        "    def embed(self, reads): return np.array([[r.count('A')] for r in reads])\n"
        f"    def distance_all(self, u, v): return {answer}\n"
    )
    problems = {name: text for name, text in check_method("hasty", [file]).items() if text}
    ((heading, text),) = problems.items()
    assert "symmetric" in heading and problem in text


def test_block_signatures_differ_by_their_bits():
    method = BlockSignature()
    method.configure(64, 0, (16,))
    vectors = method.embed(Sequences.of(random_reads(np.random.default_rng(0), 8)))
    bits = [[sum(int(word).bit_count() for word in a ^ b) for b in vectors] for a in vectors]
    assert np.array_equal(method.distance_all(vectors, vectors), bits)


def test_minhash_bytes_passes_the_check():
    assert not any(check_method("minhash-bytes").values())


@seeded
@given(rng=generators)
def test_minhash_bytes_is_its_definition(rng):
    method = MinHashBytes()
    method.load_state({"multipliers": rng.integers(2**32, size=31, dtype=np.uint32) | 1})
    method.k_in_use, method.weight_in_use = 8, 0.75
    (read,) = random_reads(rng, 1, 2000)
    reads = [read[cut:] for cut in rng.integers(129, size=8)]
    vectors = method.embed(Sequences.of(reads))
    assert vectors.nbytes == 32 * len(reads)
    lengths = np.array([len(read) for read in reads])
    unequal = (vectors[:, None, :31] != vectors[:, :31]).sum(axis=2)
    expected = unequal + 0.75 * np.abs(lengths[:, None] - lengths)
    assert np.array_equal(method.distance_all(vectors, vectors), expected)
    assert np.array_equal(one_by_one(method.distance, vectors, vectors), expected)


@pytest.fixture(scope="module")
def context():
    return SimpleNamespace(dataset=load_dataset("fountain-sim[oligos=300]"), subset=300)


class StoredRead(Method):
    """Keeps the read itself, and so compares no faster than exact distance."""

    name = "stored-read"

    def embed(self, sequences):
        return sequences.padded(192)

    def distance(self, u, v):
        return cpdist(self.reads(u), self.reads(v), scorer=Levenshtein.distance)

    def distance_all(self, u, v):
        return cdist(self.reads(u), self.reads(v), scorer=Levenshtein.distance)

    def reads(self, vectors):
        return [row.tobytes().rstrip(b"\5") for row in vectors]


def test_a_stored_read_is_not_twice_as_fast_as_exact_distance(context):
    metrics = CostTask().measure(Model(StoredRead(), np.zeros(1), {}), context).metrics
    assert 0 < metrics["pairs_per_s"] < 2 * metrics["exact_pairs_per_s"]


def test_a_distance_all_that_disagrees_fails_its_cell(context):
    with pytest.raises(UserError, match=r"distance_all gave \d+ for a pair where distance gives"):
        CostTask().measure(Model(Hasty(), np.zeros(1), {}), context)


def test_exact_distance_is_a_row_with_no_error(context):
    metrics = CostTask().measure_tool(ExactSearch(cutoff=3), context).metrics
    assert [metrics[name] for name in ("ae_g_cal", "ae_h_cal", "ae_graded", "rel_all")] == [0] * 4
    assert metrics["pairs_per_s"] > 0 and metrics["bytes_per_read"] == 152 / 4


def test_a_tool_that_gives_up_on_far_pairs_shows_its_error(context):
    class Cut(ExactSearch):
        def all_distances(self, a, b):
            return super().all_distances(a, b).clip(0, 20)

    metrics = CostTask().measure_tool(Cut(), context).metrics
    assert metrics["ae_h_cal"] == 0 and min(metrics["ae_g_cal"], metrics["ae_graded"]) > 1
