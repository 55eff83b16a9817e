"""The report files of a results folder, and the guard that keeps them from replacing others."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from levbench.errors import UserError
from levbench.io.files import can_write, write_atomically
from levbench.io.inputs import STANDARD_STREAM
from levbench.io.outputs import check_not_an_input, check_writable
from levbench.report import text
from levbench.report.drawing import drawn
from levbench.report.figure_files import FOLDER, existing_figures, is_sealed, sealed
from levbench.report.page import page
from levbench.report.parts import missing_parts
from levbench.report.report import Report

_FILES: dict[str, Callable[[Report], str]] = {
    "results.csv": text.csv,
    "report.md": partial(text.markdown, with_figures=True),
    "report.tex": partial(text.latex, with_figures=True),
    "report.html": page,
}
# How each file that levbench wrote is known. A report ends with the command that made it, so one
# to which somebody has added notes is no longer levbench's to replace.
_MARKS = {
    "plan.json": rb'\A\{\s*"format": \d+,\s*"suite": ',
    "results.csv": rb"\Amethod,dataset,seed,status,",
    "report.md": rb"\nMade by: levbench run .*\s*\Z",
    "report.tex": rb"Made by: levbench run .*\s*\Z",
    "report.html": rb"<p>Made by: levbench run .*\s*</body>\s*</html>\s*\Z",
}


def check_results_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a folder that cannot be written or has others' files in the way."""
    if folder == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
        raise UserError(f"{folder} is not a folder: give --out a folder for the results")
    inputs = list(inputs)
    was_run_into = (folder / "plan.json").exists() or (folder / "records").is_dir()
    for name, mark in _MARKS.items():
        check_not_an_input(path := folder / name, inputs)
        check_writable(path)
        if path.exists() and not (was_run_into and path.is_file() and _has(mark, path)):
            raise _not_ours(path)
    _check_figures(folder, inputs)


def write_reports(report: Report, folder: Path) -> None:
    """Write each format and each figure, and remove the figures of an earlier report.

    A report that a missing plugin laid out is better than one without it, so then no file that
    is there already changes.
    """
    check_results_folder(folder)  # again, since a run takes long enough for that to change
    lacks_a_plugin = any(map(missing_parts, report.data_sets))
    images = {folder / name: image for name, image in drawn(report).images.items()}
    contents = {path: sealed(path.name, image) for path, image in images.items()}
    for name, render in _FILES.items():
        contents[folder / name] = render(report).encode(errors="replace")
    for path, content in contents.items():
        if not (lacks_a_plugin and path.exists()):
            write_atomically(path, content)
    if not lacks_a_plugin:
        for stale in set(existing_figures(folder)) - set(images):
            stale.unlink(missing_ok=True)


def _check_figures(folder: Path, inputs: list[Path]) -> None:
    """Which figures a run draws depends on its results, so every name of theirs is checked."""
    figures = folder / FOLDER
    if (figures.exists() or figures.is_symlink()) and not figures.is_dir():
        raise _not_ours(figures)
    if not can_write(figures):
        raise UserError(f"{figures} cannot be written: use another folder")
    for path in existing_figures(folder):
        check_not_an_input(path, inputs)
        check_writable(path)
        if not is_sealed(path):
            raise _not_ours(path)


def _not_ours(path: Path) -> UserError:
    return UserError(
        f"{path} is not as levbench wrote it, and is not replaced: move it away, or use "
        "another folder"
    )


def _has(mark: bytes, path: Path) -> bool:
    content = path.read_bytes()
    return not content or bool(re.search(mark, content))  # an empty file has nothing to lose
