"""The same content gives the same data set, however it is written."""

import bz2
import gzip
import lzma
import random

import pytest

from levbench.data.load import load_dataset
from levbench.data.split import make_dataset
from levbench.io.layouts import read_reads
from tests.data import writers as w

LAYOUTS = {
    "binned": (w.binned, False),
    "table": (w.table, False),
    "cnr": (w.cnr, True),
    "fastq": (lambda pool: w.fastq(w.reads_of(pool)), True),
    "fasta": (lambda pool: w.fasta(w.reads_of(pool)), True),
    "plain": (lambda pool: w.plain(w.reads_of(pool)), True),
}
SPELLINGS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "lower case": str.lower,
    "rna": lambda text: text.replace("T", "U"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no final newline": str.rstrip,
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
}


def shuffled(pool, rng):
    return rng.sample([(first, rng.sample(reads, len(reads))) for first, reads in pool], len(pool))


def mixed(pool, rng):
    return [(first, [rng.choice([r, w.flipped(r)]) for r in reads]) for first, reads in pool]


def with_empty_clusters(pool, rng):
    empty = [("".join(rng.choices("ACGT", k=80)), []) for _ in range(3)]
    return [empty[0], *pool[:9], empty[1], *pool[9:], empty[2]]


@pytest.fixture
def digests(write, pool, expected):
    """The digest of clusters written in a layout, and the one that it should be."""

    def digests(layout, clusters=pool, spell=SPELLINGS["clean"]):
        render, has_references = LAYOUTS[layout]
        references = write(spell(w.fasta(w.references_of(clusters))), "références 1.fa")
        path = write(spell(render(clusters)), "my données.txt")
        clean = make_dataset([("", reads) for _, reads in pool]) if layout == "table" else expected
        return load_dataset(path, references if has_references else None).digest, clean.digest

    return digests


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_does_not_matter(digests, layout, spelling):
    found, wanted = digests(layout, spell=SPELLINGS[spelling])
    assert found == wanted


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("change", [shuffled, mixed, with_empty_clusters])
def test_arrangement_does_not_matter(digests, pool, layout, change):
    found, wanted = digests(layout, change(pool, random.Random(0)))
    assert found == wanted


@pytest.mark.parametrize("layout", ["binned", "cnr", "fastq"])
def test_duplicate_references_are_merged(digests, pool, layout):
    halves = [(first, reads[start::2]) for start in (0, 1) for first, reads in pool]
    found, wanted = digests(layout, halves)
    assert found == wanted


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("sequence;cluster", "{read};{name}"),
        ("\tCluster ID\tSEQ", "\t{name}\t{read}"),
        ("read, note, Cluster, Sequence", 'r1, "a, b", x{name}, "{read}"'),
        ("Run 7, May\n\nsequence,cluster\n,", "{read},{name}"),
    ],
)
def test_table_forms(write, pool, header, row):
    found = load_dataset(write(w.table(pool, header, row))).digest
    assert found == load_dataset(write(w.table(pool))).digest


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize("closes", [True, False])
@pytest.mark.parametrize("empty_ends", [True, False])
def test_cnr_separators(write, pool, expected, opens, closes, empty_ends):
    clusters = with_empty_clusters(pool, random.Random(0)) if empty_ends else pool
    text = w.cnr(clusters).removeprefix("" if opens else "=====\n") + "=====\n" * closes
    write(w.plain(w.references_of(clusters)), "set/Centers.txt")
    write("MIT", "set/LICENSE")
    path = write(text, "set/Clusters.txt")
    by_file, by_folder = load_dataset(path), load_dataset(path.parent)
    assert by_file.digest == by_folder.digest == expected.digest
    assert (by_file.name, by_folder.name) == ("Clusters.txt", "set")


@pytest.mark.parametrize("render", [w.fasta, w.fastq])
def test_every_record_is_read_in_order(write, render):
    reads = read_reads(write(render(["ACGT", "", "acguRY", ""])))
    assert (list(reads.names), list(reads.sequences)) == (
        ["r0", "r1", "r2", "r3"],
        ["ACGT", "", "ACGTNN", ""],
    )


def test_plain_reads_are_named_by_line(write):
    assert list(read_reads(write("ACGT\n\nGG\n")).names) == ["1", "3"]
