from random import Random

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from levbench import Method, Sequences, load_dataset
from levbench.metrics import METRICS
from levbench.model import Model
from levbench.neighbours import index
from levbench.neighbours.clustering import Clustering
from levbench.neighbours.index import Index
from levbench.report.speed import break_even
from levbench.tasks import cluster as cluster_task
from levbench.tasks import search
from levbench.tasks.cluster import pool_of, scores
from levbench.tasks.diagnostics import edited
from tests.conftest import TINY


def method_with(metric, **members):
    return type("Made", (Method,), {"name": "made", "metric": metric, **members})()


def slowly(method, queries, items):
    return np.array([method.distance(np.tile(q, (len(items), 1)), items) for q in queries])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("metric", [*METRICS, "own"])
def test_brute_force_finds_the_nearest(metric, dtype, monkeypatch):
    monkeypatch.setattr(index, "_TILE_BYTES", 1)
    monkeypatch.setattr(index, "_QUERIES", 7)
    own = {"distance": lambda self, u, v: np.abs(u * 1.0 - v).max(1) + u[:, 0] * 1.0 * v[:, 0]}
    method, rng = method_with(metric, **own if metric == "own" else {}), np.random.default_rng(0)
    queries, items = (rng.integers(1, 6, (n, 40)).astype(dtype) for n in (17, 150))
    found = Index(method).add(items[:100]).add(items[100:]).nearest(queries, 4)
    every = slowly(method, queries, items)
    assert np.take_along_axis(every, found, 1) == pytest.approx(np.sort(every)[:, :4], rel=1e-4)
    assert Index(method).add(items[:2]).nearest(queries, 3)[:, 2].tolist() == [-1] * 17


@pytest.mark.parametrize("threads", [1, 2])
def test_inverted_lists_find_the_nearest_hashes(threads):
    method, rng = method_with("hamming"), np.random.default_rng(0)
    queries, items = (rng.integers(60, size=(n, 50), dtype=np.uint32) * 7919 for n in (20, 300))
    found, every = (
        Index(method, threads).add(items).nearest(queries, 5),
        slowly(method, queries, items),
    )
    assert np.array_equal(np.take_along_axis(every, found, 1), np.sort(every)[:, :5])


def test_the_graph_finds_planted_neighbours(monkeypatch):
    monkeypatch.setattr(index, "GRAPH_FROM", 500)
    rng = np.random.default_rng(0)
    items = rng.normal(size=(900, 16))
    graph = Index(method_with("l2")).add(items[:400]).add(items[400:600]).add(items[600:])
    assert np.array_equal(
        graph.nearest(items + rng.normal(0, 0.05, items.shape), 2)[:, 0], range(900)
    )
    assert graph.nearest(items[7:8], 2)[0, 0] == 7


@pytest.mark.parametrize("seed", range(5))
def test_components_are_scipys(seed):
    links = np.random.default_rng(seed).integers(200, size=(2, 40 * seed))
    clustering = Clustering(Sequences.of(strangers(200, 20)[0]), None, both_strands=False)
    graph = coo_array((np.ones(links.shape[1]), links), shape=(200, 200))
    assert np.array_equal(clustering._components([links]), connected_components(graph, False)[1])


def test_a_gamma_on_a_worked_case():
    # True cluster 0 is whole, 1 has lost a read of five, 2 shares with 3, and 3 is not scored.
    truth = np.array([0, 0, 1, 1, 1, 1, 1, 2, 2, 3, 3])
    labels = np.array([0, 0, 1, 1, 1, 1, 2, 3, 3, 3, 4])
    expected = {"a_0.6": 2 / 3, "a_0.9": 1 / 3, "a_1": 1 / 3, "clusters_per_true": 4 / 3}
    assert scores(labels, truth, 3) == pytest.approx(expected)


def test_ties_count_against_a_method(tiny):
    blind = method_with("l1", embed=lambda self, reads: np.zeros((len(reads), 1)))
    problem = search.problem_of(tiny, None)
    assert search.search(Model(blind, None, {}), problem).metrics["top10"] == 0
    assert search.search_exactly(tiny, problem).metrics["top1"] > 0.99


def test_break_even():
    assert break_even(embedded=10, compared=np.inf, exact=1000) == 201
    assert break_even(embedded=10, compared=999, exact=1000) == np.inf


def cluster(bench, cli, reads, *options):
    bench.write("reads.txt", "\n".join(reads))
    assert cli("cluster", "reads.txt", "--out", "out.tsv", *options)[0] == 0
    header, *lines = (
        line.split("\t") for line in (bench.folder / "out.tsv").read_text().splitlines()
    )
    assert header == ["read", "cluster"]
    assert [name for name, _ in lines] == [str(i + 1) for i in range(len(reads))]
    return np.array([int(label) for _, label in lines])


def mixed(settings):
    data = load_dataset(f"fountain-sim[{settings}]")
    pool = pool_of([data.test, data.validation, data.train])
    turned = pool.reads.reverse_complement()
    return [pair[i % 2] for i, pair in enumerate(zip(pool.reads, turned, strict=True))], pool.truth


NANOPORE = "substitution=0.02,insertion=0.02,deletion=0.02,quality=8"


@pytest.mark.parametrize(
    "settings",
    [
        "oligos=400",
        "oligos=400,length=200,primer=50",
        "oligos=1500,coverage=2,length=80",
        f"oligos=200,length=110,{NANOPORE}",
        f"oligos=12,coverage=400,length=300,primer=20,{NANOPORE}",
    ],
)
def test_cluster_needs_no_options(bench, cli, settings):
    reads, truth = mixed(settings)
    assert scores(cluster(bench, cli, reads), truth, truth.max() + 1)["a_0.9"] > 0.97


