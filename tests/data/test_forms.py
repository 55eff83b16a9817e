"""Reads and designs as sequencers, vendors and shells hand them over."""

import gzip
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levbench import UserError
from levbench.data import reasons
from levbench.data.load import load_dataset
from levbench.data.split import make_dataset
from levbench.io import inputs
from levbench.io.layouts import read_reads
from tests.data import writers as w


def records_of(pool):
    rng = random.Random(0)
    reads = w.reads_of(pool)
    return [(f"r{i}", r, "".join(rng.choices("@+;#>5I", k=len(r)))) for i, r in enumerate(reads)]


def fastq(records, width=10**6):
    def wrapped(text):
        return "\n".join(textwrap.wrap(text, width, break_on_hyphens=False))

    return "".join(f"@{n}\tch=1\n{wrapped(s)}\n+\n{wrapped(q)}\n" for n, s, q in records)


def sam(records):
    rows = (f"{n}\t4\t*\t0\t0\t*\t*\t0\t0\t{s}\t{q}\tqs:i:14\n" for n, s, q in records)
    return "@HD\tVN:1.6\tSO:unknown\n@PG\tID:basecaller\tPN:dorado\n" + "".join(rows)


def aligned_sam(records):
    """Each read on the other strand, and then again as a secondary alignment."""
    rows = (
        f"{n}\t{flag}\tx\t1\t9\t{len(s)}M\t*\t0\t0\t{w.flipped(s)}\t{q[::-1]}\n"
        for n, s, q in records
        for flag in (16, 272)
    )
    return "@SQ\tSN:x\tLN:999\n" + "".join(rows)


def bam(write, records):
    source = write(sam(records), "calls.sam")
    with (
        pysam.AlignmentFile(source, check_sq=False) as text,
        pysam.AlignmentFile(path := source.with_name("calls.bam"), "wb", template=text) as binary,
    ):
        for record in text.fetch(until_eof=True):
            binary.write(record)
    return path


def minknow(write, records, folder="run/fastq_pass/", subfolders=("", "", "")):
    """Numbered so that an order by text would be wrong, beside files that are no reads."""
    parts = records[:5], records[5:9], records[9:]
    for number, subfolder, part in zip((2, 10, 11), subfolders, parts, strict=True):
        write(
            gzip.compress(fastq(part).encode()), f"{folder}{subfolder}FAX1_pass_{number}.fastq.gz"
        )
    write(gzip.compress(b""), f"{folder}{subfolders[0]}FAX1_pass_3.fastq.gz")
    write(fastq(records[:2]), "run/fastq_fail/FAX1_fail_0.fastq")
    return write("filename\tread_id\n", "run/sequencing_summary_FAX1.txt").parent


READS = {
    "wrapped": lambda write, r: write(fastq(r, width=25)),
    "named gz": lambda write, r: write(fastq(r), "plain.fastq.gz"),
    "gz misnamed": lambda write, r: write(gzip.compress(fastq(r).encode()), "reads.fastq.xz"),
    "sam": lambda write, r: write(sam(r)),
    "headerless sam": lambda write, r: write(sam(r).split("\n", 2)[2]),
    "aligned sam": lambda write, r: write(aligned_sam(r)),
    "bam": bam,
    "several": lambda write, r: [write(fastq(r[:7]), "b.fq"), bam(write, r[7:])],
    "pattern": lambda write, r: str(minknow(write, r) / "fastq_pass/*.gz"),
    "fastq_pass": lambda write, r: minknow(write, r) / "fastq_pass",
    "run": minknow,
    "barcodes": lambda write, r: (
        minknow(write, r, subfolders=("barcode01/",) * 2 + ("barcode02/",)) / "fastq_pass"
    ),
}


