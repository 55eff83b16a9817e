"""The two text layouts in which DNA-storage studies publish reads cluster by cluster."""

from collections.abc import Iterator

from levbench.io.inputs import Input, Line
from levbench.io.reads import packed_lines


def is_rule(text: str, mark: str) -> bool:
    """Whether a line is nothing but a row of this mark."""
    return text.startswith(mark) and not text.strip(mark)


def read_binned(file: Input) -> Iterator[tuple[str, list[Line]]]:
    """Each reference with its reads' lines, one cluster in memory at a time.

    A reference is the line above a row of `*`, so blank lines carry no meaning.
    """
    reference = ""
    lines: list[Line] = []
    for number, text in file.lines():
        if not is_rule(text, "*"):
            lines.append((number, text))
            continue
        if not lines or (len(lines) > 1 and not reference):
            problem = "a row of '*' must follow one reference line: repair the cluster here"
            raise file.error(number, problem)
        if reference:
            yield reference, lines[:-1]
        [reference], lines = packed_lines(file, lines[-1:]), []
    if not reference:
        raise file.error(1, "no row of '*' follows a reference: give a binned file")
    yield reference, lines


def read_blocks(file: Input) -> tuple[list[int], list[list[str]]]:
    """The line on which each block between rows of `=` starts, and the reads of each."""
    starts, blocks = [1], []
    lines: list[Line] = []
    for number, text in file.lines():
        if is_rule(text, "="):
            starts.append(number)
            blocks.append(packed_lines(file, lines).tolist())
            lines = []
        else:
            lines.append((number, text))
    return starts, [*blocks, packed_lines(file, lines).tolist()]
