"""Files that say which cluster each read is in: the CNR layout, the binned layout and tables."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from levbench.data.clean import Cluster
from levbench.errors import UserError
from levbench.io.reads import Line, encode, error_at, lines, raw_lines
from levbench.reads.strands import strand_distance

Layout = Literal["reads", "cnr", "binned", "table"]

_HEAD = 20_000  # lines in which a layout shows itself: a first cluster can be large
_TITLE_LINES = 30
_DELIMITERS = ",\t;|"
# In order of preference: beside `sequence`, a `read` column holds names.
_SEQUENCE_COLUMNS = ("sequence", "seq", "readsequence", "sequences", "dna", "read", "reads")
_CLUSTER_COLUMNS = ("cluster", "clusterid", "clustername", "clusterlabel", "label", "group")
_RELATED = 0.35  # of the length: unrelated oligos are over 0.4 apart, even with primers


def layout_of(path: Path) -> Layout:
    head = [text for _, text in islice(lines(path), _HEAD)]
    if head[0].startswith((">", "@")):
        return "reads"
    if any(map(_columns, head[:_TITLE_LINES])):
        return "table"
    for text in head:
        if _is_rule(text, "*"):
            return "binned"
        if _is_rule(text, "="):
            return "cnr"
    return "table" if any(mark in head[-1] for mark in _DELIMITERS) else "reads"


def spelled(path: Path, found: list[Line]) -> list[str]:
    """The sequences on these lines, checked and in upper-case A, C, G, T and N."""
    return encode(path, [number for number, _ in found], [text for _, text in found]).tolist()


def _is_rule(text: str, mark: str) -> bool:
    return text[0] == mark and not text.strip(mark)


def read_binned(path: Path) -> Iterator[tuple[str, list[Line]]]:
    """Each reference with its reads' lines, one cluster in memory at a time.

    A reference is the line above a row of `*`, so blank lines carry no meaning.
    """
    reference = ""
    found: list[Line] = []
    for number, text in lines(path):
        if not _is_rule(text, "*"):
            found.append((number, text))
            continue
        if not found or (len(found) > 1 and not reference):
            problem = "a row of '*' must follow one reference line: repair the cluster here"
            raise error_at(path, number, problem)
        if reference:
            yield reference, found[:-1]
        [reference], found = spelled(path, found[-1:]), []
    if not reference:
        raise error_at(path, 1, "no row of '*' follows a reference: give a binned file")
    yield reference, found


def read_cnr(path: Path, references: list[str], source: Path) -> list[Cluster]:
    """The blocks between rows of `=`, matched in order with the references from `source`."""
    starts, blocks = [1], []
    found: list[Line] = []
    for number, text in lines(path):
        if _is_rule(text, "="):
            starts.append(number)
            blocks.append(spelled(path, found))
            found = []
        else:
            found.append((number, text))
    blocks.append(spelled(path, found))

    # The file may open or close with a separator. Where both readings fit, the reads decide.
    count, skips = len(references), [0] if blocks[0] else [0, 1]
    readings = [
        list(zip(references, blocks[skip:], strict=False))
        for skip in skips
        if len(blocks) - skip >= count and not any(blocks[skip + count :])
    ]
    if not readings:
        clusters = len(blocks) - skips[-1]
        raise error_at(
            path,
            starts[min(skips[-1] + count, len(starts) - 1)],
            f"{'more' if clusters > count else 'fewer'} clusters than references: {clusters:,} "
            f"here and {count:,} in {source}; give one reference for each cluster, in order",
        )
    best = max(readings, key=_share_related)
    if (share := _share_related(best)) < 0.5:
        raise error_at(
            path,
            1,
            f"only {share:.0%} of the clusters match their reference in {source}: list the "
            "references in the clusters' order, trim adapters and merge paired reads",
        )
    return best


def _share_related(clusters: list[Cluster]) -> float:
    """The share of clusters, in an even sample, with a read that resembles the reference."""
    filled = [(reference, reads) for reference, reads in clusters if reads]
    related = [
        any(strand_distance(reference, read) <= _RELATED * len(reference) for read in reads[:5])
        for reference, reads in filled[:: 1 + len(filled) // 200]
    ]
    return sum(related) / len(related) if related else 1


def read_table(path: Path) -> list[Cluster]:
    """A CSV or TSV with a sequence column and a cluster column. Cluster names are text."""
    rest = raw_lines(path)
    for _, text in islice(rest, _TITLE_LINES):
        if columns := _columns(text):
            break
    else:
        problem = "no header names a 'sequence' and a 'cluster' column: add or rename them"
        raise error_at(path, 1, problem)
    header, (delimiter, *wanted) = text.strip(), columns
    groups: dict[str, list[Line]] = {}
    for number, text in rest:
        row = _cells(text, delimiter)
        # Line by line, since a stray quote would otherwise swallow the rows below it.
        if row[-1].endswith("\n"):
            raise error_at(path, number, "a quote is still open where the line ends: close it")
        sequence, name = (row[at].strip() if at < len(row) else "" for at in wanted)
        if sequence and not name:
            raise error_at(path, number, "this row has no cluster: name one or remove the row")
        if sequence:
            groups.setdefault(name, []).append((number, sequence))
    try:
        return [("", spelled(path, found)) for found in groups.values()]
    except UserError as error:
        if header != "read\tcluster":
            raise
        raise UserError(f"{error}; if `levbench cluster` made this, add --sequences") from None


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.rstrip("\n").split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _columns(header: str) -> tuple[str, int, int] | None:
    """The delimiter, the sequence column and the cluster column, if this line is the header."""
    for delimiter in _DELIMITERS:
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in _cells(header, delimiter)]
        sequence = [names.index(name) for name in _SEQUENCE_COLUMNS if name in names]
        cluster = [names.index(name) for name in _CLUSTER_COLUMNS if name in names]
        if sequence and cluster:
            return delimiter, sequence[0], cluster[0]
    return None
