"""Bad input gets one line with the file, the line and the cause."""

import gzip

import pytest

from levbench.data.load import load_dataset
from tests.data import writers as w


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        (" \n\n", "the file is empty"),
        (gzip.compress(b"ACGT\n" * 99)[:-12], "truncated"),
        ("@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII", "line 5: this FASTQ record is truncated"),
        ("@a\nACGT\n+\nIIII\n@b\n", "line 5: this FASTQ record is truncated"),
        ("@a\nACGT\n+\nIIII\nACGT\n", "line 5: this FASTQ record"),
        (">a\nACGT\n>p\nMKVLAAGIE\n", "line 4: 'L' in 'MKVLAAGIE' is not a base"),
        (">a\nACGT\nMKVLAAGIE\n", "line 2: 'L'"),
        ("ACGT\n***\nACGT\nMKVL\n", "line 4: 'L'"),
        ("***\nACGT\n", "line 1: a row of '*'"),
        ("sequence,cluster\nACGT,1\nMKVL,1\n", "line 3: 'L'"),
        ("sequence,cluster\nACGT,NA\nACGT\n", "no read has a cluster"),
        ("@a\nACGT\n+\nIIII\nb\nACGT\n+\nIIII\n@c\nA\n+\nI\n", "line 5: this FASTQ record"),
        ("@a\nACGT\n+\nIIII\n@b\nACGT\n", "line 5: this FASTQ record"),
        ("@a\nACGT\n+\nIIIII\n", "line 1: this FASTQ record"),
        ("@a\nACGT\n+\nIIII\n@b\nAC-T\n+\nIIII\n", "line 6: '-' in 'AC-T' is not a base"),
        (">a\nACGT\n@b\nACGT\n+\nIIII\n", "FASTQ records in it"),
        ("@HD\tVN:1.6\nread\t4\t*\n", "truncated or malformed"),
        ("id,x,y\na,ACGTACGTACGTAC,TTGTACGTACGTAC\n", "line 2: several columns hold sequences"),
        (
            "Name,Sequence\na,/5Phos/ACGTACGTACGTAC\n",
            "line 2: '/' in '/5Phos/ACGTACGTACGTAC' is not a base: remove the codes",
        ),
        ("Name,Sequence\na,3'-ACGTACGTACGTAC-5'\n", "from its 5' end"),
        (b"PK\x03\x04" + bytes(40), "is a zip archive: unpack it"),
        (gzip.compress(b"x" * 257 + b"ustar\0"), "is a tar archive"),
        (gzip.compress(gzip.compress(b"ACGT")), "compressed twice"),
        (b"\x8bPOD\r\n", "POD5"),
        (
            "Name,Note,Sequence\na,,ACGTACGTACGTAC\nb,ACGTACGTACGTAC\n",
            "line 3: this row has no sequence",
        ),
        ("Name,Sequence\na,\nb,ACGTACGTACGTAC\n", "line 2: this row has no sequence"),
        ("<!DOCTYPE html>", "a web page"),
        (bytes(range(256)), "is not text"),
        ('sequence,cluster\nACGT,"1\nACGT,2\n', "line 2: a quote"),
        ("a,b\nACGT,1\n", "line 1: no header"),
        ("sequence,cluster\n", "no reads"),
        ("ACGT\n" + "A" * 100_001, "line 2: this sequence is over the length limit"),
        (">chr\n" + "ACGT\n" * 30_000, "line 2: this sequence is over the length limit"),
        ("sequence,cluster\n" + "A" * 2001 + ",1\n", "the median length is 2,001 nt"),
        ("ACGT\n", "add --references"),
        ("ACGT\n***\nACGA\n", "too few clusters"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_file(write, content, cause):
    path = write(content)
    message = w.refusal(load_dataset, path)
    assert str(path) in message and cause in message


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("absent.fastq", "no file, folder or data set"),
        ("fountain-sim[oligo=5]", "did you mean 'oligos'"),
        ("fountain-sim[substitution=2]", "substitution=2"),
        ("fountain-sim[coverage=nan]", "coverage=nan"),
        ("fountain-sim[primer=70]", "shorten the primer"),
        ("fountain-sim[oligos=1000000000]", "lower oligos"),
        ("fountain-sim[oligos=5]", "too few clusters"),
        ("fountain-sim[oligos=20,quality=0.01,n_rate=0,coverage=2]", "two different sequences"),
    ],
)
def test_bad_name(data, cause):
    assert cause in w.refusal(load_dataset, data)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda references: references[:-2], "more clusters than references"),
        (lambda references: references * 2, "fewer clusters than references"),
        (lambda references: references[::-1], "match their reference"),
    ],
)
def test_clusters_and_references_disagree(write, pool, change, cause):
    references = write(w.plain(change(w.references_of(pool))), "references.txt")
    assert cause in w.refusal(load_dataset, write(w.cnr(pool)), references)


def test_references_that_match_few_reads(write, pool):
    reads = write(w.fastq(w.reads_of(pool)))
    others = [reference[::-1] for reference in w.references_of(pool)]
    message = w.refusal(load_dataset, reads, write(w.fasta(others), "refs.fa"))
    assert "another pool's references" in message


def test_a_folder_of_several_read_files(write):
    write("ACGT", "run/R1.fq")
    assert "R1.fq, R2.fq" in w.refusal(load_dataset, write("ACGT", "run/R2.fq").parent)
