"""A fitted method with its calibration: what tasks measure, the cache keeps and users save."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from levbench import calibration
from levbench.all_pairs import tiles
from levbench.contracts.index import Index, Space
from levbench.contracts.method import Method
from levbench.contracts.plugin import create
from levbench.data.dataset import Clusters, Pairs
from levbench.errors import Damaged, UserError, one_line
from levbench.io.container import Container
from levbench.io.inputs import Input, rereadable
from levbench.io.locate import exists
from levbench.registry import Registry
from levbench.sequences import Sequences

FORMAT = 1
_READS_AT_ONCE = 16_384  # handed to a method in one call, which bounds its memory
_FEWEST_CANDIDATES, _CANDIDATES_PER_ANSWER = 64, 16  # that a search verifies for each query
_CHECKED_ROWS = 256  # of a matrix from `distance_all`, that are set against `distance`
_ROUNDING = 3e-3  # of the largest value: how far float32 may vary with batch size and hardware


@dataclass
class Model:
    """A fitted method, ready to embed reads and to estimate their distances.

    `levbench.load_model` opens one that `levbench fit` saved. It takes each read on the strand
    that it is written in, as edit distance does.

    Attributes:
        method: The fitted `Method`.
        cuts: The calibration. A distance above `cuts[t]` is read as more than t edits.
        about: How it was fitted: the data set, seed, budget and time, and the method's notes.
    """

    method: Method
    cuts: np.ndarray
    about: dict[str, Any]

    def embed(self, sequences: Iterable[str]) -> np.ndarray:
        """An array with one vector for each sequence.

        Raises:
            UserError: If a sequence is not DNA, or is longer than a model of fixed width takes.
        """
        return embed(self.method, Sequences.of(sequences))

    def estimate(self, a: Iterable[str], b: Iterable[str], calibrated: bool = True) -> np.ndarray:
        """The estimated edits between each `a[i]` and `b[i]`. Equal sequences give 0.

        Args:
            a: Sequences.
            b: As many other sequences.
            calibrated: False gives the method's own estimate instead, if it has one.
        """
        a, b = Sequences.of(a), Sequences.of(b)
        if len(a) != len(b):
            raise UserError(f"got {len(a)} and {len(b)} sequences: pass two lists of one length")
        edits = self._edits(compare(self.method, self.embed(a), self.embed(b)), calibrated)
        # No pair that it was fitted or calibrated on was at distance 0.
        return np.where([x == y for x, y in zip(a, b, strict=True)], np.float32(0), edits)

    def estimate_all(
        self, a: Iterable[str], b: Iterable[str], calibrated: bool = True
    ) -> np.ndarray:
        """The estimated edits between every `a[i]` and every `b[j]`. Equal sequences give 0.

        Each sequence is embedded once. Beyond the vectors and the answer, the memory that it
        takes does not grow with the number of pairs.

        Args:
            a: Sequences.
            b: Any number of other sequences.
            calibrated: False gives the method's own estimate instead, if it has one.

        Returns:
            A float32 array of len(a) by len(b). It holds what `estimate` gives for each pair,
            except where rounding takes a distance across a step of the calibration.
        """
        a, b = Sequences.of(a), Sequences.of(b)
        u, v = self.embed(a), self.embed(b)
        numbers: dict[str, int] = {}  # equal sequences get one number, which is quick to compare
        a_numbers, b_numbers = (
            np.array([numbers.setdefault(sequence, len(numbers)) for sequence in side], np.int32)
            for side in (a, b)
        )
        edits = np.empty((len(a), len(b)), np.float32)
        for rows, columns in tiles(len(a), len(b)):
            distance = compare_all(self.method, u[rows], v[columns])
            tile = edits[rows, columns]
            tile[:] = self._edits(distance.ravel(), calibrated).reshape(tile.shape)
            tile[a_numbers[rows, None] == b_numbers[columns]] = 0
        return edits

    def search(
        self,
        queries: Iterable[str],
        references: Iterable[str],
        k: int = 1,
        *,
        candidates: int | None = None,
        index: Index | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's k nearest references, on the strand given.

        An index of the references' vectors proposes candidates, and exact distance chooses among
        them. So the edits are exact, but a nearer reference may not have been proposed.

        Args:
            queries: Sequences.
            references: The sequences to look among.
            k: How many to find for each query.
            candidates: How many to verify for each query, by default 64 or 16 times k, whichever
                is more. More are slower, and miss less.
            index: A new `Index` to use, in place of the one that suits the vectors.

        Returns:
            The references' numbers and their edits, as two integer arrays of len(queries) by k,
            nearest first. Where fewer than k are found, the rest of both rows is -1.
        """
        from levbench.indexes.auto import Auto
        from levbench.indexes.lookup import Lookup
        from levbench.reads.verify import best_verified

        if candidates is None:
            candidates = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_ANSWER * k)
        if not 1 <= k <= candidates:
            raise UserError(f"k is {k}: it must be at least 1, and no more than `candidates`")
        queries, references = Sequences.of(queries), Sequences.of(references)
        lookup = Lookup(index or Auto(), Space.of(self.method)).add(self.embed(references))
        answers = [np.empty((2, 0, k), np.int64)]
        for start in range(0, len(queries), _READS_AT_ONCE):
            batch = queries[start : start + _READS_AT_ONCE]
            proposed = lookup.nearest(self.embed(batch), min(candidates, len(references)))
            answers.append(np.array(best_verified(batch, references, proposed, k)))
        indices, edits = np.concatenate(answers, axis=1)
        return indices, edits

    def _edits(self, distance: np.ndarray, calibrated: bool) -> np.ndarray:
        edits = None if calibrated else native_estimate(self.method, distance)
        return calibration.apply(self.cuts, distance) if edits is None else edits

    def dumps(self) -> bytes:
        """Its file's content: the method's state, its answers to a probe read, and the cuts."""
        header = {
            "format": FORMAT,
            "method": self.method.name,
            "params": self.method.parameter_values(),
            "about": self.about,
        }
        probe = np.random.default_rng(0).integers(4, size=self.about["length"], dtype=np.uint8)
        state = {f"state.{name}": array for name, array in self.method.state().items()}
        answers = {f"probe.{name}": array for name, array in self._answers(probe).items()}
        return Container(header, state | answers | {"cuts": self.cuts, "probe": probe}).dumps()

    def _answers(self, probe: np.ndarray) -> dict[str, np.ndarray]:
        """What the method makes of one read and a few relatives, as a fingerprint of the fit."""
        read = Sequences(probe, np.array([0, len(probe)]))[0]
        vectors = self.embed([read, read[1:], read[:-3] + "AN", read[::-1]])
        distance = compare(self.method, vectors[[0, 0, 0]], vectors[1:])
        answers = {"vectors": vectors, "distance": distance}
        if (edits := native_estimate(self.method, distance)) is not None:
            answers["edits"] = edits
        return answers


