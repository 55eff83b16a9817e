"""gridsketch against a slow and obvious sketch, and `model.search` against exact search."""

import numpy as np
import pytest
from levbench_baselines.gridsketch import sketching
from levbench_baselines.gridsketch.layouts import Anchor, Part, layout_for, word_offsets
from levbench_baselines.gridsketch.method import GridSketch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

import levbench
from levbench import Model, Sequences, UserError
from levbench.data.graded import edited_copies
from levbench.runs.fitting import FitConditions, Fitter

rng = np.random.default_rng(0)


def dna(length, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


def with_errors(read, rate):
    def misread(base):
        return rng.choice(["", dna(1, "ACGT".replace(base, "")), base + dna(1)])

    return "".join(misread(base) if rng.random() < rate else base for base in read)


def plain_hashes(read, k, bits):
    padded = [0] * (k - 1) + ["ACGTN".index(base) + 1 for base in read] + [0] * (k - 1)
    flags = np.zeros(bits, bool)
    for start in range(len(padded) - k + 1):
        kmer = sum(letter << 3 * i for i, letter in enumerate(padded[start : start + k][::-1]))
        mixed = kmer * 0x9E3779B1 % 2**32
        mixed = (mixed ^ mixed >> 16) * 0x85EBCA6B % 2**32
        flags[(mixed >> 16) * bits >> 16] ^= True
    return flags


def plain_grid(read, part, usual_length):
    """How far each count is above each level, in k-mers, with no rounding."""
    kmers = max(len(read) - part.k + 1, 0)
    counts = np.zeros((part.knots + 1, 4**part.k))
    for i in range(kmers):
        kmer = int(read[i : i + part.k].translate(str.maketrans("ACGTN", "01230")), 4)
        along = (kmers - i - 0.5 if part.anchor == Anchor.END else i + 0.5) / (
            kmers if part.anchor == Anchor.BOTH_ENDS else usual_length
        )
        knot, after = divmod(np.clip(along % 1 * part.knots - 0.5, 0, part.knots - 1), 1)
        counts[int(knot) : int(knot) + 2, kmer] += 1 - after, after
    mean = kmers / counts[:-1].size
    spread = sketching.SPREAD * np.sqrt(mean * (1 - 0.25**part.k) * 2 / 3)
    edges = np.linspace(max(mean - spread, 0), mean + spread, part.levels + 1)
    return np.ravel([counts[:-1] - level for level in (edges[1:] + edges[:-1]) / 2])


@pytest.mark.parametrize("usual_length", [60, 152, 1000])
def test_the_sketch_is_what_its_layout_says(usual_length):
    method, layout = GridSketch(), layout_for(usual_length)
    method.usual_length = usual_length
    reads = [dna(n, "ACGTN") for n in (0, 1, 2, 3, 9, 31, 64, 150, 333, 1200)] + ["A" * 99]
    vectors, starts = method.embed(reads), 32 * word_offsets(layout)
    assert vectors.shape == (len(reads), 512) and starts[-1] == 4096 and not any(starts % 128)
    for read, vector in zip(reads, vectors, strict=True):
        assert vector.view(np.uint32)[0] == len(read)
        assert (method.embed([read]) == vector).all()
        bits = np.unpackbits(vector, bitorder="little")
        for part, start in zip(map(Part._make, layout.tolist()), starts, strict=False):
            own = bits[max(start, 32) : start + part.bits]
            if part.anchor == Anchor.NONE:
                assert (own == plain_hashes(read, part.k, len(own))).all()
            else:
                above = plain_grid(read, part, usual_length)
                is_clear = np.abs(above) > 0.1 + len(read) / 2000  # beyond fixed-point rounding
                assert (own == (above > 0))[is_clear].all()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEVBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        data = levbench.load_dataset("fountain-sim[oligos=400,length=100,substitution=0.02]")
    return Fitter(data, FitConditions(data.digest, 0, 20_000)).fit(GridSketch)


def test_all_pairs_are_the_single_pairs_at_any_length(model):
    reads = Sequences.of([dna(100) for _ in range(70)] + ["", "A", dna(30), dna(5000), "N" * 100])
    others = [*edited_copies(reads[:70], (1, 200), rng), *reads[-10:]]
    u, v = model.embed(reads), model.embed(others)
    matrix = model.method.distance_all(u, v)
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    assert matrix.ravel() == pytest.approx(model.method.distance(u[rows], v[columns]), abs=0.01)
    gap = np.abs(reads.lengths[:, None] - Sequences.of(others).lengths)
    assert (matrix >= gap).all()
    assert model.method.distance_all(u[:0], v).shape == (0, len(v))


def test_it_estimates_every_distance_and_survives_saving(model, tmp_path):
    reads = Sequences.of([dna(100) for _ in range(500)])
    copies = edited_copies(reads, (50, 110), rng)
    truth = cdist(list(reads), list(copies), scorer=Levenshtein.distance).diagonal()
    assert np.abs(model.estimate(reads, copies) - truth).mean() < 1.4
    (tmp_path / "m").write_bytes(model.dumps())
    loaded = levbench.load_model(tmp_path / "m")
    assert (loaded.estimate(reads, copies) == model.estimate(reads, copies)).all()


def test_search_is_exact_on_very_noisy_reads_with_no_fit():
    references = [dna(110) for _ in range(2000)]
    queries = [with_errors(each, 0.24) for each in references[:100]]
    indices, edits = Model(GridSketch(), np.empty(0), {}).search(queries, references, k=3)
    exact = cdist(queries, references, scorer=Levenshtein.distance)
    assert indices.shape == (100, 3) and (indices[:, 0] == np.arange(100)).all()
    assert (edits == np.take_along_axis(exact, indices, 1)).all() and (np.diff(edits) >= 0).all()


def test_search_with_few_or_no_sequences(model):
    indices, edits = model.search(["acgt"], ["TTTT", "ACGA"], k=3)
    assert indices.tolist() == [[1, 0, -1]] and edits.tolist() == [[1, 3, -1]]
    assert model.search([], ["ACGT"], k=2)[0].shape == (0, 2)
    assert model.search(["ACGT"], [])[0].tolist() == [[-1]]
    with pytest.raises(UserError, match="at least 1"):
        model.search(["ACGT"], ["ACGT"], k=0)
