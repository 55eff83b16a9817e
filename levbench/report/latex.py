"""One block of a report as LaTeX that needs only the booktabs package."""

import unicodedata
from typing import NamedTuple

from tabulate import LATEX_ESCAPE_RULES

from levbench.report.blocks import Block, Bold, Figure, Heading, Note, Table
from levbench.report.figure_files import figure_path
from levbench.report.formatting import printable


class _Font(NamedTuple):
    """A LaTeX font size, with the room that its text takes in points."""

    name: str
    letter_width: float
    line_height: float


# In points, on the page of a plain LaTeX article.
_TEXT_WIDTH = 345
_TABLE_HEIGHT = 450  # which leaves room for a long caption
_COLUMN_GAP = 7
_FONTS = _Font("footnotesize", 4.0, 9.5), _Font("scriptsize", 3.75, 8.0)  # largest first

_LATEX_ESCAPES = LATEX_ESCAPE_RULES | {
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "·": r"\quad",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "±": r"\ensuremath{\pm}",
    "×": r"\ensuremath{\times}",
    "²": r"\ensuremath{^2}",
}


def render(block: Block) -> str:
    """A table as a labelled float, a figure as one that is commented out, and text as text."""
    if isinstance(block, Heading):
        return rf"\subsection*{{{escape(block.text)}}}"
    if isinstance(block, Note):
        # The right edge is ragged because commands and selectors have nowhere to hyphenate.
        return rf"{{\raggedright {escape(block.text)}\par}}"
    return _table(block) if isinstance(block, Table) else _figure(block)


def escape(text: str) -> str:
    """The text in a form that LaTeX sets as it stands."""
    escaped = "".join(map(_latex_letter, printable(text)))
    return escaped.replace("--", "-{}-")  # or an option's two hyphens would be set as a dash


def _caption(block: Table | Figure) -> str:
    return rf"\caption{{{escape(f'{block.title}. {block.caption}'.strip())}}}"


def _figure(figure: Figure) -> str:
    lines = [
        r"With \usepackage{graphicx}, these lines show a figure.",
        r"\begin{figure}[htbp]",
        rf"\includegraphics[width=\linewidth]{{{figure_path(figure, 'pdf')}}}",
        _caption(figure),
        rf"\label{{fig:{figure.name}}}",
        r"\end{figure}",
    ]
    return "\n".join(f"% {line}" for line in lines)


def _table(table: Table) -> str:
    lines = [
        r"\begin{table}[htbp]",
        _caption(table),
        rf"\label{{tab:{table.name}}}",
        rf"\centering\{_font_size(table)}\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2:g}pt}}",
        rf"\begin{{tabular}}{{{''.join(side[0] for side in table.align)}}}",
        r"\toprule",
        *_group_lines(table),
        _line(table.header),
        r"\midrule",
    ]
    for number, row in enumerate(table.rows):
        if number in table.dividers:
            text = rf"\emph{{{escape(table.dividers[number])}}}"
            lines += [r"\addlinespace", rf"\multicolumn{{{len(row)}}}{{l}}{{{text}}} \\"]
        lines.append(_line(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}"])


def _group_lines(table: Table) -> list[str]:
    """The headings that span columns, and a rule under each."""
    cells, rules, first = [], [], 1
    for text, span in table.groups:
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(text)}}}")
        if text:
            rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
        first += span
    return [" & ".join(cells) + r" \\", "".join(rules)] if cells else []


def _line(cells: list[str]) -> str:
    texts = (rf"\textbf{{{escape(c)}}}" if isinstance(c, Bold) else escape(c) for c in cells)
    return " & ".join(texts) + r" \\"


def _font_size(table: Table) -> str:
    """The largest at which the table should fit the page."""
    columns = list(zip(table.header, *table.rows, strict=True))
    letters = sum(max(map(len, cells)) for cells in columns)
    lines = 1 + len(table.rows) + len(table.dividers)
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
