"""A fitted method with its calibration: what tasks measure, the cache keeps and users save."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from levbench import calibration
from levbench.data.dataset import Clusters, Pairs
from levbench.errors import UserError
from levbench.method import Method
from levbench.registry import Registry
from levbench.sequences import Sequences

FORMAT = 1
_CHUNK = 16_384  # reads or pairs handed to a method at once, which bounds its memory


@dataclass
class Model:
    method: Method
    cuts: np.ndarray  # see `calibration`
    about: dict[str, Any]  # how it was fitted

    def embed(self, sequences: Iterable[str]) -> np.ndarray:
        """One vector for each sequence."""
        return embed(self.method, Sequences.of(sequences))

    def estimate(self, a: Iterable[str], b: Iterable[str], calibrated: bool = False) -> np.ndarray:
        """Edits between each `a[i]` and `b[i]`: the method's own estimate, if it has one."""
        a, b = Sequences.of(a), Sequences.of(b)
        if len(a) != len(b):
            raise UserError(f"got {len(a)} and {len(b)} sequences: pass two lists of one length")
        distance = compare(self.method, self.embed(a), self.embed(b))
        edits = None if calibrated else native_estimate(self.method, distance)
        if edits is None:
            edits = calibration.apply(self.cuts, distance)
        # No pair that it was fitted or calibrated on was at distance 0.
        return np.where([x == y for x, y in zip(a, b, strict=True)], np.float32(0), edits)

    def dumps(self) -> bytes:
        arrays = {f"state.{k}": np.array(v, order="C") for k, v in self.method.state().items()}
        arrays["cuts"] = self.cuts
        header = {
            "format": FORMAT,
            "method": self.method.name,
            "params": self.method.parameter_values(),
            "about": self.about,
            "checksum": _checksum(arrays),
        }
        return save(arrays, {"levbench": json.dumps(header, default=str)})


def load_model(
    path: str | Path, *, plugins: Iterable[str | Path] = (), device: str = "cpu"
) -> Model:
    """Open a file from `levbench fit`. It holds arrays and text only, never code."""
    header, arrays = _read(Path(path))
    try:
        entry = Registry(plugins).find(header["method"])
    except UserError as error:
        raise UserError(f"{path} needs its method's plugin, by --plugin FILE: {error}") from None
    return _revive(entry.load()(**header["params"]), header, arrays, device)


def restore(blank: Method, path: Path, device: str) -> Model:
    """Fill an unfitted method from a file that is known to be its own."""
    return _revive(blank, *_read(path), device)


def _revive(method: Method, header: dict, arrays: dict[str, np.ndarray], device: str) -> Model:
    cuts = arrays.pop("cuts")
    vars(method)["device"] = device
    method.load_state({key.removeprefix("state."): value for key, value in arrays.items()})
    return Model(method, cuts, header["about"])


def _read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if not path.is_file():
        raise UserError(f"no model at {path}: make one with `levbench fit`")
    damaged = UserError(f"{path} is damaged or not a levbench model: make one with `levbench fit`")
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["levbench"])
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise damaged from None
    if header.get("format", 0) > FORMAT:
        raise UserError(f"{path} comes from a newer levbench: upgrade to open it")
    if header.get("checksum") != _checksum(arrays):
        raise damaged
    return header, arrays


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    digest = sha256()
    for key in sorted(arrays):
        digest.update(key.encode() + arrays[key].tobytes())
    return digest.hexdigest()


# The harness calls a method through these, so that a broken promise is caught where it happens.


def embed(method: Method, sequences: Sequences) -> np.ndarray:
    if not sequences:
        return embed(method, Sequences.of(["A"]))[:0]
    parts = []
    for start in range(0, len(sequences), _CHUNK):
        chunk = sequences[start : start + _CHUNK]
        parts.append(_checked("embed", method.embed(chunk), len(chunk), ndim=2))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def compare(method: Method, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return _checked("distance", method.distance(u, v), len(u), ndim=1)


def native_estimate(method: Method, distance: np.ndarray) -> np.ndarray | None:
    edits = method.estimate(distance)
    return None if edits is None else _checked("estimate", edits, len(distance), ndim=1)


def embed_pairs(method: Method, clusters: Clusters, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Vectors for both sides of each pair, embedding no member twice."""
    members, place = np.unique([pairs.left, pairs.right], return_inverse=True)
    vectors = embed(method, clusters.sequences[members])
    left, right = place.reshape(2, -1)
    return vectors[left], vectors[right]


def _checked(what: str, result: Any, rows: int, ndim: int) -> np.ndarray:
    array = np.asarray(result)
    if array.ndim != ndim or len(array) != rows or array.dtype.kind not in "biuf":
        wanted = f"({rows}, n)" if ndim == 2 else f"({rows},)"
        raise UserError(f"{what} gave {array.dtype} {array.shape}: it must give numbers {wanted}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{what} gave NaN or infinity: it must give finite numbers")
    return array
