"""Suite to cells to records: plan, execute, store."""

from importlib.resources import files
from pathlib import Path


def built_in_suites() -> dict[str, Path]:
    """The file of each suite that ships with levbench, by name."""
    return {path.stem: path for path in sorted(suites_folder().glob("[!_]*.toml"))}


def suites_folder() -> Path:
    """Where the built-in suites are installed."""
    return Path(str(files("levbench_suites")))
