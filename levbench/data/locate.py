"""Which files a path given as `--data` stands for."""

import re
from pathlib import Path

from levbench.errors import UserError

_NOT_DATA = re.compile(r"\.|readme|licen[cs]e|copying|.*\.(md|pdf|html|json|log|py)$", re.I)
_REFERENCES = re.compile(r"(.*[\W_])?(refs?|references?|centers|centres|oligos)\b", re.I)


def locate(data: Path, references: Path | None) -> tuple[Path, Path | None]:
    """The file of reads, and the file of references if there is one."""
    if references and not references.is_file():
        raise UserError(f"{references}: no such file: give --references a FASTA or plain file")
    if not data.is_dir():
        if not data.is_file():
            raise UserError(f"{data}: not a regular file: save the reads to a file first")
        if references is None and data.name.lower().startswith("clusters."):
            beside = (path for path in _files(data.parent) if _is_centers(path))
            references = next(beside, None)
        return data, references

    files = [path for path in _files(data) if not (references and path.samefile(references))]
    named = [path for path in files if _REFERENCES.match(path.name)]
    reads = [path for path in files if path not in named]
    reads = [path for path in reads if path.name.lower().startswith("clusters.")] or reads
    if len(reads) != 1 or (len(named) > 1 and references is None):
        listed = ", ".join(path.name for path in files[:6]) + ", ..." * (len(files) > 6)
        raise UserError(
            f"{data}: cannot tell which file holds the reads (found {listed or 'none'}): "
            "give that file itself, with --references FILE if it needs them"
        )
    return reads[0], references or next(iter(named), None)


def _files(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}: give a readable folder") from None
    return [path for path in paths if path.is_file() and not _NOT_DATA.match(path.name)]


def _is_centers(path: Path) -> bool:
    return path.name.lower().startswith("centers.")
