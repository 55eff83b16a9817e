"""The report files of a results folder."""

from pathlib import Path

from levbench.io.files import write_atomically
from levbench.report import text
from levbench.report.page import page
from levbench.report.results import Results

_FILES = {
    "results.csv": text.csv,
    "report.md": text.markdown,
    "report.tex": text.latex,
    "report.html": page,
}


def write_reports(results: Results, folder: Path) -> None:
    for name, render in _FILES.items():
        write_atomically(folder / name, render(results).encode(errors="replace"))
