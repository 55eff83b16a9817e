"""FASTQ, FASTA, SAM and BAM, which pysam parses. Each reader gives its reads in batches."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

import numpy as np
import pysam

from levbench.errors import UserError
from levbench.io.inputs import Input
from levbench.io.reads import Reads, bare, packed

_BATCH = 1000  # records held as strings at once, few enough to stay in the processor's cache
_PHRED_OFFSET = 33
_LINES_IN_A_RECORD = 4  # of FASTQ that is not wrapped
_FASTA_COMMENT = re.compile(rb"\n[;#].*")
_SPACE_BEFORE_NAME = re.compile(rb"\n>[ \t]+")
_MALFORMED = (
    "this FASTQ record is truncated or malformed: it needs a name after '@', its bases, a '+' "
    "and one quality for each base; copy the file again or remove the record"
)


def read_fasta(file: Input, *, is_design: bool = False) -> Iterator[Reads]:
    """The records of a FASTA file. Lines that start with `;` or `#` are comments."""

    def uncommented(block: bytes) -> bytes:
        return _SPACE_BEFORE_NAME.sub(b"\n>", _FASTA_COMMENT.sub(b"", b"\n" + block))

    def error_at(record: int, problem: str) -> UserError:
        headers = (number for number, text in file.lines() if text.startswith(">"))
        return file.error(next(islice(headers, record, None), 0) + 1, problem)

    done = 0
    with _as_pipe(map(uncommented, file.blocks())) as pipe:
        for names, texts, qualities in _batches(pipe):
            if any(qualities) or len(qualities) < len(texts):
                raise UserError(
                    f"{file}: this FASTA has FASTQ records in it: give each its own file"
                )
            texts = list(map(bare, texts)) if is_design else texts
            yield Reads(names, packed(texts, partial(_shifted, error_at, done)))
            done += len(names)


def read_fastq(file: Input) -> Iterator[Reads]:
    """The records of a FASTQ file, whose lines may be wrapped."""
    lengths: list[np.ndarray] = []
    line_count = 0

    def counted(block: bytes) -> bytes:
        nonlocal line_count
        line_count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        return block

    def error_at(record: int, problem: str) -> UserError:
        return file.error(next(islice(_record_lines(file, lengths), record, None)) + 1, problem)

    done, is_whole = 0, True
    with _as_pipe(map(counted, file.blocks())) as pipe:
        for names, texts, qualities in _batches(pipe):
            lengths.append(np.fromiter(map(len, texts), np.int32, len(texts)))
            scores = _phred(qualities)
            if not (is_whole := len(qualities) == len(texts) and len(scores) == lengths[-1].sum()):
                break
            yield Reads(names, packed(texts, partial(_shifted, error_at, done)), scores)
            done += len(names)
    # pysam passes over a record with a damaged first line, so every line must be accounted for.
    if not is_whole or line_count != _LINES_IN_A_RECORD * done:
        *_, last = _record_lines(file, lengths)
        if not is_whole:
            raise file.error(last, _MALFORMED)


def read_sam(file: Input) -> Iterator[Reads]:
    """The reads of a SAM file, each once and as it was sequenced."""
    with _as_pipe(block.replace(b"\n\n", b"\n").lstrip(b"\n") for block in file.blocks()) as pipe:
        yield from _read_alignments(file, pipe)


def read_bam(file: Input) -> Iterator[Reads]:
    """The reads of a BAM file, each once and as it was sequenced."""
    return _read_alignments(file, str(file.path))


def _read_alignments(file: Input, path: str) -> Iterator[Reads]:
    verbosity = pysam.set_verbosity(0)  # or htslib prints its own account of each error
    try:
        with pysam.AlignmentFile(path, check_sq=False) as alignments:
            every = alignments.fetch(until_eof=True)
            primary = (each for each in every if not (each.is_secondary or each.is_supplementary))
            while batch := list(islice(primary, _BATCH)):
                yield _reads_of(file, batch)
    except UserError:
        raise
    except (OSError, ValueError) as error:
        problem = f"the file is truncated or malformed ({error}): copy it or write it again"
        raise UserError(f"{file}: {problem}") from None
    finally:
        pysam.set_verbosity(verbosity)


def _reads_of(file: Input, records: list[pysam.AlignedSegment]) -> Reads:
    names = [record.query_name or "" for record in records]
    texts = [record.get_forward_sequence() or "" for record in records]
    sequences = packed(texts, lambda i, problem: UserError(f"{file}, read {names[i]}: {problem}"))
    given = (each.get_forward_qualities() for each in records if each.query_qualities)
    scores = np.frombuffer(b"".join(given), np.uint8)  # type: ignore[arg-type]
    return Reads(names, sequences, scores if len(scores) == len(sequences.codes) else None)


def _batches(path: str) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """Names, sequences and qualities. If a record is malformed, the last batch lacks a quality."""
    size = 1  # it grows, so that a genome is refused at its first chromosome
    handler = pysam.set_encoding_error_handler("backslashreplace")
    try:
        with pysam.FastxFile(path, persist=False) as records:
            while True:
                names, texts, qualities = batch = [], [], []  # type: ignore[var-annotated]
                try:
                    for record in islice(records, size):
                        names.append(record.name)
                        texts.append(record.sequence)
                        qualities.append(record.quality or "")
                except ValueError:
                    texts.append("")
                if not texts:
                    return
                yield batch
                size = min(4 * size, _BATCH)
    finally:
        pysam.set_encoding_error_handler(handler)


def _phred(qualities: list[str]) -> np.ndarray:
    return np.frombuffer("".join(qualities).encode(), np.uint8) - np.uint8(_PHRED_OFFSET)


def _shifted(error_at: Callable[[int, str], UserError], by: int, i: int, problem: str) -> UserError:
    return error_at(by + i, problem)


def _record_lines(file: Input, lengths: list[np.ndarray]) -> Iterator[int]:
    """The line on which each FASTQ record of these lengths starts. Raises if any is left over."""
    lines = file.lines()

    def passes_over(letters: int) -> bool:
        while letters > 0 and (line := next(lines, None)):
            letters -= len(line[1])
        return letters == 0

    for length in np.concatenate(lengths).tolist():
        number, header = next(lines, (0, ""))
        has_bases = header.startswith("@") and passes_over(length)
        if not (has_bases and next(lines, (0, ""))[1].startswith("+") and passes_over(length)):
            raise file.error(number, _MALFORMED)
        yield number
    for number, _ in lines:
        raise file.error(number, _MALFORMED)


@contextmanager
def _as_pipe(blocks: Iterable[bytes]) -> Iterator[str]:
    """A path from which pysam reads these blocks, while another thread decompresses them."""
    source, sink = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(sink, "wb") as pipe:
            pipe.writelines(blocks)

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            yield f"/dev/fd/{source}"
        finally:
            os.close(source)
            feeding.result()  # a damaged archive is the cause of whatever pysam then found
