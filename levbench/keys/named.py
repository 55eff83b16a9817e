"""The files that a plugin's code or parameters name. Compiled readers open them unseen."""

import os
from collections.abc import Iterator
from pathlib import Path

from levbench.keys.code import Code

# Formats that are read by compiled code, and whose names are often put together as it runs.
_UNSEEN_FORMATS = (".safetensors", ".h5", ".hdf5", ".keras", ".onnx")
_LONGEST_NAME = 1024
_DEEPEST_JOIN = 3  # folders, as in `HERE / "weights" / "best" / "model.safetensors"`


def named_files(code: Code) -> Iterator[Path]:
    """The files that its strings name, alone or joined, from here or from its own folder."""
    names = [text for text in code.strings if text.strip("./") and len(text) < _LONGEST_NAME]
    file_names = [name for name in names if "." in name]
    formats_written = tuple(name for name in names if name in _UNSEEN_FORMATS)
    folders = [Path(), code.folder] if code.folder else [Path()]
    for depth in range(_DEEPEST_JOIN + 1):
        for folder in folders:
            yield from filter(os.path.isfile, (folder / name for name in file_names))
            formats = _UNSEEN_FORMATS if depth else formats_written
            yield from (path for suffix in formats for path in folder.glob(f"*{suffix}"))
        inner = {folder / name for folder in folders for name in names}
        folders = sorted(filter(os.path.isdir, inner))
