"""Assigning raw reads to references, from Python and from the command line."""

import csv
import gzip
from pathlib import Path
from random import Random

import numpy as np
import pytest
from rapidfuzz.distance.Levenshtein import distance

import levbench
from levbench import UserError
from levbench.data.pools import NO_OLIGO, simulate_pool
from levbench.reads import assignment
from levbench.sequences import reverse_complement
from tests.data import writers as w

ADAPTER = "TTGTACTTCGTTCAGTTACGTATTGCT"


def dna(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def noisy(rng, sequence, rate):
    def wrong(base):
        return rng.choice(["", rng.choice("ACGT".replace(base, "")), base + dna(rng, 1)])

    return "".join(wrong(base) if rng.random() < rate else base for base in sequence)


def either_strand(rng, sequence):
    return rng.choice([sequence, reverse_complement(sequence)])


def ligated(rng, sequence):
    return dna(rng, rng.randint(0, 12)) + ADAPTER + sequence + "AGCAATACGT"[: rng.randint(0, 10)]


def primed(rng, payloads):
    left, right = dna(rng, 25), dna(rng, 25)
    return [left + payload + right for payload in payloads]


def found(reads, references):
    """The position of each read's reference, or -1."""
    column = levbench.assign(reads, references).reference
    return np.array([NO_OLIGO if each is None else each for each in column])


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


@pytest.fixture
def rng():
    return Random(0)


@pytest.fixture
def oligos(rng):
    return [dna(rng, 100) for _ in range(60)]


@pytest.mark.parametrize(
    "kind",
    [
        *("siblings", "zero-padding", "primer-pairs", "rare-neighbours", "off-target"),
        *("raw-nanopore", "read-through", "fragments", "very-noisy", "long-reads"),
    ],
)
def test_hard_pools_need_no_options(kind):
    reads, truth, oligos = simulate_pool(kind, 100)
    answers = found(reads, oligos)
    assert np.mean(answers == truth) > (0.95 if kind == "very-noisy" else 0.99)
    assert np.mean((answers != truth) & (answers != NO_OLIGO)) < 0.003


def test_trimmed_reads_get_what_exhaustive_search_gives(rng):
    genome = dna(rng, 700)
    overlapping = [genome[start : start + 100] for start in range(0, 600, 12)]
    reads = [noisy(rng, either_strand(rng, each), 0.05) for each in overlapping * 3]
    table = levbench.assign(reads, overlapping)
    for row, read in zip(table.itertuples(), reads, strict=True):
        strands = {"+": read, "-": reverse_complement(read)}
        assert (row.distance, row.reference, row.strand) == min(
            (distance(turned, reference), number, sign)
            for number, reference in enumerate(overlapping)
            for sign, turned in strands.items()
        )


@pytest.mark.parametrize("lacking", ["references", "reads"])
def test_either_side_may_lack_the_primers(rng, oligos, lacking):
    sources, references = primed(rng, oligos), oligos
    if lacking == "reads":
        sources, references = references, sources
    table = levbench.assign([either_strand(rng, each) for each in sources], references)
    assert table.reference.tolist() == list(range(60)) and not table.distance.any()


def test_primers_tell_apart_the_copies_of_a_payload(rng, oligos):
    references = [*primed(rng, oligos), *primed(rng, oligos)]
    reads = [noisy(rng, ligated(rng, either_strand(rng, each)), 0.05) for each in references]
    assert found(reads, references).tolist() == list(range(120))
    assert (found(oligos, references) == NO_OLIGO).all()  # without them, nothing does


def test_junk_chimeras_and_ties_get_no_reference(rng, oligos):
    references = primed(rng, oligos)
    a, b, twin = *references[:2], references[2][:70] + "{}" + references[2][71:]
    references[2:3] = twin.format("A"), twin.format("C")
    doubtful = [a[:75] + b[75:], a + b, a[:25] + a[-25:], dna(rng, 150), "G" * 150, "N" * 150, ""]
    doubtful += [a[:25] + dna(rng, 100) + a[-25:], twin.format("G")]
    table = levbench.assign(references + doubtful, references)
    assert table.reference[:61].tolist() == list(range(61))
    assert table[61:].drop(columns="read").isna().all(axis=None)


def test_the_order_of_reads_and_the_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("levbench.reads.assign._BASES_AT_ONCE", 20_000)
    reads, _, oligos = simulate_pool("raw-nanopore", 100)
    forward = levbench.assign(reads, oligos).drop(columns="read")
    backward = levbench.assign(reads[::-1], oligos, jobs=2).drop(columns="read")
    assert forward.equals(backward[::-1].reset_index(drop=True))


def test_real_nanopore_reads():
    folder = Path(__file__).parents[2] / "shared/data/cnr"
    if not folder.is_dir():
        pytest.skip("the real reads are not in ../shared/data")
    data = levbench.load_dataset(folder).test
    references = data.sequences[data.offsets[:-1]]
    truth = np.repeat(np.arange(len(data)), data.sizes)
    assert np.mean(found(data.sequences, references) == truth) >= 0.999


def test_the_command_writes_reads_in_order_and_every_reference(bench, cli, rng, monkeypatch):
    monkeypatch.setattr(assignment, "_BASES_AT_ONCE", 1)  # so that there are several batches
    a, b, c = (dna(rng, 100) for _ in range(3))
    bench.write("design.csv", f"Name,Sequence\n=a,{a}\nb,{b}\nc,{c}\nb,{w.flipped(a)}\n")
    reads = [b, w.flipped(a[:50] + a[51:]), dna(rng, 100), b]
    Path("reads.gz").write_bytes(gzip.compress(w.fastq(reads).encode()))
    words = "assign reads.gz --references design.csv --out out.tsv --coverage coverage.tsv"
    for _ in range(2):  # its own outputs may be replaced
        status, shown, said = cli(*words.split())
        assert (status, shown) == (0, "")
    assert rows("out.tsv") == [
        ["read", "reference", "strand", "distance"],
        ["r0", "b#2", "+", "0"],
        ["r1", "'=a", "-", "1"],
        ["r2", "", "", ""],
        ["r3", "b#2", "+", "0"],
    ]
    assert rows("coverage.tsv") == [
        ["reference", "reads", "same_as"],
        ["'=a", "1", ""],
        ["b#2", "2", ""],
        ["c", "0", ""],
        ["b#4", "0", "'=a"],
    ]
    said = " ".join(said.split())
    assert "Assigned: 3 reads (75.0%)" in said and "Dropouts: 1 reference (33.3%)" in said
    table = levbench.assign("reads.gz", "design.csv")
    assert table.reference.tolist() == ["b#2", "=a", None, "b#2"]
    assert " ".join(table.attrs["summary"].split()) in said


def test_another_pools_references_give_a_warning(bench, cli, oligos):
    bench.write("reads.txt", w.plain(oligos[:30]))
    bench.write("design.txt", w.plain(oligos[30:]))
    status, shown, said = cli("assign", "reads.txt", "--references", "design.txt", "--out", "-")
    assert status == 0 and shown.splitlines()[1:] == [f"{line}\t\t\t" for line in range(1, 31)]
    assert "100% of the reads are like no reference" in said


def test_dicts_give_their_keys_as_names(oligos):
    table = levbench.assign({"x": oligos[1].lower()}, {"a": oligos[0], "b": oligos[1]})
    assert table.to_dict("records") == [
        {"read": "x", "reference": "b", "strand": "+", "distance": 0}
    ]


@pytest.mark.parametrize(
    ("reads", "references", "cause"),
    [
        ([], ["ACGT"], "no reads"),
        (["ACGT"], [], "no references"),
        (["ACGT"], ["ACGT", ""], "is empty"),
        (["ACGT", None], ["ACGT"], "must all be strings"),
        (["AC!T"], ["ACGT"], "'!'"),
        ("absent.fastq", ["ACGT"], "no such file"),
        (["ACGT"], "absent.fasta", "one file that exists"),
    ],
)
def test_bad_input_is_refused(reads, references, cause):
    with pytest.raises(UserError, match=cause):
        levbench.assign(reads, references)
