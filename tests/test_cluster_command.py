"""`levbench cluster` and `levbench.cluster`: what goes in and comes out, and what they say."""

import subprocess
import sys
from pathlib import Path
from random import Random

import numba
import numpy as np
import pytest
from rapidfuzz.distance.Levenshtein import distance

import levbench
from levbench import UserError
from levbench.cli import progress
from levbench.data.pools import simulate_pool
from levbench.io.reads import Names
from tests.conftest import TINY
from tests.data import writers as w
from tests.test_assign import dna, rows


@pytest.fixture(scope="module")
def pool():
    return simulate_pool("plain", 100)


@pytest.fixture
def cluster(bench, cli):
    """Runs the command on some reads, and gives its columns and its summary."""

    def run(reads, *options):
        bench.write("reads.txt", w.plain(reads))
        status, shown, said = cli("cluster", "reads.txt", "--out", "out.tsv", *options)
        assert (status, shown) == (0, "")
        columns = {name: cells for name, *cells in zip(*rows("out.tsv"), strict=True)}
        assert columns["read"] == [str(line + 1) for line in range(len(reads))]
        return columns, " ".join(said.split())

    return run


def by_first_appearance(labels):
    numbers = {}
    return [str(numbers.setdefault(label, len(numbers))) for label in labels]


def test_two_columns_and_a_summary_whatever_the_jobs(cluster, pool):
    columns, said = cluster(pool.reads, "--jobs", 1)
    assert list(columns) == ["read", "cluster"]
    assert columns["cluster"] == by_first_appearance(pool.truth)
    assert f"Reads: {len(pool.reads):,} Trimmed: nothing" in said and "Clusters: 100 " in said
    assert f"with {np.bincount(pool.truth).max()} reads" in said and "Warning" not in said
    assert cluster(pool.reads, "--jobs", 2)[0] == columns


def test_details_and_consensus(cluster, pool):
    for _ in range(2):  # its own outputs may be replaced
        columns, _ = cluster(pool.reads, "--details", "--consensus", "oligos.fasta")
    assert list(columns) == ["read", "cluster", "strand", "distance"]
    lines = Path("oligos.fasta").read_text().splitlines()
    sizes = np.bincount(list(map(int, columns["cluster"])))
    assert lines[::2] == [f">{label} size={size}" for label, size in enumerate(sizes)]
    oligos = lines[1::2]
    assert sum(each in oligos or w.flipped(each) in oligos for each in pool.oligos) >= 99
    for read, (_, label, strand, edits) in zip(pool.reads, rows("out.tsv")[1:], strict=True):
        turned = {"+": read, "-": w.flipped(read)}[strand]
        assert int(edits) == distance(turned, oligos[int(label)])


def test_python_gives_what_the_command_does(cluster, pool):
    columns, said = cluster(pool.reads, "--consensus", "oligos.fasta")
    for given in pool.reads, list(pool.reads), "reads.txt", [Path("reads.txt")]:
        result = levbench.cluster(given)
        assert list(map(str, result.labels)) == columns["cluster"]
    assert result.consensus == Path("oligos.fasta").read_text().splitlines()[1::2]
    assert " ".join(str(result.summary).split()) in said


def test_the_summary_tells_of_adapters_and_errors():
    reads, _, oligos = simulate_pool("read-through", 100)
    result = levbench.cluster(reads)
    extra = len(reads[0]) - len(oligos[0])
    assert f"0 nt at the start and {extra} at the end" in result.summary.facts["Trimmed"]
    rate = result.distances.mean() / len(oligos[0])
    assert float(result.summary.facts["Error rate"].split("%")[0]) == pytest.approx(100 * rate, 0.2)


def test_the_threshold_is_in_edits(cluster):
    oligo = dna(Random(0), 100)
    further = "".join(w.flipped(base) if i % 20 == 10 else base for i, base in enumerate(oligo))
    assert distance(oligo, further) == 5
    for edits, label in (4, "1"), (5, "0"):
        assert cluster([oligo] * 3 + [further], "--threshold", edits)[0]["cluster"][-1] == label


@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize("read", [dna(Random(0), 100), "A", "N" * 30])
def test_one_sequence_is_one_cluster(cluster, read, copies):
    columns, _ = cluster([read] * copies, "--details", "--consensus", "oligos.fasta")
    assert columns["cluster"] == columns["distance"] == ["0"] * copies
    assert Path("oligos.fasta").read_text() == f">0 size={copies}\n{read}\n"


def test_unrelated_reads_give_a_warning(cluster):
    rng = Random(0)
    assert "most reads are alone" in cluster([dna(rng, 100) for _ in range(20)])[1]


def test_no_reads_are_refused(bench, cli):
    status, _, said = cli("cluster", bench.write("empty.fastq", ""), "--out", "out.tsv")
    assert status == 2 and "empty of sequences" in said and not Path("out.tsv").exists()
    with pytest.raises(UserError, match="no reads"):
        levbench.cluster([])
    with pytest.raises(UserError, match="threshold must be a whole number"):
        levbench.cluster(["ACGT"], threshold=0.9)


def test_unlabelled_reads_become_a_data_set(cluster, cli, pool):
    cluster(pool.reads)
    status, _, said = cli("inspect", "out.tsv")
    assert status == 2 and "add --sequences" in said
    assert cluster(pool.reads, "--sequences")[0]["sequence"] == list(pool.reads)
    data = levbench.load_dataset("out.tsv")
    assert len(data.train) + len(data.validation) + len(data.test) == 100


def test_a_saved_model_and_an_index_may_propose_neighbours(cluster, cli, pool):
    assert cli("fit", "qgram", "--data", TINY, "--out", "model")[0] == 0
    for options in ("--model", "model"), ("--index", "brute-force"):
        assert cluster(pool.reads, *options)[0]["cluster"] == by_first_appearance(pool.truth)


def test_the_command_imports_no_slow_library(bench, pool):
    bench.write("reads.fasta", w.fasta(pool.reads))
    words = "-X importtime -m levbench cluster reads.fasta --out - --consensus c.fa"
    said = subprocess.run(
        [sys.executable, *words.split()], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in said.stderr.splitlines()}
    assert "numba.core" in imported
    assert not imported & {"pandas", "torch", "matplotlib", "scipy.sparse", "scipy.linalg._misc"}


def test_a_log_gets_few_lines_of_progress_and_one_on_compiling(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", iter(range(100)).__next__)
    with progress.Progress() as report, report.noting_compilation():
        for second in range(1, 60):
            report("grouping", second / 100)
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    *lines, notice = capsys.readouterr().err.splitlines()
    assert lines == ["[0:10] grouping, 10%", "[0:40] grouping, 40%"] and "Compiling" in notice


def test_packed_names_act_as_a_list():
    plain, names = ["a", "", "é\n", "bc"], Names()
    for part in plain[:1], [], plain[1:]:
        names.extend(part)
    assert list(names) == plain and len(names) == 4
    assert (names[2], names[-1], names[::-2]) == (plain[2], plain[-1], plain[::-2])
