"""What a report is made of. Every string here is plain text, which each format escapes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Table:
    """A table, which every format of the report shows.

    Attributes:
        title: Its heading.
        header: The name of each column.
        rows: A list of cells for each row. A cell that is not text is shown as `str` gives it.
        caption: What a reader needs in order to understand it.
        labels: How many of the first columns hold words. The rest hold figures, and align right.
    """

    title: str
    header: list[str]
    rows: list[list[Any]]
    caption: str = ""
    labels: int = 1

    def __post_init__(self) -> None:
        self.header = list(map(str, self.header))
        self.rows = [list(map(str, row)) for row in self.rows]
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"each row of {self.title!r} needs one cell for each column")

    @property
    def align(self) -> list[str]:
        """Whether each column aligns "left" or "right"."""
        return ["left" if i < self.labels else "right" for i in range(len(self.header))]


@dataclass
class Figure:
    """A plot, which the HTML report shows.

    Attributes:
        title: Its heading.
        draw: A function that draws on the empty matplotlib figure that it is given.
        caption: What a reader needs in order to understand it.
        height: In inches, at a width of 10.
    """

    title: str
    draw: Callable[[Any], None]
    caption: str = ""
    height: float = 4.2


@dataclass
class Note:
    """A paragraph of text.

    Attributes:
        text: What it says.
        warning: Whether it stands out.
    """

    text: str
    warning: bool = False


Block = Table | Figure | Note
