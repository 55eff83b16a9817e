"""The one container for models and data sets: arrays, a JSON header and a checksum.

It is a safetensors file, so opening one never runs code.
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, load_file, save

from levbench.errors import Damaged


class Container(NamedTuple):
    """A header of plain values, and named arrays."""

    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def dumps(self) -> bytes:
        """The content of its file."""
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        arrays["header"] = np.frombuffer(json.dumps(self.header).encode(), np.uint8)
        return save(arrays | {"checksum": _checksum(arrays)})

    @classmethod
    def read(cls, source: Path | bytes) -> Container:
        """Open a file, or the content of one. Raises `Damaged` unless it is as it was written."""
        try:
            arrays = load(source) if isinstance(source, bytes) else load_file(source)
        except SafetensorError, KeyError, TypeError:  # the last two are for types NumPy lacks
            raise Damaged("the file is not one that levbench wrote") from None
        if not np.array_equal(arrays.pop("checksum", []), _checksum(arrays)):
            raise Damaged("the file does not match its checksum")
        return cls(json.loads(arrays.pop("header").tobytes()), arrays)


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    digest = sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