@pytest.mark.parametrize("form", READS)
def test_each_form_of_reads_gives_the_clean_files_reads(write, pool, expected, form):
    records = records_of(pool)
    reads = read_reads(source := READS[form](write, records))
    qualities = (reads.qualities + 33).tobytes().decode()
    assert (list(reads.names), list(reads.sequences)) == tuple(
        map(list, zip(*records, strict=True))
    )[:2]
    assert qualities == "".join(quality for _, _, quality in records)
    design = write(w.plain(w.references_of(pool)), "oligos.txt")
    assert load_dataset(source, design).digest == expected.digest


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    reads=st.lists(st.text("ACGTN", max_size=12), min_size=1, max_size=6),
    width=st.integers(1, 13),
    ending=st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\t\r\n "]),
    block=st.integers(4, 40),
)
def test_blocks_may_end_anywhere(tmp_path_factory, reads, width, ending, block):
    records = [(f"r{i}", read, ("@+" * 6)[: len(read)]) for i, read in enumerate(reads)]
    path = tmp_path_factory.getbasetemp() / "blocks.fastq"
    path.write_bytes(fastq(records, width).replace("\n", ending).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inputs, "_BLOCK_BYTES", block)
        assert list(read_reads(path).sequences) == reads


def test_fasta_comments_are_not_bases(write):
    text = "; made by a@b\n# note\n> a one\nAC\n;between\nGT\n\n#>no\n>b\xe9\nTT\n"
    reads = read_reads(write(text))
    assert (list(reads.names), list(reads.sequences)) == (["a", "b\xe9"], ["ACGT", "TT"])
    assert list(read_reads(write(text.encode("cp1252"))).sequences) == ["ACGT", "TT"]


def test_a_truncated_bam_is_refused(write, pool):
    whole = bam(write, records_of(pool)).read_bytes()
    for end in -28, -200:  # only its closing block, or more
        assert "truncated" in w.refusal(read_reads, write(whole[:end]))


def test_pipes_and_the_standard_streams(write, pool, tmp_path):
    reads = write(gzip.compress(fastq(records_of(pool)).encode()), "r.gz")
    design = write(w.fasta(w.references_of(pool)), "d.fa")
    script = f"""
        set -e; levbench() {{ {sys.executable} -m levbench "$@"; }}
        levbench cluster {reads} --out clean.tsv
        cat {reads} | levbench cluster - --out - | cmp - clean.tsv
        echo before > log; levbench cluster <(cat {reads}) --out /dev/stdout >> log
        (echo before; cat clean.tsv) | cmp - log
        levbench inspect - --references <(cat {design}) < {reads}
        cp clean.tsv kept.tsv; cp {reads} input
        ! levbench cluster - --out input < input; ! levbench cluster input --out - >> input
        cmp input {reads}
    """
    ran = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "stdin (real)" in ran.stdout and ran.stderr.count("is an input") == 2


def vendors(sequence):
    return f"5'-{' '.join(textwrap.wrap(sequence, 3))}-3'"


def design_table(pool, header="Name,Sequence", row="oligo {i},{s}", spell=str):
    rows = (row.format(i=i, s=spell(s)) for i, s in enumerate(w.references_of(pool)))
    return w.plain([header, *rows])


def workbook(write, pool, sheets=1):
    book = openpyxl.Workbook()
    book.active.append(["Thank you for your order"])
    for number in range(sheets):
        sheet = book.create_sheet(f"Plate {number}")
        for row in ["Order 17"], [], ["Well", "Name", "Sequence", "nmol"]:
            sheet.append(row)
        for i, sequence in enumerate(w.references_of(pool)):
            sheet.append([f"A{i}", i, vendors(sequence), 2.5])
    book.save(path := write("", "order.xlsx"))
    return path


DESIGNS = {
    "csv": lambda pool: design_table(pool),
    "tsv": lambda pool: design_table(pool).replace(",", "\t"),
    "semicolons": lambda pool: design_table(pool, "sep=;\nName;Sequence;OD", "o{i};{s};1,5"),
    "utf-16": lambda pool: design_table(pool, "Name\tSequence", "µ{i}\t{s}").encode("utf-16"),
    "cp1252": lambda pool: design_table(pool, row="é{i},5’–{s}–3’").encode("cp1252"),
    "utf-8": lambda pool: design_table(pool, row="é{i},5′-{s}-3′"),
    "decorated": lambda pool: design_table(pool, spell=vendors),
    "other header": lambda pool: design_table(pool, "Nom,Séquence de l'oligo"),
    "primers too": lambda pool: design_table(
        pool, "Primer,Sequence (5' to 3')", "ACGTACGTACGTACGT,{s}"
    ),
    "bases in a title": lambda pool: design_table(
        pool, "Primer: ACACGACGCTCTTCCGATCT\nName,Sequence"
    ),
    "cp1252 fasta": lambda pool: design_table(pool, "", ">o{i}\n5’-{s}-3’").encode("cp1252"),
    "a footer": lambda pool: design_table(pool) + "End of order,\n",
    "no header": lambda pool: design_table(pool, ""),
    "one column": lambda pool: design_table(pool, "Sequence", "{s}"),
    "notes": lambda pool: design_table(pool, "Name,Note,Sequence", 'o{i},"two\nlines",{s}'),
    "plain": lambda pool: design_table(pool, "", "{s}", vendors),
    "fasta": lambda pool: design_table(pool, "", ">o{i}\n{s}", vendors),
}


