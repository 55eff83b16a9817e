"""A report as text: for the terminal, Markdown, LaTeX or CSV. Users' names stay text in each."""

from levbench.io.tables import as_text
from levbench.report import latex as latex_format
from levbench.report import markdown as markdown_format
from levbench.report import terminal as terminal_format
from levbench.report.blocks import Block, Figure
from levbench.report.compose import compose, title_level
from levbench.report.drawing import drawn
from levbench.report.formatting import paragraphs
from levbench.report.report import Report
from levbench.report.terms import define_terms


def terminal(report: Report) -> str:
    """The report's tables and notes as plain text, wrapped to the width of a terminal."""
    parts = map(terminal_format.render, define_terms(_blocks(report, with_figures=False)))
    return paragraphs(terminal_format.wrap(report.title), *parts) + "\n"


def markdown(report: Report, *, with_figures: bool = False) -> str:
    """The report as Markdown. Links to its figures hold only inside the results folder."""
    blocks = define_terms(_blocks(report, with_figures))
    parts = (markdown_format.render(block, title_level(report)) for block in blocks)
    return paragraphs(f"# {markdown_format.escape(report.title)}", *parts) + "\n"


def latex(report: Report, *, with_figures: bool = False) -> str:
    """Table environments and notes to paste or input. They need only the booktabs package."""
    title = f"% {latex_format.escape(report.title)}. Needs \\usepackage{{booktabs}}."
    blocks = define_terms(_blocks(report, with_figures), figures_are_seen=False)
    return paragraphs(title, *map(latex_format.render, blocks)) + "\n"


def csv(report: Report) -> str:
    """The text of `results.csv`, with an apostrophe before any text that opens like a formula."""
    table = report.table()
    for column in ("method", "dataset", "chosen", "from", "reason"):
        table[column] = list(map(as_text, table[column]))
    table.columns = list(map(as_text, table.columns))
    return table.to_csv(index=False, lineterminator="\n")


def _blocks(report: Report, with_figures: bool) -> list[Block]:
    if with_figures:
        return drawn(report).blocks
    return [block for block in compose(report) if not isinstance(block, Figure)]