def test_junk_joins_nothing_and_jobs_change_nothing(bench, cli):
    reads, truth = mixed("oligos=100")
    a, b = reads[np.argmax(truth == 0)], reads[np.argmax(truth == 1)]
    junk = [a[:76] + b[76:], "ACGTTGCAAC", "GGATCCATTG", "ACGT" * 1250]
    labels = cluster(bench, cli, reads + junk, "--jobs", 1)
    assert len(set(labels[: len(reads)])) == len(set(truth))
    assert np.bincount(labels)[labels[-3:]].tolist() == [1, 1, 1]
    assert np.array_equal(cluster(bench, cli, reads + junk, "--jobs", 2), labels)


def test_one_read_and_one_oligo(bench, cli):
    reads, truth = mixed(f"oligos=10,coverage=50,{NANOPORE}")
    assert cluster(bench, cli, reads[:1]).tolist() == [0]
    assert np.bincount(cluster(bench, cli, np.array(reads)[truth == 0].tolist())).max() > 0.9 * sum(
        truth == 0
    )


def test_cluster_keeps_overlapping_oligos_apart(bench, cli):
    """Each oligo has a twin that is shifted by 12 nt, and so about 24 edits away."""
    rng, stretches = Random(0), strangers(100, 122)[0]
    oligos = [each[start : start + 110] for each in stretches for start in (0, 12)]
    reads = [edited(oligo, count % 4, 120, rng) for oligo in oligos for count in range(12)]
    assert scores(cluster(bench, cli, reads), np.repeat(range(200), 12), 200)["a_1"] > 0.98


def test_unlabelled_reads_become_a_data_set(bench, cli):
    reads = list(mixed("oligos=100")[0])
    bench.write("reads.txt", "\n".join(reads))
    assert cli("cluster", "reads.txt", "--out", "out.tsv")[0] == 0
    status, _, said = cli("inspect", "out.tsv")
    assert status == 2 and "add --sequences" in said
    assert cli("cluster", "reads.txt", "--sequences", "--out", "out.tsv")[0] == 0
    assert (bench.folder / "out.tsv").read_text().split()[2::3] == ["sequence", *reads]
    data = load_dataset("out.tsv")
    assert len(data.train) + len(data.validation) + len(data.test) == 100


def test_cluster_takes_a_saved_model(bench, cli):
    assert cli("fit", "qgram", "--data", TINY, "--out", "model")[0] == 0
    reads, truth = mixed("oligos=100")
    assert scores(cluster(bench, cli, reads, "--model", "model"), truth, 100)["a_1"] > 0.97


@pytest.mark.parametrize(
    ("suite", "column", "least"),
    [("throughput", "pairs_per_s", 1), ("search", "top1", 0.99), ("cluster", "a_0.9", 0.9)],
)
def test_timed_suites_run_with_their_rivals(bench, suite, column, least):
    table = bench.run("binned-minhash[k=8]", suite=suite)
    assert set(table.status) == {"ok"} and table[column][0] > least
    assert suite == "cluster" or table[column].iloc[-1] > least


@pytest.mark.parametrize(
    ("accuracies", "best"),
    [([0, 0, 0.5, 0.8, 0.7], 0.85), ([0.9, 0.8], 0.95), ([0.987, 0.994], 0.9)],
)
def test_cd_hits_identity_is_lowered_while_accuracy_rises(monkeypatch, accuracies, best):
    left = iter(accuracies)
    monkeypatch.setattr(cluster_task, "cd_hit", lambda *_: [None])
    monkeypatch.setattr(cluster_task, "scores", lambda *_: {"a_0.9": next(left)})
    assert cluster_task.best_identity(cluster_task.Pool(None, None, 0)) == best


def test_plain_integers_are_not_taken_for_hashes():
    items = np.random.default_rng(0).integers(4, size=(1000, 60))
    assert np.array_equal(
        Index(method_with("hamming")).add(items).nearest(items, 1)[:, 0], range(1000)
    )


def strangers(count, length, tail=""):
    letters = np.random.default_rng(length).choice(list("ACGT"), (count, length))
    return ["".join(read) + tail for read in letters], np.arange(count)


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(["oligos=200,length=150,primer=45", (200, 150)], id="spike-in"),
        pytest.param([f"oligos=100,length=150,primer=45,seed={i}" for i in (1, 2)], id="libraries"),
        pytest.param(["oligos=200,length=140,primer=60"], id="barcodes"),
        pytest.param(["oligos=100,length=60", f"oligos=60,length=300,{NANOPORE}"], id="lengths"),
        pytest.param(["oligos=200", (20, 50, "G" * 100), (20, 51, "N" * 100)], id="tails"),
    ],
)
def test_cluster_keeps_the_oligos_of_mixed_pools_apart(bench, cli, parts):
    reads, truth = [], []
    for part in parts:
        more, labels = mixed(part) if isinstance(part, str) else strangers(*part)
        reads, truth = reads + more, truth + list(labels + len(truth))
    labels = cluster(bench, cli, reads)
    assert len(set(zip(labels, truth, strict=True))) == len(set(labels))  # none holds two oligos
    assert scores(labels, np.array(truth), len(truth))["a_0.6"] > 0.99
