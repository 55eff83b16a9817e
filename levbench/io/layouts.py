"""The front door for files: which layout one has, and its reads whatever that is."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from enum import Enum
from itertools import islice

from levbench.errors import UserError
from levbench.io.clustered import is_rule, read_binned
from levbench.io.inputs import Input, Line, encoding_of, rereadable
from levbench.io.locate import Sources, locate
from levbench.io.reads import Reads, bare, packed_lines
from levbench.io.tables import TITLE_LINES, Table, delimiter_of, read_table

_HEAD_LINES = 20_000  # in which a layout shows itself: a first cluster can be large
_BATCH = 20_000  # lines held as strings at once
_COMMENT_MARKS = ("#", ";")
_SAM_LINE = re.compile(r"@(HD|SQ|RG|PG|CO)\t|[^\t]+\t\d+\t[^\t]+\t\d+\t\d+(\t[^\t]+){6}")
_WORKBOOK_PART = re.compile(rb"\[Content_Types\]\.xml|_rels/|docProps/|xl/")

# What a file that is no text may be, by how it starts, and what to do about it.
_OTHER_KINDS = {
    rb"PK\x03\x04.*opendocument": "an OpenDocument file: save it as xlsx or CSV",
    rb"PK\x03\x04|PK\x05\x06": "a zip archive: unpack it, and give what it holds",
    rb".{257}ustar": "a tar archive: unpack it, and give what it holds",
    rb"7z\xbc\xaf|Rar!": "an archive: unpack it, and give what it holds",
    rb"\x1f\x8b": "compressed twice: decompress it once",
    rb"\x8bPOD": "a POD5 file of raw signal: call its bases first, as with dorado",
    rb"\x89HDF": "a FAST5 or other HDF5 file: give its reads as FASTQ",
    rb"CRAM": "a CRAM file: convert it with `samtools fastq`",
    rb"NCBI\.sra": "an SRA archive: convert it with `fasterq-dump`",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file: save it as xlsx or CSV",
    rb"%PDF": "a PDF: give the sequences as FASTA or as a table",
    rb"\s*<(!DOCTYPE|!doctype|html|\?xml)": "a web page, as from a failed download: fetch it again",
    rb"version https://git-lfs": "a Git LFS pointer: fetch its content with `git lfs pull`",
}


class Layout(Enum):
    """The ways in which a file can hold reads."""

    FASTQ = "FASTQ"
    FASTA = "FASTA"
    SAM = "SAM"
    BAM = "BAM"
    PLAIN = "one read a line"
    CNR = "clusters between rows of ="
    BINNED = "each reference, a row of *, then its reads"
    TABLE = "CSV or TSV"
    WORKBOOK = "xlsx"
    EMPTY = "nothing"


def layout_of(file: Input) -> Layout:
    """Told from the content, and never from the name."""
    head = file.head()
    if head.startswith(b"BAM\x01"):
        return Layout.BAM
    if head.startswith(b"PK\x03\x04") and _WORKBOOK_PART.search(head):
        return Layout.WORKBOOK
    for start, kind in _OTHER_KINDS.items():
        if re.match(start, head, re.DOTALL):
            raise UserError(f"{file} is {kind}")
    if b"\0" in head and encoding_of(head) != "utf_16":
        raise UserError(f"{file} is not text: give FASTQ, FASTA, SAM, BAM, a table or plain reads")

    lines = (text for _, text in file.lines())
    top = list(islice(lines, TITLE_LINES))
    first = next((text for each in (top, lines) for text in each if not _is_comment(text)), None)
    if first is None:
        return Layout.EMPTY
    if _SAM_LINE.match(first):
        return Layout.SAM
    if first.startswith(("@", ">")):
        return Layout.FASTQ if first.startswith("@") else Layout.FASTA
    if delimiter_of([text for text in top if not text.startswith("#")] or top):
        return Layout.TABLE
    for text in [*top, *islice(lines, _HEAD_LINES)]:
        if is_rule(text, "*") or is_rule(text, "="):
            return Layout.BINNED if is_rule(text, "*") else Layout.CNR
    return Layout.PLAIN


def table_in(file: Input, layout: Layout) -> Table | None:
    """The file as a table, if it is one."""
    is_table = layout in (Layout.TABLE, Layout.WORKBOOK)
    return read_table(file, is_workbook=layout is Layout.WORKBOOK) if is_table else None


def read_reads(sources: Sources) -> Reads:
    """Every read of some files, folders or pipes, in order and without any clusters they give."""
    with ExitStack() as stack:
        return reads_in([stack.enter_context(rereadable(path)) for path in locate(sources).reads])


def reads_in(files: Sequence[Input]) -> Reads:
    """The reads of these files. Line numbers run on from one file to the next."""
    parts, lines_before = [], 0
    for file in files:
        reads, is_numbered = _reads_in(file, lines_before)
        parts.append(reads)
        if is_numbered and len(reads):
            lines_before = int(reads.names[-1])
    if not any(parts):
        raise UserError(f"{files[0]}: the file is empty: give a file with sequences in it")
    return Reads.concatenate([part for part in parts if part])


def read_design(file: Input) -> Reads:
    """The designed oligos, from a table or from a file of sequences."""
    if layout_of(file) in (Layout.CNR, Layout.BINNED):
        raise UserError(f"{file} holds clusters of reads: give the designed oligos as references")
    design, _ = _reads_in(file, is_design=True)
    if not design:
        raise UserError(f"{file}: the file is empty: give a file with sequences in it")
    if not (lengths := design.sequences.lengths).all():
        raise UserError(f"{file}: record {lengths.argmin() + 1} has no sequence: remove it")
    return design


def _reads_in(file: Input, lines_before: int = 0, is_design: bool = False) -> tuple[Reads, bool]:
    """A file's reads, and whether they are named by their line numbers."""
    from levbench.io import sequence_files  # pysam is slow to import

    match layout := layout_of(file):
        case Layout.FASTQ:
            return sequence_files.read_fastq(file), False
        case Layout.FASTA:
            return sequence_files.read_fasta(file, is_design=is_design), False
        case Layout.SAM:
            return sequence_files.read_sam(file), False
        case Layout.BAM:
            return sequence_files.read_bam(file), False
        case Layout.TABLE | Layout.WORKBOOK:
            table = read_table(file, is_workbook=layout is Layout.WORKBOOK)
            lines, names = table.sequences(beside="name")
            if "name" in table.columns:
                return Reads(names, packed_lines(file, lines)), False
            return _numbered(file, iter(lines), lines_before), True
        case Layout.BINNED:
            members = (line for _, reads in read_binned(file) for line in reads)
            return _numbered(file, members, lines_before), True
        case _:
            rest = (
                line for line in file.lines() if not (is_rule(line[1], "=") or _is_comment(line[1]))
            )
            rest = ((number, bare(text)) for number, text in rest) if is_design else rest
            return _numbered(file, rest, lines_before), True


def _numbered(file: Input, lines: Iterator[Line], lines_before: int) -> Reads:
    parts = []
    while batch := list(islice(lines, _BATCH)):
        names = [str(lines_before + number) for number, _ in batch]
        parts.append(Reads(names, packed_lines(file, batch)))
    return Reads.concatenate(parts)


def _is_comment(text: str) -> bool:
    return text.startswith(_COMMENT_MARKS)
