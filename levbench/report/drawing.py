"""A report's figures, each drawn once and saved in every format of image."""

import sys
import warnings
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

from levbench.errors import one_line, whole_traceback
from levbench.report.blocks import Block, Figure, Note
from levbench.report.compose import compose
from levbench.report.figure_files import KINDS, figure_path
from levbench.report.report import Report

_WIDTH_INCHES = 10
_STYLE = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "svg.hashsalt": "levbench",  # a fixed salt gives the same bytes each time
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # for the same reason


class Drawn(NamedTuple):
    """A report whose figures have been drawn.

    Attributes:
        blocks: Its blocks, with a warning in place of any figure that failed.
        images: The content of each image file, by its path in the results folder.
    """

    blocks: list[Block]
    images: dict[str, bytes]


@lru_cache(maxsize=1)
def drawn(report: Report) -> Drawn:
    """Draw every figure. One that fails costs only its own place."""
    blocks, images = [], {}
    for block in compose(report):
        if isinstance(block, Figure):
            try:
                for kind, content in pictures(block, KINDS).items():
                    images[figure_path(block, kind)] = content
            except Exception as error:
                print(whole_traceback(error), end="", file=sys.stderr)
                block = Note(f"The figure {block.title} failed: {one_line(error)}", warning=True)
        blocks.append(block)
    return Drawn(blocks, images)


def pictures(figure: Figure, kinds: tuple[str, ...]) -> dict[str, bytes]:
    """The figure in the report's style, as an image file in each of the formats `kinds`."""
    import matplotlib.figure  # which a plan, or a report with no figure, should not wait for
    from matplotlib.rcsetup import cycler

    # This palette pairs each dark colour with a light one. Taking the dark ones first keeps
    # neighbouring lines apart.
    colours = matplotlib.color_sequences["tab20"]
    style = _STYLE | {"axes.prop_cycle": cycler(color=colours[::2] + colours[1::2])}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = matplotlib.figure.Figure((_WIDTH_INCHES, figure.height), layout="constrained")
        # Names may hold dollar signs. Tick labels are made later, and keep their mathematics.
        with matplotlib.rc_context({"text.parse_math": False}):
            figure.draw(canvas)
        for axes in canvas.axes:
            for label in axes.get_xticklabels(which="both") + axes.get_yticklabels(which="both"):
                label.set_parse_math(True)
        images = {}
        for kind in kinds:
            content = BytesIO()
            canvas.savefig(content, format=kind, metadata=_NO_DATE.get(kind))
            images[kind] = content.getvalue()
            canvas.set_layout_engine(None)  # laying out is half the work, and once is enough
    return images