@pytest.mark.parametrize("form", [*DESIGNS, "xlsx"])
def test_each_form_of_design_gives_the_clean_files_data(write, pool, expected, form):
    design = write(DESIGNS[form](pool), "order.txt") if form in DESIGNS else workbook(write, pool)
    assert load_dataset(write(w.plain(w.reads_of(pool))), design).digest == expected.digest


def test_a_workbook_with_two_sheets_of_sequences_is_ambiguous(write, pool):
    assert "Plate 0, Plate 1" in w.refusal(read_reads, workbook(write, pool, sheets=2))


@pytest.mark.parametrize(
    "name", ["design.csv", "Design_v2.csv", "designed oligos.txt", "refs_2.csv"]
)
def test_a_folder_with_its_design(write, pool, expected, name):
    write(design_table(pool), f"run/{name}")
    assert load_dataset(minknow(write, records_of(pool))).digest == expected.digest
    write(design_table(pool), f"flat/{name}")
    reads = write(fastq(records_of(pool)), "flat/design1_reads.fastq")
    assert load_dataset(reads.parent).digest == expected.digest


@pytest.mark.parametrize(
    "names",
    [
        "SRR1_1.fq SRR1_2.fq",
        "a.fq fastq_pass/b.fq",
        "reads.txt primers.fa",
        "oligos_run.fq pool.fa",
        "a.fq a.fq.gz",
        "a.fq a.bam",
        "a.fq pool.fa",
        "a.fa b.fa",
    ],
)
def test_a_folder_that_may_hold_reads_twice_is_ambiguous(write, names):
    paths = [write("ACGT", f"run/{name}") for name in names.split()]
    assert "cannot tell which" in w.refusal(read_reads, paths[0].parent)
    assert "given twice" in w.refusal(read_reads, [paths[0]] * 2)


@pytest.mark.parametrize("render", [w.binned, w.cnr, w.table])
def test_cluster_and_embed_take_labelled_layouts(write, pool, cli, render, tmp_path):
    clean, labelled = write(w.plain(w.reads_of(pool)), "clean"), write(render(pool), "labelled")
    model = Path(__file__).parents[1] / "format1/levsketch.model"
    for source in clean, labelled:
        assert cli("cluster", source, "--out", f"{source}.tsv")[0] == 0
        assert cli("embed", model, source, "--out", f"{source}.npy")[0] == 0
    assert np.array_equal(np.load(f"{clean}.npy"), np.load(f"{labelled}.npy"))
    one, other = (pd.read_csv(f"{each}.tsv", sep="\t").cluster for each in (clean, labelled))
    assert one.equals(other) and one.nunique() == len(pool)


def test_a_folder_is_not_misled_by_what_else_is_in_it(write, pool, cli):
    records = records_of(pool)
    run = minknow(write, records)
    write(w.fasta(w.references_of(pool)), "run/library.fasta")
    assert (
        cli("cluster", write(fastq(records[:9])), "--sequences", "--out", run / "clusters.csv")[0]
        == 0
    )
    assert len(read_reads(run)) == len(records)
    write(fastq(records), "run/fastq_pass/all.fastq")
    assert "cannot tell which" in w.refusal(read_reads, run)


def test_a_read_column_wins_over_other_columns_of_bases(write, pool):
    table = w.table(pool, "oligo_sequence,read,cluster", "ACGTACGTACGTACGT,{read},{name}")
    assert load_dataset(write(table)).digest == load_dataset(write(w.table(pool))).digest


