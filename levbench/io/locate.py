"""Which files a path stands for: a file, a folder as sequencers and people fill it, or a pipe."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from glob import glob
from pathlib import Path
from typing import NamedTuple

from levbench.errors import UserError
from levbench.io.inputs import STANDARD_STREAM, Input

Sources = str | Path | Sequence[str | Path]

SEQUENCE_FILE = re.compile(r"\.(f(?:ast)?q|f(?:ast|n)?a|bam|sam)(\.(gz|bz2|xz|zst))?$", re.I)
_FROM_A_SEQUENCER = re.compile(r"\.(f(ast)?q|bam|sam)(\.\w+)?$", re.I)
_NOT_DATA = re.compile(
    r"\.|~\$|readme|licen[cs]e|copying|.*\.(md|pdf|html|json|log|py|bai|fai)$", re.I
)
_REFERENCES = re.compile(r"(.*[\W_])?(refs?|references?|centers|centres|oligos)(?![a-z])", re.I)
_DESIGN = re.compile(r"(.*[\W_])?design", re.I)
_MATE = re.compile(r"(?<![A-Za-z0-9])R[12](?=[._])")  # in the name of one file of paired reads
_ARCHIVED_MATE = re.compile(r"^([DES]RR\d+)_[12]")  # likewise, from a sequence archive
_PASSED = ("fastq_pass", "bam_pass", "pass")  # MinKNOW's folders, in order of preference
_OWN_OUTPUT = re.compile(
    rb"read\tcluster|>0 size=\d+\n"
    rb"|read\treference\tstrand\tdistance\n|reference\treads(\tsame_as)?\n"
)
_FILES_NAMED = 6  # in a message


class Located(NamedTuple):
    """The files of reads, and the file of references if there is one."""

    reads: list[Path]
    references: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [*self.reads, *filter(None, [self.references])]


def paths_in(sources: Sources) -> list[Path]:
    """Each path with `~` expanded. A pattern such as `run/*.fastq` stands for what it matches."""
    paths = []
    for source in [sources] if isinstance(sources, str | Path) else sources:
        text = os.path.expanduser(source)  # noqa: PTH111 (pathlib raises on an unknown ~user)
        is_pattern = re.search(r"[*?]", text) and not os.path.lexists(text)
        matches = _in_order(map(Path, glob(text))) if is_pattern else []  # noqa: PTH207
        paths += matches or [Path(text)]
    return paths


def exists(path: Path) -> bool:
    """Whether there is something to read. Unlike pathlib, it takes a name of any length."""
    return path == STANDARD_STREAM or os.path.exists(path)  # noqa: PTH110


def locate(sources: Sources, references: str | Path | None = None) -> Located:
    """Look into folders. References that are given win over any that are found."""
    paths, design = paths_in(sources), paths_in(references)[0] if references else None
    for path in [*paths, *filter(None, [design])]:
        if not exists(path):
            raise UserError(f"{path}: no such file or folder: check the path")
    if design and design.is_dir():
        raise UserError(f"{design} is a folder: give --references the file of designed oligos")
    if not paths:
        raise UserError("no file of reads is given")

    found = [_in_folder(each, design) if each.is_dir() else _alone(each) for each in paths]
    reads = [path for each in found for path in each.reads]
    designs = {each.references.resolve(): each.references for each in found if each.references}
    if not design and len(designs) > 1:
        raise UserError(f"{_listed(designs.values())} are all references: choose with --references")
    design = design or next(iter(designs.values()), None)
    for path, count in Counter(each.resolve() for each in reads).items():
        if count > 1:
            raise UserError(f"{path.name} is given twice, so its reads would count twice")
    if design == STANDARD_STREAM and design in reads:
        raise UserError("the reads and the references cannot both be the standard input")
    return Located(reads, design)


def _alone(file: Path) -> Located:
    """The CNR layout's `Clusters.txt` has its references beside it."""
    if not file.name.lower().startswith("clusters."):
        return Located([file])
    centers = [path for path in _files(file.parent) if path.name.lower().startswith("centers.")]
    return Located([file], next(iter(centers), None))


