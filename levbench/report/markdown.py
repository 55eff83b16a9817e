"""One block of a report as Markdown."""

import html
import re

from tabulate import tabulate

from levbench.report.blocks import Block, Bold, Figure, Heading, Note, Table
from levbench.report.figure_files import figure_path
from levbench.report.formatting import paragraphs, printable

_MARKDOWN_SPECIAL = re.compile(
    r"""
    [\\`*|~$\#]                     # special wherever it stands
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore, unless it is inside a word
    | (?<=\])[(:]                   # what would turn brackets into a link
    | ^[-+=]\B(?=.)                 # what would open a list or underline a heading
    """,
    re.VERBOSE,
)


def render(block: Block, level: int) -> str:
    """The block, with the title of a table or figure as a heading of this `level`."""
    if isinstance(block, Heading):
        return f"## {escape(block.text)}"
    if isinstance(block, Note):
        return ("> " if block.warning else "") + escape(block.text)
    body = _table(block) if isinstance(block, Table) else _figure(block)
    return paragraphs(f"{'#' * level} {escape(block.title)}", body, escape(block.caption))


def escape(text: str) -> str:
    """The text in a form that Markdown shows as it stands."""
    return html.escape(_MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text)), quote=False)


def _figure(figure: Figure) -> str:
    return f"![{figure.name.replace('-', ' ')}]({figure_path(figure, 'svg')})"


def _table(table: Table) -> str:
    # Markdown has no cells that span, so a group's heading joins that of each of its columns.
    header = table.header
    if table.groups:
        above = [text for text, span in table.groups for _ in range(span)]
        header = [f"{a}: {b}" if a else b for a, b in zip(above, header, strict=True)]
    rows = []
    for number, row in enumerate(table.rows):
        if number in table.dividers:
            rows.append([f"*{escape(table.dividers[number])}*"] + [""] * (len(row) - 1))
        rows.append([f"**{escape(c)}**" if isinstance(c, Bold) else escape(c) for c in row])
    align = table.align if rows else None
    return tabulate(rows, list(map(escape, header)), "pipe", disable_numparse=True, colalign=align)
