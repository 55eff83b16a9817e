"""The report files of a results folder."""

from pathlib import Path

from levbench.io.files import write_atomically
from levbench.report import text
from levbench.report.page import page
from levbench.report.parts import missing_parts
from levbench.report.results import Results

_FILES = {
    "results.csv": text.csv,
    "report.md": text.markdown,
    "report.tex": text.latex,
    "report.html": page,
}


def write_reports(results: Results, folder: Path) -> None:
    """Write each format. A report that a missing plugin laid out is better than one without it."""
    for name, render in _FILES.items():
        if missing_parts(results) and (folder / name).exists():
            continue
        write_atomically(folder / name, render(results).encode(errors="replace"))
