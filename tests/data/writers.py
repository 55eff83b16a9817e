"""Clusters as the text of each layout, and slow, obvious routines to check against."""

import pytest

from levbench.errors import UserError


def flipped(sequence):
    return "".join("TGCAN"["ACGTN".index(base)] for base in reversed(sequence))


def wagner_fischer(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


def plain(sequences):
    return "".join(f"{sequence}\n" for sequence in sequences)


def fasta(sequences):
    return "".join(f">r{i} note\n{s[:50]}\n{s[50:]}\n" for i, s in enumerate(sequences))


def fastq(sequences):
    return "".join(f"@r{i} note\n{s}\n+\n{'@' * len(s)}\n" for i, s in enumerate(sequences))


def binned(pool):
    return "".join(f"{reference}\n*****\n{plain(reads)}\n\n" for reference, reads in pool)


def cnr(pool):
    return "".join(f"=====\n{plain(reads)}" for _, reads in pool)


def table(pool, header="sequence,cluster", row="{read},{name}"):
    names = ["NAT", "007", "7", "7.0", "0", *range(100, 100 + len(pool))]
    rows = [
        row.format(read=read, name=name)
        for name, (_, reads) in zip(names, pool, strict=False)
        for read in reads
    ]
    return plain([header, *rows])


def reads_of(pool):
    return [read for _, reads in pool for read in reads]


def references_of(pool):
    return [reference for reference, _ in pool]


def refusal(function, *arguments):
    with pytest.raises(UserError) as error:
        function(*arguments)
    assert "\n" not in str(error.value)
    return str(error.value)
