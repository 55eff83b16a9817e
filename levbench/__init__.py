"""Benchmarks for embeddings that stand in for Levenshtein distance on DNA-storage reads."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a plugin or `levbench --help` pays for nothing it does not need.
_HOMES = {
    "Clusters": "data.dataset",
    "Dataset": "data.dataset",
    "Method": "contracts.method",
    "Sequences": "sequences",
    "Training": "contracts.method",
    "UserError": "errors",
    "load_dataset": "data.load",
    "load_model": "model",
    "run": "runs.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'levbench' has no attribute {name!r}")
    return getattr(import_module(f"levbench.{_HOMES[name]}"), name)
