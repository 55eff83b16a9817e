"""Data sets trim raw reads, and leave trimmed ones as they are."""

import pytest

from levbench import load_dataset
from levbench.cli.inspect import describe
from levbench.data.clean import unpack
from levbench.data.pools import simulate_pool
from levbench.data.profile import profile
from levbench.data.raw import trim_labelled, trim_to_references
from tests.data import writers as w


def clusters_of(kind):
    reads, truth, oligos = simulate_pool(kind, 100)
    return [(oligo, reads[truth == number].tolist()) for number, oligo in enumerate(oligos)]


def load(write, clusters, layout):
    references = write(w.fasta(w.references_of(clusters)), "references.fasta")
    if layout in ("table", "binned"):
        return load_dataset(write(getattr(w, layout)(clusters)))
    text = w.cnr(clusters) if layout == "cnr" else w.fastq(w.reads_of(clusters))
    return load_dataset(write(text), references)


@pytest.mark.parametrize("layout", ["fastq", "cnr", "binned", "table"])
def test_adapters_do_not_count_as_insertions(write, layout):
    data = load(write, clusters_of("raw-nanopore"), layout)
    errors = profile([data.train, data.validation, data.test])
    assert "were trimmed" in data.origin and sum(data.set_aside.values()) < 10
    # A table has no references, so its reads are measured against one of their own.
    assert 0.01 < errors.insertion < (0.05 if layout == "table" else 0.025)


def test_references_lose_the_primers_that_the_reads_lack(write, pool):
    left, right = "ACACGACGCTCTTCCGATCT", "AGATCGGAAGAGCACACGTC"
    data = load(write, [(left + oligo + right, reads) for oligo, reads in pool], "fastq")
    kept = [*unpack(data.train), *unpack(data.validation), *unpack(data.test)]
    assert sorted(w.references_of(kept)) == sorted(w.references_of(pool))


@pytest.mark.parametrize("kind", ["plain", "very-noisy", "fragments"])
def test_trimmed_reads_are_never_cut(kind):
    clusters = clusters_of(kind)
    assert trim_labelled(clusters) is None and trim_to_references(clusters) is None


def test_inspect_says_what_unlabelled_reads_would_lose(write):
    clusters = clusters_of("read-through")
    text = describe(write(w.fastq(w.reads_of(clusters))))
    [row] = [line for line in text.splitlines() if line.startswith("length after trimming")]
    assert int(row.split()[-3]) == len(clusters[0][0])  # the median
