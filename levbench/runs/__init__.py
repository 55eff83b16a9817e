"""Suite to cells to records: plan, execute, store."""

from importlib.resources import files
from pathlib import Path


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("levbench_suites"))).glob("*.toml"))}
