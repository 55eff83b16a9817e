"""The front door for files: which layout one has, and its reads whatever that is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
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


def read_reads(sources: Sources, *, qualities: bool = True) -> Reads:
    """Every read of some files, folders or pipes, in order and without any clusters they give."""
    return Reads.concatenate(stream_reads(sources, qualities=qualities))


def stream_reads(sources: Sources, *, qualities: bool = True) -> Iterator[Reads]:
    """The same in small batches, of which there is at least one."""
    with ExitStack() as stack:
        files = [stack.enter_context(rereadable(path)) for path in locate(sources).reads]
        yield from _batches_of_all(files, qualities)


def reads_in(files: Sequence[Input], *, qualities: bool = True) -> Reads:
    """The reads of these files. Line numbers run on from one file to the next."""
    return Reads.concatenate(_batches_of_all(files, qualities))


def read_design(file: Input) -> Reads:
    """The designed oligos, from a table or from a file of sequences."""
    if layout_of(file) in (Layout.CNR, Layout.BINNED):
        raise UserError(f"{file} holds clusters of reads: give the designed oligos as references")
    design = Reads.concatenate(_batches_in(file, _Numbering(), is_design=True))
    if not design:
        raise _empty(file)
    if not (lengths := design.sequences.lengths).all():
        raise UserError(f"{file}: record {lengths.argmin() + 1} has no sequence: remove it")
    return design


def _batches_of_all(files: Sequence[Input], qualities: bool) -> Iterator[Reads]:
    numbering, is_empty = _Numbering(), True
    for file in files:
        for batch in filter(None, _batches_in(file, numbering)):
            is_empty = False
            yield batch if qualities else replace(batch, qualities=None)
    if is_empty:
        raise _empty(files[0])


def _empty(file: Input) -> UserError:
    return UserError(f"{file}: the file is empty of sequences: give one that has some")


class _Numbering:
    """Names reads by their line numbers, which run on from one file to the next."""

    def __init__(self) -> None:
        self._last = 0

    def batches(self, file: Input, lines: Iterable[Line]) -> Iterator[Reads]:
        before, rest = self._last, iter(lines)
        while batch := list(islice(rest, _BATCH)):
            self._last = before + batch[-1][0]
            yield Reads([str(before + number) for number, _ in batch], packed_lines(file, batch))


def _batches_in(file: Input, numbering: _Numbering, is_design: bool = False) -> Iterable[Reads]:
    from levbench.io import sequence_files  # pysam is slow to import

    match layout := layout_of(file):
        case Layout.FASTQ:
            return sequence_files.read_fastq(file)
        case Layout.FASTA:
            return sequence_files.read_fasta(file, is_design=is_design)
        case Layout.SAM:
            return sequence_files.read_sam(file)
        case Layout.BAM:
            return sequence_files.read_bam(file)
        case Layout.TABLE | Layout.WORKBOOK:
            table = read_table(file, is_workbook=layout is Layout.WORKBOOK)
            lines, names = table.sequences(beside="name")
            if table.has_pairs and is_design:
                raise UserError(f"{file} holds pairs: give the designed oligos as references")
            batches: Iterable[Reads] = numbering.batches(file, lines)
            if "name" in table.columns:
                batches = [Reads(names, packed_lines(file, lines))]
            return [_named_by_side(Reads.concatenate(batches))] if table.has_pairs else batches
        case Layout.BINNED:
            return numbering.batches(
                file, (line for _, reads in read_binned(file) for line in reads)
            )
        case _:
            return numbering.batches(file, _plain_lines(file, is_design))


def _named_by_side(reads: Reads) -> Reads:
    """The two sequences of a row share its name, so they become NAME/1 and NAME/2."""
    return replace(reads, names=[f"{name}/{i % 2 + 1}" for i, name in enumerate(reads.names)])


def _plain_lines(file: Input, is_design: bool) -> Iterator[Line]:
    for number, text in file.lines():
        if not (is_rule(text, "=") or _is_comment(text)):
            yield number, bare(text) if is_design else text


def _is_comment(text: str) -> bool:
    return text.startswith(_COMMENT_MARKS)
