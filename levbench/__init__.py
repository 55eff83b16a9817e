"""Benchmarks for embeddings that stand in for Levenshtein distance on DNA-storage reads.

`run` runs a suite of methods on a data set. `load_dataset` prepares reads, and `load_model` opens
a fitted method. To add something of your own, subclass `Method`, `Index`, `Tool` or `Task`.

`cluster`, `consensus` and `assign` lead from raw reads to the oligos that they came from.
"""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a plugin or `levbench --help` pays for nothing it does not need.
_PUBLIC_NAMES = {
    "contracts.index": ("Index", "Space"),
    "contracts.method": ("Method", "Training"),
    "contracts.section": ("Section",),
    "contracts.task": ("Context", "Measurement", "Task"),
    "contracts.tool": ("Tool", "Tuning"),
    "data.dataset": ("Clusters", "Dataset", "GradedPairs", "Pairs"),
    "data.load": ("load_dataset",),
    "errors": ("Skip", "UserError"),
    "model": ("Model", "load_model"),
    "reads.api": ("Clustering", "assign", "cluster"),
    "reads.consensus": ("consensus",),
    "report.blocks": ("Figure", "Note", "Table"),
    "report.results": ("Results", "Row"),
    "runs.api": ("run",),
    "sequences": ("Sequences",),
}
_MODULE_OF = {name: module for module, names in _PUBLIC_NAMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("levbench")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'levbench' has no attribute {name!r}")
    return getattr(import_module(f"levbench.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__, "__version__"]