def load_model(
    path: str | Path, *, plugins: Iterable[str | Path] = (), device: str = "cpu"
) -> Model:
    """Open a model that `levbench fit` saved. The file holds arrays and text, and never code.

    Args:
        path: The model's file.
        plugins: The file that defines its method, if that method is not installed.
        device: The torch device on which a network runs, such as "cuda".

    Raises:
        UserError: If the file is damaged, its method is not found, or the method's code no longer
            gives the answers that it gave when the model was saved.
    """
    path = Path(path).expanduser()
    if not exists(path) or path.is_dir():
        raise UserError(f"no model at {path}: make one with `levbench fit`")
    with rereadable(path) as file:
        saved = _read_file(file)
    registry = Registry(plugins)
    try:
        entry = registry.find("method", saved.header["method"])
    except UserError as error:
        raise UserError(f"{path} needs its method's file: {error}") from None
    return restore(create(entry.load(), saved.header["params"]), saved, device)


def _read_file(file: Input) -> Container:
    """As it is, or else compressed. The first bytes of a plain model may be anything at all."""
    with suppress(Damaged):
        return read_model(file.path.read_bytes(), file.name)
    with file.open() as stream:
        return read_model(stream.read(), file.name)


def read_model(content: bytes, name: str = "the model") -> Container:
    """The header and arrays of a model's file."""
    try:
        saved = Container.read(content)
    except Damaged:
        saved = Container({}, {})
    if "method" not in saved.header:
        raise Damaged(f"{name} is damaged or not a levbench model: make one with `levbench fit`")
    if saved.header["format"] > FORMAT:
        raise UserError(f"{name} comes from a newer levbench: upgrade to open it")
    return saved


