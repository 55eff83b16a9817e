"""Where a results folder keeps its figures, and how those that levbench wrote are known."""

from hashlib import sha256
from pathlib import Path

from levbench.report.blocks import Figure

FOLDER = "figures"
KINDS = "svg", "pdf"

# With a prefix of its own, a clash with a user's file shows before any figure has been drawn.
_PREFIX = "levbench-"
_SEALS = {".svg": "<!-- levbench {} -->\n", ".pdf": "% levbench {}\n"}  # a comment in each format


def figure_path(figure: Figure, kind: str) -> str:
    """The path of the figure's file in the format `kind`, from the results folder."""
    return f"{FOLDER}/{_PREFIX}{figure.name}.{kind}"


def existing_figures(folder: Path) -> list[Path]:
    """Everything in a results folder that has a name which a figure could be given."""
    return sorted(path for kind in KINDS for path in (folder / FOLDER).glob(f"{_PREFIX}*.{kind}"))


def sealed(file_name: str, image: bytes) -> bytes:
    """The image with a last line that holds a digest of it and of its file's name.

    An edited or renamed copy no longer matches its digest, and so counts as the user's.
    """
    digest = sha256(file_name.encode(errors="replace") + image).hexdigest()
    return image + _SEALS[Path(file_name).suffix].format(digest).encode()


def is_sealed(path: Path) -> bool:
    """Whether the file is just as `sealed` made it."""
    if not path.is_file():
        return False
    content, seal_length = path.read_bytes(), len(sealed(path.name, b""))
    return content == sealed(path.name, content[:-seal_length])
