"""One block of a report as plain text that fits a terminal."""

import textwrap
from itertools import zip_longest

from levbench.report.blocks import Block, Heading, Note, Table
from levbench.report.formatting import paragraphs, printable

_WIDTH = 100
_NARROWEST_WORDS = 12  # letters in a column of words, however wide the others are
_GAP = "  "


def render(block: Block) -> str:
    """The block as text. A terminal shows no figures."""
    if isinstance(block, Heading):
        return f"{wrap(block.text)}\n{'=' * min(len(block.text), _WIDTH)}"
    if isinstance(block, Note):
        return wrap(block.text)
    if isinstance(block, Table):
        return paragraphs(wrap(block.title), _table(block), wrap(block.caption))
    return ""


def wrap(text: str) -> str:
    """A paragraph in lines that fit."""
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False)


def _table(table: Table) -> str:
    widths, lines = _widths(table), []
    if table.groups:
        spans, first = [], 0
        for _, span in table.groups:
            spans.append(sum(widths[first : first + span]) + len(_GAP) * (span - 1))
            first += span
        lines += _lines([text for text, _ in table.groups], spans, ["centre"] * len(spans))
    lines += _lines(table.header, widths, table.align)
    lines.append(_GAP.join("-" * width for width in widths))
    for number, row in enumerate(table.rows):
        if number in table.dividers:
            lines += ["", wrap(table.dividers[number])]
        lines += _lines(row, widths, table.align)
    return "\n".join(lines)


def _widths(table: Table) -> list[int]:
    """Each column's width. If they do not fit, the widest columns of words give way."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(1, *map(len, cells)) for cells in columns]
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - _WIDTH):
        widest = widths.index(max(widths[: max(table.labels, 1)]))
        if widths[widest] > _NARROWEST_WORDS:
            widths[widest] -= 1
    return widths


def _lines(cells: list[str], widths: list[int], align: list[str]) -> list[str]:
    """One row, on as many lines as its longest cell needs."""
    pad = {"left": str.ljust, "right": str.rjust, "centre": str.center}
    wrapped = [
        textwrap.wrap(printable(cell), width) or [""]
        for cell, width in zip(cells, widths, strict=True)
    ]
    return [
        _GAP.join(
            pad[side](text, width) for text, width, side in zip(line, widths, align, strict=True)
        ).rstrip()
        for line in zip_longest(*wrapped, fillvalue="")
    ]