def _in_folder(folder: Path, given_design: Path | None) -> Located:
    files = _files(folder)
    if given_design and given_design != STANDARD_STREAM:
        files = [path for path in files if not path.samefile(given_design)]
    designs = _designs_among(files)
    others = [path for path in files if path not in designs]
    reads = _reads_among(others, _below(folder))
    if not reads or (len(designs) > 1 and not given_design):
        raise UserError(
            f"{folder}: cannot tell which files hold the reads and the references (found "
            f"{_listed(files or _below(folder)) or 'none'}): give the files themselves, with any "
            "paired reads merged"
        )
    return Located(reads, None if given_design else next(iter(designs), None))


def _reads_among(files: list[Path], in_subfolders: list[Path]) -> list[Path]:
    """The files that hold a folder's reads, or none if that is in doubt."""
    files = [path for path in files if not is_own_output(path)] or files * (not in_subfolders)
    if clustered := [path for path in files if path.name.lower().startswith("clusters.")]:
        return clustered if len(clustered) == 1 else []
    sequence_files = [path for path in files if SEQUENCE_FILE.search(path.name)]
    from_sequencer = [path for path in sequence_files if _FROM_A_SEQUENCER.search(path.name)]
    if in_subfolders:
        return in_subfolders if not from_sequencer and _is_one_run(in_subfolders) else []
    if from_sequencer:  # a FASTA file beside them may be more reads, or the design
        return (
            from_sequencer
            if from_sequencer == sequence_files and _is_one_run(from_sequencer)
            else []
        )
    return files if len(files) == 1 else []


def is_own_output(path: Path) -> bool:
    """Whether `levbench cluster` or `levbench assign` wrote this file."""
    return bool(_OWN_OUTPUT.match(_head(path)))


def _designs_among(files: list[Path]) -> list[Path]:
    """Other files are often named after the design too, so `references` counts before `design`."""
    for pattern in _REFERENCES, _DESIGN:
        named = [path for path in files if pattern.match(path.name) and "cluster" not in path.name]
        if designs := [path for path in named if not _FROM_A_SEQUENCER.search(path.name)]:
            return designs
    # References may be FASTQ, but so may reads that are named after them.
    return [path for path in files if _REFERENCES.fullmatch(path.name.partition(".")[0])]


def _below(folder: Path) -> list[Path]:
    """The reads that passed in a MinKNOW run, or those in its folders for each barcode."""
    passed = [folder / name for name in _PASSED if (folder / name).is_dir()][:1]
    subfolders = passed or [*folder.glob("barcode*/"), *folder.glob("unclassified/")]
    found = (path for each in subfolders for path in each.rglob("[!.]*") if path.is_file())
    return _in_order(
        p for p in found if _FROM_A_SEQUENCER.search(p.name) and SEQUENCE_FILE.search(p.name)
    )


def _is_one_run(files: list[Path]) -> bool:
    """Not if they may hold the same reads twice, or the two ends of paired reads."""
    kinds = {
        _FROM_A_SEQUENCER.findall(path.name)[0][0].lower().replace("ast", "") for path in files
    }
    stems = (SEQUENCE_FILE.sub(".", path.name) for path in files)
    unpaired = [_ARCHIVED_MATE.sub(r"\1", _MATE.sub("R", stem)) for stem in stems]
    places = {(path.parent, stem) for path, stem in zip(files, unpaired, strict=True)}
    first_records = [head.split(b"\n+")[0] for head in map(_head, files) if b"\n+" in head]
    is_any_a_copy = kinds == {"fq"} and len(set(first_records)) < len(first_records)
    return len(kinds) == 1 and len(places) == len(files) and not is_any_a_copy


def _head(path: Path) -> bytes:
    try:
        return Input(path, str(path)).head()
    except UserError:  # which is said when it is read
        return b""


def _files(folder: Path) -> list[Path]:
    try:
        paths = _in_order(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}: give a readable folder") from None
    return [path for path in paths if path.is_file() and not _NOT_DATA.match(path.name)]


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """As a sequencer wrote them, so that `run_2` comes before `run_10`."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(12), str(path)))


def _listed(paths: Iterable[Path]) -> str:
    names = [path.name for path in paths]
    return ", ".join(names[:_FILES_NAMED]) + ", ..." * (len(names) > _FILES_NAMED)
