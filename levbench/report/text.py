"""A report as text: for the terminal, Markdown, LaTeX or CSV. Users' names stay text in each."""

import html
import re
import unicodedata
from collections.abc import Callable
from textwrap import fill
from typing import NamedTuple

from tabulate import LATEX_ESCAPE_RULES, tabulate

from levbench.io.tables import as_text
from levbench.report.blocks import Note, Table
from levbench.report.compose import compose
from levbench.report.report import Report


class _Font(NamedTuple):
    """A LaTeX font size, with the room that its text takes in points."""

    name: str
    letter_width: float
    line_height: float


_TERMINAL_WIDTH = 100
_NARROWEST_LABELS = 12  # letters in a table's first column, however wide the others are

# In points, on the page of a plain LaTeX article.
_TEXT_WIDTH = 345
_TABLE_HEIGHT = 450  # which leaves room for a long caption
_COLUMN_GAP = 7
_FONTS = _Font("footnotesize", 4.0, 9.5), _Font("scriptsize", 3.75, 8.0)  # largest first

_MARKDOWN_SPECIAL = re.compile(
    r"""
    [\\`*|~$\#]                     # special wherever it stands
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore, unless it is inside a word
    | (?<=\])[(:]                   # what would turn brackets into a link
    | ^[-+=]\B(?=.)                 # what would open a list or underline a heading
    """,
    re.VERBOSE,
)
_LATEX_ESCAPES = LATEX_ESCAPE_RULES | {
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "·": r"\quad",
    "±": r"\ensuremath{\pm}",
    "×": r"\ensuremath{\times}",
    "²": r"\ensuremath{^2}",
}


def terminal(report: Report) -> str:
    """The report's tables and notes as plain text, wrapped to the width of a terminal."""
    return _document(report, _wrap(report.title), _terminal_note, _terminal_table)


def markdown(report: Report) -> str:
    """The report's tables and notes as Markdown, with pipe tables."""
    title = f"# {_escape_markdown(report.title)}"
    return _document(report, title, _markdown_note, _markdown_table)


def latex(report: Report) -> str:
    """Table environments and notes to paste or input. They need only the booktabs package."""
    title = f"% {_escape_latex(report.title)}. Needs \\usepackage{{booktabs}}."
    return _document(report, title, _latex_note, _latex_table)


def csv(report: Report) -> str:
    """The text of `results.csv`, with an apostrophe before any text that opens like a formula."""
    table = report.table()
    for column in ("method", "dataset", "chosen", "from", "reason"):
        table[column] = list(map(as_text, table[column]))
    table.columns = list(map(as_text, table.columns))
    return table.to_csv(index=False, lineterminator="\n")


def _document(
    report: Report,
    title: str,
    format_note: Callable[[Note], str],
    format_table: Callable[[Table], str],
) -> str:
    parts = [
        format_table(block) if isinstance(block, Table) else format_note(block)
        for block in compose(report)
        if isinstance(block, Table | Note)
    ]
    return "\n\n".join([title, *parts]) + "\n"


def _tabulate(
    table: Table, escape: Callable[[str], str], style: str, label_width: int | None = None
) -> str:
    """The header and rows in a style of `tabulate`. The first column wraps at `label_width`."""
    return tabulate(
        [list(map(escape, row)) for row in table.rows],
        list(map(escape, table.header)),
        style,
        disable_numparse=True,
        colalign=table.align if table.rows else None,
        maxcolwidths=[label_width] + [None] * (len(table.header) - 1) if label_width else None,
    )


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def _wrap(text: str) -> str:
    return fill(_printable(text), _TERMINAL_WIDTH, break_on_hyphens=False)


def _terminal_note(note: Note) -> str:
    return _wrap(note.text)


def _terminal_table(table: Table) -> str:
    body = _tabulate(table, _printable, "simple")
    excess = max(map(len, body.splitlines())) - _TERMINAL_WIDTH
    if excess > 0:
        longest_label = max(len(row[0]) for row in (table.header, *table.rows))
        label_width = max(longest_label - excess, _NARROWEST_LABELS)
        body = _tabulate(table, _printable, "simple", label_width)
    return _paragraphs(_wrap(table.title), body, _wrap(table.caption))


def _escape_markdown(text: str) -> str:
    return html.escape(_MARKDOWN_SPECIAL.sub(r"\\\g<0>", _printable(text)), quote=False)


def _markdown_note(note: Note) -> str:
    return ("> " if note.warning else "") + _escape_markdown(note.text)


def _markdown_table(table: Table) -> str:
    return _paragraphs(
        f"## {_escape_markdown(table.title)}",
        _tabulate(table, _escape_markdown, "pipe"),
        _escape_markdown(table.caption),
    )


def _escape_latex(text: str) -> str:
    escaped = "".join(map(_latex_letter, _printable(text)))
    return escaped.replace("--", "-{}-")  # or an option's two hyphens would be set as a dash


def _latex_note(note: Note) -> str:
    # The right edge is ragged because commands and selectors have nowhere to hyphenate.
    return rf"{{\raggedright {_escape_latex(note.text)}\par}}"


def _latex_table(table: Table) -> str:
    body = _tabulate(table, _escape_latex, "latex_raw")
    for rule in (r"\toprule", r"\midrule", r"\bottomrule"):
        body = body.replace(r"\hline", rule, 1)
    caption = _escape_latex(f"{table.title}. {table.caption}".strip())
    style = rf"\centering\{_font_size(table)}\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2:g}pt}}"
    lines = [r"\begin{table}[htbp]", rf"\caption{{{caption}}}", style, body, r"\end{table}"]
    return "\n".join(lines)


def _font_size(table: Table) -> str:
    """The largest at which the table should fit the page."""
    columns = list(zip(table.header, *table.rows, strict=True))
    letters = sum(max(map(len, cells)) for cells in columns)
    lines = 1 + len(table.rows)
    width = _TEXT_WIDTH - _COLUMN_GAP * len(columns)
    for font in _FONTS:
        if letters * font.letter_width <= width and lines * font.line_height <= _TABLE_HEIGHT:
            return font.name
    return "tiny"


def _latex_letter(letter: str) -> str:
    """LaTeX knows Western European letters, and Greek ones by name. Others show their number."""
    if letter in _LATEX_ESCAPES:
        return _LATEX_ESCAPES[letter]
    if letter.isascii() or ("À" <= letter <= "ÿ" and letter not in "ÐÞðþ"):
        return letter
    if "α" <= letter <= "ω" and letter not in "ος":
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return "\\ensuremath{\\" + name + "}"
    return f"(U+{ord(letter):04X})"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
