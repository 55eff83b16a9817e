"""The contract of a method, which turns reads into vectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from levbench.all_pairs import all_pairs, row_by_row
from levbench.contracts.plugin import Plugin
from levbench.metrics import paired

if TYPE_CHECKING:
    from levbench.data.dataset import Clusters, GradedPairs, Pairs
    from levbench.protocol import Pairing
    from levbench.sequences import Sequences


@dataclass(frozen=True)
class Training:
    """All that a method may learn from. It holds no test data.

    Attributes:
        train: The clusters to learn from.
        validation: The clusters on which to choose settings.
        validation_pairs: Pairs of `validation.sequences`, with their exact distances.
        width: A multiple of 32 that is at least the length of the longest read.
        seed: The seed of this fit. The global generators of `random`, NumPy and torch have it.
        budget: How many training sequences the method may see.
        device: The torch device to train on, such as "cpu" or "cuda".
        progress: Call this with the share of the fit that is done, from 0 to 1.
        fit: Fits another method under the same conditions, or finds that fit in the cache.
        validation_graded: Graded pairs of `validation.sequences`, which span all distances.
        pairing: "clusters" for reads of oligos. Otherwise a cluster is a family of sequences or a
            single one, as `Dataset.pairing` describes.
    """

    train: Clusters
    validation: Clusters
    validation_pairs: Pairs
    width: int
    seed: int
    budget: int
    device: str
    progress: Callable[[float], None]
    fit: Callable[[Method], Method]
    validation_graded: GradedPairs
    pairing: Pairing


class Method(Plugin):
    """An embedding: it turns each read into a vector, so that near reads get near vectors.

    Subclass this, give it a `name` and a `metric`, and write `embed`:

        class Bases(Method):
            name = "bases"
            metric = "l1"
            run: int = 1

            def embed(self, sequences):
                return np.array([[s.count(b * self.run) for b in "ACGT"] for s in sequences])

    Typed fields with defaults, such as `run`, are the method's parameters. A subclass that
    changes only the name and the defaults is a preset, and shares its fits with its parent.

    Attributes:
        name: What selectors call it.
        metric: How two vectors are compared: "l1", "l2", "sqeuclidean", "cosine", "hamming"
            (unequal numbers) or "bit-hamming" (unequal bits of integers).
        refines_metric: Set this if `distance` is your own but only refines `metric`, so that an
            index may still search by `metric`.
        citation: Where the method was published, in a few words, for the report.
        device: The torch device. The harness sets it before `fit` and `load_state`.
    """

    metric: ClassVar[str] = "l2"
    refines_metric: ClassVar[bool] = False
    citation: ClassVar[str] = ""
    device: ClassVar[str] = "cpu"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A parent's `distance_all` knows nothing of a `distance` that is defined below it.
        lowest = next(c for c in cls.__mro__ if {"distance", "distance_all"} & vars(c).keys())
        if "distance_all" not in vars(lowest) and cls.distance_all is not Method.distance_all:
            cls.distance_all = Method.distance_all  # type: ignore[method-assign]

    def fit(self, training: Training) -> None:
        """Learn from the data, or draw random tables from `training.seed`. This is optional."""

    def embed(self, sequences: Sequences) -> np.ndarray:
        """An array of numbers with one row for each sequence.

        `sequences` acts as a list of strings over A, C, G, T and N. A row must not depend on the
        other sequences of the call.
        """
        raise NotImplementedError(f"{self.name} must define embed(self, sequences)")

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The distance between each row of `u` and the same row of `v`, by default `metric`."""
        return paired(self.metric, u, v)

    def distance_all(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """`distance` between every row of `u` and every row of `v`, as len(u) by len(v).

        This is what `pairs_per_s` times. By default it is the tuned kernel of `metric`, or your
        own `distance` called on blocks of pairs. Override it if you have a faster way to the same
        numbers, perhaps through `levbench.all_pairs.all_pairs`. A subclass that then overrides
        `distance` alone gets the default back.
        """
        if type(self).distance is Method.distance:
            return all_pairs(self.metric, u, v)
        return row_by_row(self.distance, u, v)

    def estimate(self, distance: np.ndarray) -> np.ndarray | None:
        """The method's own reading of its distances as edits, or None if it only ranks pairs."""
        return None

    def state(self) -> dict[str, np.ndarray]:
        """What `fit` found, for saving. By default, the arrays and numbers that it set on self."""
        return {
            key: np.asarray(value)
            for key, value in vars(self).items()
            if isinstance(value, np.ndarray | np.number | int | float)
            and key not in self.parameter_types()
        }

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        """Become the fitted method whose `state()` this was."""
        for key, array in state.items():
            vars(self)[key] = array if array.ndim else array.item()

    def fit_cost(self) -> float:
        """How long `fit` takes with these parameters, relative to other settings of this method.

        A rough guess will do. It only tells a run how much time is left.
        """
        return 1

    def notes(self) -> str:
        """A sentence that a reader of the results should know about this fit, if there is one."""
        return ""

    def choices(self) -> dict[str, Any]:
        """The parameters that `fit` chose on validation pairs, to be shown beside its name."""
        return {}

    def training_curve(self) -> np.ndarray | None:
        """Rows of (training sequences seen, loss), if the method has a loss to show."""
        return None