def restore(unfitted: Method, saved: Container, device: str) -> Model:
    """Fill a new method from a file, and see that it answers as it did when it was saved."""
    header, arrays = saved
    model = Model(unfitted, arrays["cuts"], header["about"])
    vars(unfitted)["device"] = device
    state = {k.removeprefix("state."): v for k, v in arrays.items() if k.startswith("state.")}
    try:
        unfitted.load_state(state)
        answers = model._answers(arrays["probe"])
        if not all(alike(arrays[f"probe.{name}"], array) for name, array in answers.items()):
            raise UserError("its answers differ")
    except Exception as error:
        raise UserError(
            f"{unfitted.name} does not load as it was saved ({one_line(error)}): if its code has "
            "changed, fit it again; if not, define state and load_state so that they hold the "
            "whole fit"
        ) from error
    return model


def alike(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two arrays are equal but for float32 rounding."""
    tolerance = _ROUNDING * np.abs(a).max() if a.dtype.kind == "f" else 0
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance)


# The harness calls a method through these, so that a broken promise is caught where it happens.


def embed(method: Method, sequences: Sequences) -> np.ndarray:
    """`method.embed`, in pieces of bounded size, with its answer checked."""
    if not sequences:
        return embed(method, Sequences.of(["A"]))[:0]
    parts = []
    for start in range(0, len(sequences), _READS_AT_ONCE):
        chunk = sequences[start : start + _READS_AT_ONCE]
        parts.append(_checked("embed", method.embed(chunk), len(chunk), ndim=2))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def compare(method: Method, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """`method.distance`, with its answer checked."""
    return _checked("distance", method.distance(u, v), len(u), ndim=1)


def compare_all(method: Method, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """`method.distance_all`, with its answer checked."""
    matrix = _checked("distance_all", method.distance_all(u, v), len(u), ndim=2)
    if matrix.shape[1] != len(v):
        raise UserError(f"distance_all gave {matrix.shape}: it must give {len(u), len(v)}")
    return matrix


def require_agreement(method: Method, u: np.ndarray, v: np.ndarray, matrix: np.ndarray) -> None:
    """Raise a `UserError` unless `matrix`, from `distance_all(u, v)`, is what `distance` gives.

    A sample of pairs is checked: each row's nearest, since those matter most, and random ones.
    """
    rng = np.random.default_rng(0)
    rows = rng.integers(len(u), size=_CHECKED_ROWS)
    columns = np.append(matrix[rows].argmin(axis=1), rng.integers(len(v), size=len(rows)))
    rows = np.tile(rows, 2)
    expected, given = compare(method, u[rows], v[columns]).astype(float), matrix[rows, columns]
    if not alike(expected, given):
        worst = np.abs(expected - given).argmax()
        raise UserError(
            f"distance_all gave {given[worst]:g} for a pair where distance gives "
            f"{expected[worst]:g}: make them agree, or remove distance_all"
        )


def native_estimate(method: Method, distance: np.ndarray) -> np.ndarray | None:
    """`method.estimate`, with its answer checked."""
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
