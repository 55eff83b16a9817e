"""A report as one self-contained HTML page."""

import sys
import warnings
from base64 import b64encode
from importlib.resources import files
from io import BytesIO

import matplotlib
import matplotlib.figure
from jinja2 import Template
from matplotlib.rcsetup import cycler

from levbench.errors import one_line, whole_traceback
from levbench.report.blocks import Block, Figure, Note
from levbench.report.compose import compose
from levbench.report.report import Report

_WIDTH_INCHES = 10
# This palette pairs each dark colour with a light one. Taking the dark ones first keeps
# neighbouring lines apart.
_COLOURS = matplotlib.color_sequences["tab20"]
_STYLE = {
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=_COLOURS[::2] + _COLOURS[1::2]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "svg.hashsalt": "levbench",  # a fixed salt gives the same bytes each time
}


def page(report: Report) -> str:
    """The whole report as HTML, with its figures embedded so that it needs no other file."""
    template = (files("levbench.report") / "page.jinja").read_text("utf-8")
    blocks = [
        (type(block).__name__, block, image) for block, image in map(_with_image, compose(report))
    ]
    return Template(template, autoescape=True).render(plan=report.data_sets[0].plan, blocks=blocks)


def picture(figure: Figure, kind: str = "svg") -> bytes:
    """The figure drawn in the report's style, as an image file in the format `kind`."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = matplotlib.figure.Figure((_WIDTH_INCHES, figure.height), layout="constrained")
        # Names may hold dollar signs. Tick labels are made later, and keep their mathematics.
        with matplotlib.rc_context({"text.parse_math": False}):
            figure.draw(canvas)
        for axes in canvas.axes:
            for label in axes.get_xticklabels(which="both") + axes.get_yticklabels(which="both"):
                label.set_parse_math(True)
        content = BytesIO()
        canvas.savefig(content, format=kind, metadata={"Date": None})
    return content.getvalue()


def _with_image(block: Block) -> tuple[Block, str]:
    """The block with the address of its image, which is empty unless it is a figure.

    A figure that cannot be drawn gives way to a note, so that the rest of the page survives.
    """
    if not isinstance(block, Figure):
        return block, ""
    try:
        return block, "data:image/svg+xml;base64," + b64encode(picture(block)).decode()
    except Exception as error:
        print(whole_traceback(error), end="", file=sys.stderr)
        return Note(f"The figure {block.title} failed: {one_line(error)}", warning=True), ""
