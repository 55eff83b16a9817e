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
from levbench.report.results import Results

_TONES = matplotlib.color_sequences["tab20"]
_STYLE = {
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=_TONES[::2] + _TONES[1::2]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "svg.hashsalt": "levbench",
}


def page(results: Results) -> str:
    template = (files("levbench.report") / "page.jinja").read_text("utf-8")
    blocks = [_drawn(each) if isinstance(each, Figure) else (each, "") for each in compose(results)]
    return Template(template, autoescape=True).render(
        plan=results.plan, blocks=[(type(block).__name__, block, image) for block, image in blocks]
    )


def picture(figure: Figure, kind: str = "svg") -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = matplotlib.figure.Figure((10, figure.height), layout="constrained")
        # Names may hold dollar signs. Tick labels are made later, and keep their mathematics.
        with matplotlib.rc_context({"text.parse_math": False}):
            figure.draw(canvas)
        for axes in canvas.axes:
            for label in axes.get_xticklabels(which="both") + axes.get_yticklabels(which="both"):
                label.set_parse_math(True)
        canvas.savefig(content := BytesIO(), format=kind, metadata={"Date": None})
    return content.getvalue()


def _drawn(figure: Figure) -> tuple[Block, str]:
    """The figure with the address of its image, or a note in its place if it cannot be drawn."""
    try:
        return figure, "data:image/svg+xml;base64," + b64encode(picture(figure)).decode()
    except Exception as error:
        print(whole_traceback(error), end="", file=sys.stderr)
        return Note(f"The figure {figure.title} failed: {one_line(error)}", warning=True), ""
