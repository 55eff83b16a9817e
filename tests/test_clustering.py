from random import Random

import numpy as np
import pytest
from levbench_suites.paper.diagnostics import edited

from levbench import load_dataset
from levbench.reads.threshold import threshold_between
from levbench.tasks.cluster import pool_of, scores
from tests.conftest import TINY


@pytest.mark.parametrize(
    ("related", "link", "adopt"),
    [
        pytest.param(1, 30, 60, id="clean reads stay below halfway"),
        pytest.param(25, 40, 60, id="noisy reads get more"),
        pytest.param(60, 71, 71, id="unrelated reads stay out of reach"),
    ],
)
def test_the_threshold_follows_the_noise(related, link, adopt):
    assert threshold_between(np.full(9, related), np.full(9, 80)) == pytest.approx((link, adopt))


def cluster(bench, cli, reads, *options):
    bench.write("reads.txt", "\n".join(reads))
    assert cli("cluster", "reads.txt", "--out", "out.tsv", *options)[0] == 0
    header, *lines = (
        line.split("\t") for line in (bench.folder / "out.tsv").read_text().splitlines()
    )
    assert header == ["read", "cluster"]
    assert [name for name, _ in lines] == [str(i + 1) for i in range(len(reads))]
    labels = [int(label) for _, label in lines]
    assert list(dict.fromkeys(labels)) == list(range(max(labels) + 1))  # by first appearance
    return np.array(labels)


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
    rng, stretches = Random(0), unrelated_reads(100, 122)[0]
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


def unrelated_reads(count, length, tail=""):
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
        more, labels = mixed(part) if isinstance(part, str) else unrelated_reads(*part)
        reads, truth = reads + more, truth + list(labels + len(truth))
    labels = cluster(bench, cli, reads)
    assert len(set(zip(labels, truth, strict=True))) == len(set(labels))  # none holds two oligos
    assert scores(labels, np.array(truth), len(truth))["a_0.6"] > 0.99
