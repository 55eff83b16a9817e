"""A report as text: for the terminal, Markdown, LaTeX or CSV. Users' names stay text in each."""

import html
import re
import unicodedata
from collections.abc import Callable
from textwrap import fill

from tabulate import LATEX_ESCAPE_RULES, tabulate

from levbench.report.blocks import Note, Table
from levbench.report.compose import compose
from levbench.report.results import Results

_COLUMNS = 100
# In points: a plain article's line, its page less a long caption, and the gap between columns.
_LINE, _PAGE, _GAP = 345, 450, 7
_LETTER = {"footnotesize": (4.0, 9.5), "scriptsize": (3.75, 8.0)}  # width and height at each size
_LATEX = LATEX_ESCAPE_RULES | {
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "·": r"\quad",
    "±": r"\ensuremath{\pm}",
    "×": r"\ensuremath{\times}",
    "²": r"\ensuremath{^2}",
}


def terminal(results: Results) -> str:
    def wrap(text: str) -> str:
        return fill(_printable(text), _COLUMNS, break_on_hyphens=False)

    def show(table: Table) -> str:
        body = _tabulate(table, _printable, "simple")
        if (excess := max(map(len, body.splitlines())) - _COLUMNS) > 0:
            first = max(len(row[0]) for row in (table.header, *table.rows))
            body = _tabulate(table, _printable, "simple", max(first - excess, 12))
        return "\n\n".join(filter(None, (wrap(table.title), body, wrap(table.caption))))

    return _document(results, wrap(results.plan.title), lambda note: wrap(note.text), show)


def markdown(results: Results) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word and a bracket that opens no link mean nothing to Markdown.
        special = r"[\\`*|~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|^[-+=]\B(?=.)"
        return html.escape(re.sub(special, r"\\\g<0>", _printable(text)), quote=False)

    def show(table: Table) -> str:
        parts = f"## {escape(table.title)}", _tabulate(table, escape, "pipe"), escape(table.caption)
        return "\n\n".join(filter(None, parts))

    def say(note: Note) -> str:
        return "> " * note.warning + escape(note.text)

    return _document(results, f"# {escape(results.plan.title)}", say, show)


def latex(results: Results) -> str:
    """Table environments to paste or input. They need only the booktabs package."""

    def escape(text: str) -> str:
        return "".join(
            _LATEX.get(letter) or _spelled(letter) for letter in _printable(text)
        ).replace("--", "-{}-")

    def show(table: Table) -> str:
        body = _tabulate(table, escape, "latex_raw")
        for rule in (r"\toprule", r"\midrule", r"\bottomrule"):
            body = body.replace(r"\hline", rule, 1)
        caption = rf"\caption{{{escape(f'{table.title}. {table.caption}'.strip())}}}"
        style = rf"\centering\{_font_size(table)}\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}"
        return "\n".join([r"\begin{table}[htbp]", caption, style, body, r"\end{table}"])

    def say(note: Note) -> str:  # commands and selectors have nowhere to hyphenate
        return rf"{{\raggedright {escape(note.text)}\par}}"

    title = f"% {escape(results.plan.title)}. Needs \\usepackage{{booktabs}}."
    return _document(results, title, say, show)


def csv(results: Results) -> str:
    table = results.table()
    # A spreadsheet would run a cell that opens like a formula.
    for column in ("method", "dataset", "reason"):
        table[column] = [re.sub(r"^(?=[=+\-@\t\r])", "'", text) for text in table[column]]
    return table.to_csv(index=False, lineterminator="\n")


def _document(
    results: Results, title: str, say: Callable[[Note], str], show: Callable[[Table], str]
) -> str:
    parts = [
        show(block) if isinstance(block, Table) else say(block)
        for block in compose(results)
        if isinstance(block, Table | Note)
    ]
    return "\n\n".join([title, *parts]) + "\n"


def _tabulate(
    table: Table, escape: Callable[[str], str], style: str, wrap: int | None = None
) -> str:
    return tabulate(
        [list(map(escape, row)) for row in table.rows],
        list(map(escape, table.header)),
        style,
        disable_numparse=True,
        colalign=table.align if table.rows else None,
        maxcolwidths=[wrap] + [None] * (len(table.header) - 1) if wrap else None,
    )


def _font_size(table: Table) -> str:
    """The largest at which the table should fit the page."""
    columns = list(zip(table.header, *table.rows, strict=True))
    letters, room = sum(max(map(len, cells)) for cells in columns), _LINE - _GAP * len(columns)
    for size, (width, height) in _LETTER.items():
        if letters * width <= room and len(columns[0]) * height <= _PAGE:
            return size
    return "tiny"


def _spelled(letter: str) -> str:
    """LaTeX knows Western European letters, and Greek ones by name. Others show their number."""
    if letter.isascii() or ("À" <= letter <= "ÿ" and letter not in "ÐÞðþ"):
        return letter
    if "α" <= letter <= "ω" and letter not in "ος":
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return "\\ensuremath{\\" + name + "}"
    return f"(U+{ord(letter):04X})"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
