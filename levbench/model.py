"""A fitted method with its calibration: what tasks measure, the cache keeps and users save."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from levbench import calibration
from levbench.contracts.method import Method
from levbench.contracts.plugin import create
from levbench.data.dataset import Clusters, Pairs
from levbench.errors import Damaged, UserError, one_line
from levbench.io.container import Container
from levbench.registry import Registry
from levbench.sequences import Sequences

FORMAT = 1
_CHUNK = 16_384  # reads or pairs handed to a method at once, which bounds its memory


@dataclass
class Model:
    method: Method
    cuts: np.ndarray  # see `calibration`
    about: dict[str, Any]  # how it was fitted, and the method's notes on that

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
        """A safetensors file: the method's state, its answers to a probe, the cuts and a header."""
        arrays = {f"state.{k}": np.array(v, order="C") for k, v in self.method.state().items()}
        header = {
            "format": FORMAT,
            "method": self.method.name,
            "params": self.method.parameter_values(),
            "about": self.about,
        }
        probes = np.random.default_rng(0).integers(4, size=self.about["length"], dtype=np.uint8)
        answers = {
            f"probe.{key}": np.array(value, order="C")
            for key, value in self._answers(probes).items()
        }
        return _pack(header, arrays | answers | {"cuts": self.cuts, "probe": probes})

    def _answers(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """What the method makes of one read and a few relatives, as a fingerprint of the fit."""
        read = Sequences(codes, np.array([0, len(codes)]))[0]
        vectors = self.embed([read, read[1:], read[:-3] + "AN", read[::-1]])
        distance = compare(self.method, vectors[[0, 0, 0]], vectors[1:])
        edits = native_estimate(self.method, distance)
        return {"vectors": vectors, "distance": distance} | (
            {} if edits is None else {"edits": edits}
        )


def load_model(
    path: str | Path, *, plugins: Iterable[str | Path] = (), device: str = "cpu"
) -> Model:
    """Open a file from `levbench fit`. It holds arrays and text only, never code."""
    if not Path(path).is_file():
        raise UserError(f"no model at {path}: make one with `levbench fit`")
    content = Path(path).read_bytes()
    header, _ = _unpack(content, str(path))
    registry = Registry(plugins)
    try:
        entry = registry.find(header["method"])
    except UserError as error:
        raise UserError(f"{path} needs its method's file: {error}") from None
    return restore(create(entry.load(), header["params"]), content, device)


def restore(blank: Method, content: bytes, device: str) -> Model:
    """Fill an unfitted method from a file, and see that it answers as it did when it was saved."""
    header, arrays = _unpack(content, "the model")
    model = Model(blank, arrays["cuts"], header["about"])
    vars(blank)["device"] = device
    try:
        blank.load_state({k[6:]: value for k, value in arrays.items() if k.startswith("state.")})
        answers = model._answers(arrays["probe"])
        if not all(alike(arrays[f"probe.{key}"], value) for key, value in answers.items()):
            raise UserError("its answers differ")
    except Exception as error:
        raise UserError(
            f"{blank.name} does not load as it was saved ({one_line(error)}): if its code has "
            "changed, fit it again; if not, define state and load_state so that they hold the "
            "whole fit"
        ) from None
    return model


def alike(a: np.ndarray, b: np.ndarray) -> bool:
    """Equal but for float32 rounding, which varies with the batch size and the hardware."""
    tolerance = 3e-3 * np.abs(a).max() if a.dtype.kind == "f" else 0
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance)


def relabel(content: bytes, method: str, dataset: str) -> bytes:
    """A cached model under the names that this user knows it by."""
    header, arrays = _unpack(content, "the model")
    return _pack(
        header | {"method": method, "about": header["about"] | {"dataset": dataset}}, arrays
    )


def _pack(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    return Container(header, arrays).dumps()


def _unpack(content: bytes, name: str) -> Container:
    try:
        container = Container.read(content)
    except Damaged:
        raise UserError(
            f"{name} is damaged or not a levbench model: make one with `levbench fit`"
        ) from None
    if container.header["format"] > FORMAT:
        raise UserError(f"{name} comes from a newer levbench: upgrade to open it")
    return container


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
        given = "None" if result is None else f"{array.dtype} {array.shape}"
        raise UserError(f"{what} gave {given}: it must give numbers {wanted}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{what} gave NaN or infinity: it must give finite numbers")
    return array
