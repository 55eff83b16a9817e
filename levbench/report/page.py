"""A report as one self-contained HTML page."""

from base64 import b64encode
from importlib.resources import files

from jinja2 import Template

from levbench.report.blocks import Bold, Figure
from levbench.report.compose import title_level
from levbench.report.drawing import drawn, pictures
from levbench.report.figure_files import figure_path
from levbench.report.report import Report
from levbench.report.terms import define_terms


def page(report: Report) -> str:
    """The whole report as HTML, with its figures embedded so that it needs no other file."""
    blocks, images = drawn(report)

    def address(figure: Figure) -> str:
        return "data:image/svg+xml;base64," + b64encode(images[figure_path(figure, "svg")]).decode()

    template = (files("levbench.report") / "page.jinja").read_text("utf-8")
    return Template(template, autoescape=True).render(
        title=report.title,
        data_names=[results.plan.data.name for results in report.data_sets],
        blocks=[(type(block).__name__, block) for block in define_terms(blocks)],
        level=title_level(report),
        address=address,
        is_bold=lambda cell: isinstance(cell, Bold),
    )


def picture(figure: Figure, kind: str = "svg") -> bytes:
    """One figure in the report's style, as an image file in the format `kind`."""
    return pictures(figure, (kind,))[kind]
