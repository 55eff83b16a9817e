"""What a report is made of. Every string here is plain text, which each format escapes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


class Bold(str):
    """The text of a cell that holds a winner. Every format but the terminal sets it in bold."""


@dataclass
class Table:
    """A table, which every format of the report shows.

    Attributes:
        title: Its heading.
        header: The name of each column.
        rows: A list of cells for each row. A cell that is not text is shown as `str` gives it.
        caption: What a reader needs in order to understand it.
        labels: How many of the first columns hold words. The rest hold figures, and align right.
        groups: Headings above the header, from the left, each with how many columns it spans.
        dividers: Lines of text across the table, by the number of the row that each precedes.
        terms: Definitions, each of which joins the caption unless an earlier caption has it.
        name: What its LaTeX label is made from. The report gives each table a different one.
    """

    title: str
    header: list[str]
    rows: list[list[Any]]
    caption: str = ""
    labels: int = 1
    groups: list[tuple[str, int]] = field(default_factory=list)
    dividers: dict[int, str] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)
    name: str = ""

    def __post_init__(self) -> None:
        self.header = list(map(str, self.header))
        self.rows = [[c if isinstance(c, Bold) else str(c) for c in row] for row in self.rows]
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"each row of {self.title!r} needs one cell for each column")
        if self.groups and sum(span for _, span in self.groups) != len(self.header):
            raise ValueError(f"the groups of {self.title!r} must span all its columns")

    @property
    def align(self) -> list[str]:
        """Whether each column aligns "left" or "right"."""
        return ["left" if i < self.labels else "right" for i in range(len(self.header))]


@dataclass
class Figure:
    """A plot, which the HTML and Markdown reports show, and which is also saved as SVG and PDF.

    Attributes:
        title: Its heading.
        draw: A function that draws on the empty matplotlib figure that it is given.
        caption: What a reader needs in order to understand it.
        height: In inches, at a width of 10.
        terms: Definitions, each of which joins the caption unless an earlier caption has it.
        name: What its files are named after. The report gives each figure a different one.
    """

    title: str
    draw: Callable[[Any], None]
    caption: str = ""
    height: float = 4.2
    terms: list[str] = field(default_factory=list)
    name: str = ""


@dataclass
class Note:
    """A paragraph of text.

    Attributes:
        text: What it says.
        warning: Whether it stands out.
    """

    text: str
    warning: bool = False


@dataclass
class Heading:
    """The start of a part of the report, such as that of one data set."""

    text: str


Block = Table | Figure | Note | Heading