def test_awkward_names_survive_and_run_nothing(write, pool, cli, tmp_path):
    names = ['"quoted', '"a"b', "=1+1", "@SUM(A1)", "-2", "+x", "'=kept", "'plain"]
    records = records_of(pool)
    names += [name for name, _, _ in records[len(names) :]]
    reads = write(fastq((name, s, q) for name, (_, s, q) in zip(names, records, strict=True)))
    first, second = tmp_path / "first.tsv.gz", tmp_path / "second.tsv"
    assert cli("cluster", reads, "--sequences", "--out", first)[0] == 0
    table = pd.read_csv(first, sep="\t")
    assert not table.read.str.match(r"[=+\-@]").any()
    assert table.read.str.replace(r"^'(?='*[=+@-])", "", regex=True).tolist() == names
    assert list(read_reads(first).names) == names
    assert cli("cluster", first, "--sequences", "--out", second)[0] == 0
    assert second.read_bytes() == gzip.decompress(first.read_bytes())
    assert load_dataset(first).digest == load_dataset(write(w.table(pool))).digest


def labelled(write, rows):
    return write(w.plain(["sequence,cluster", *(f"{read},{label}" for read, label in rows)]))


def rows_of(pool):
    return [(read, label) for label, (_, reads) in enumerate(pool) for read in reads]


def random_reads(count, length):
    rng = random.Random(1)
    return ["".join(rng.choices("ACGT", k=length)) for _ in range(count)]


@pytest.mark.parametrize("label", ["NA", "-1", "", "nan", "None", "#N/A", "leftovers"])
def test_reads_in_no_cluster_are_set_aside_and_counted(write, pool, label):
    junk = [(read, label) for read in random_reads(25, len(pool[0][0]))]
    found = load_dataset(labelled(write, junk + rows_of(pool)))
    clean = load_dataset(labelled(write, rows_of(pool)))
    reason = reasons.STRAY if label == "leftovers" else reasons.NO_CLUSTER
    assert found.digest == clean.digest and found.set_aside == clean.set_aside | {reason: 25}


def test_a_stray_read_in_a_good_cluster_is_set_aside(write, pool):
    large = [label for label, (_, reads) in enumerate(pool) if len(reads) > 3][:5]
    strays = list(zip(random_reads(5, len(pool[0][0])), large, strict=True))
    found = load_dataset(labelled(write, rows_of(pool) + strays))
    assert found.digest == load_dataset(labelled(write, rows_of(pool))).digest
    assert found.set_aside[reasons.STRAY] == 5


def test_half_shuffled_labels_never_pass_in_silence(write, pool):
    rows = rows_of(pool)
    rows[::2] = [(read, (label + 7) % len(pool)) for read, label in rows[::2]]
    rows[::4] = [(read, (label + 5) % len(pool)) for read, label in rows[::4]]
    try:
        assert load_dataset(labelled(write, rows)).set_aside[reasons.STRAY] > len(rows) / 3
    except UserError as error:
        assert "no closer than chance" in str(error)


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_are_refused(write, pool, seed):
    reads, labels = map(list, zip(*rows_of(pool), strict=True))
    random.Random(seed).shuffle(labels)
    assert "no closer than chance" in w.refusal(
        load_dataset, labelled(write, zip(reads, labels, strict=True))
    )


@pytest.mark.parametrize(("shared", "error_rate"), [(88, 0.02), (60, 0.08), (0, 0.2)])
def test_hard_but_true_labels_lose_no_read(shared, error_rate):
    """Near-identical oligos, long primers and very noisy reads."""
    rng, [primer] = random.Random(0), random_reads(1, shared)

    def noisy(oligo):
        return "".join(rng.choice("ACGT") if rng.random() < error_rate else b for b in oligo)

    oligos = [primer + payload for payload in random_reads(200, 100 - shared)]
    data = make_dataset([("", [noisy(oligo) for _ in range(6)]) for oligo in oligos])
    assert reasons.STRAY not in data.set_aside


def test_inspect_shows_what_it_can_of_unlabelled_reads(write, cli):
    status, shown, _ = cli("inspect", write("@a\nACGN\n+\n++++\n@b\nGG\n+\n5?\n@c\n\n+\n\n"))
    words = " ".join(shown.split())
    assert status == 0 and "reads 3 bases 6 G or C 66.7% N 16.667%" in words
    assert "quality 30 or more 16.7%" in words and "(Phred) 10 10 10 22.6 22.6" in words


def test_real_minknow_reads(cli, real):
    assert "5,945" in cli("inspect", real / "raw-nanopore")[1]
