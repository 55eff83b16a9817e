"""The base of every method that is a torch network with an objective."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from levbench import Method, Sequences, Training, UserError
from levbench.scoring import compare_pairs

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch
    from .neural.trainer import Recipe

_NETWORK_PREFIX = "network."  # marks the network's weights among the keys of a saved state

TrainingPairs = Literal["clusters", "graded", "auto"]
Fit = Callable[[Any, Training], None]


def _unless_auto(fit: Fit) -> Fit:
    """A `fit` that, with `training_pairs=auto`, gives way to the choice between two whole fits."""

    @wraps(fit)
    def fit_or_choose(self: Learned, training: Training) -> None:
        if self.training_pairs == "auto":
            self._choose_training_pairs(training)
        else:
            fit(self, training)

    return fit_or_choose


class Learned(Method):
    """A method whose vectors come from a torch network, trained by the shared trainer.

    A subclass gives `name`, `metric`, `build` and `objective`, and may give `training_recipe`.
    It inherits training, embedding, saving and loading. docs/networks.md has a worked example.

    Parameters:
        training_pairs: `clusters` trains on homologous and unrelated pairs, or on nearest and
            random ones if the data has no clusters. `graded` adds copies with random edits, at all
            distances. `auto` fits both, and keeps the one with the lower validation `rel_all`.

    Attributes:
        width: The length to which reads are padded, a multiple of 32.
        far: The mean edit distance between unrelated reads, measured on validation pairs.
        network: What `build` returned.

    `fit` sets these, and `width` and `far` are there by the time `build` is called.
    """

    training_pairs: TrainingPairs = "clusters"

    _reads_at_once = 256  # in one call of the network, which bounds the memory that `embed` needs
    _tuned: ClassVar[dict[str, Any]] = {}  # fields of `Recipe` to change, with their values
    _curve: Tensor | np.ndarray | None = None  # it stays on the device until it is asked for
    _chose_graded: bool | None = None  # what `auto` chose, as a number so that it is saved

    def __init_subclass__(cls, **options: Any) -> None:
        """Keep `auto` from a subclass's own `fit`, whose steps must run once on each network."""
        super().__init_subclass__(**options)
        if "fit" in vars(cls):
            cls.fit = _unless_auto(cls.fit)  # type: ignore[method-assign, assignment]

    def build(self) -> nn.Module:
        """A new, untrained network. This is called before training, and again before loading.

        The network's `forward` is given a NumPy uint8 array of reads by `self.width`, not a
        tensor. Codes 0 to 4 are A, C, G, T and N, and 5 is padding. It returns a tensor with one
        row for each read. `levbench_baselines.neural.one_hot` turns the codes into a tensor.
        """
        raise NotImplementedError(f"{self.name} must define build(self)")

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        """The loss to minimise on one batch, as a tensor that holds one number.

        Args:
            vectors: The network's output, with a row for each of `batch.reads`.
            batch: Pairs of those rows, with their edit distances and their weights.
            share: How much of the training is done, from 0 to 1, for a loss that has a schedule.
        """
        raise NotImplementedError(f"{self.name} must define objective(self, vectors, batch, share)")

    def training_recipe(self) -> Recipe:
        """The kind of batch, the learning rates and the other settings of the trainer."""
        from .neural.trainer import Recipe

        return Recipe(**self._tuned)

    def pair_distances(self, vectors: Tensor, batch: Batch) -> Tensor:
        """The distance under `self.metric` for each pair of the batch, with gradients.

        An objective that starts from this trains the very distance that will be scored.
        """
        from .neural.losses import distances

        return distances(self.metric, vectors, batch)

    @_unless_auto
    def fit(self, training: Training) -> None:
        """Build a network from the seed, and train it within the budget."""
        import torch

        from .neural.trainer import train

        pairs = training.validation_pairs
        self.width = training.width
        self.far = float(pairs.distance[~pairs.homologous].mean())
        torch.manual_seed(training.seed)
        self.network: Any = self.build()
        if not isinstance(self.network, torch.nn.Module):
            returned = type(self.network).__name__
            raise UserError(f"build must return a torch.nn.Module, but it returned {returned}")
        graded = self.training_pairs == "graded"
        self._curve = train(self.network, self.objective, training, self.training_recipe(), graded)

    def _choose_training_pairs(self, training: Training) -> None:
        """Fit a copy of this method on each kind of training pairs, and become the better one."""

        def fitted_on(training_pairs: TrainingPairs) -> Method:
            variant = deepcopy(self)
            variant.training_pairs = training_pairs
            variant.__dict__.pop("device", None)  # or the cache would take it for another method
            return training.fit(variant)

        def rel_all(method: Method) -> float:
            pairs, graded = training.validation_pairs, training.validation_graded
            compared = compare_pairs(method, training.validation, pairs, graded)
            return compared.rel_all(compared.calibrated())

        on_clusters, on_graded = fitted_on("clusters"), fitted_on("graded")
        best = min(on_clusters, on_graded, key=rel_all)
        self.__dict__.update(vars(best), training_pairs="auto", _chose_graded=best is on_graded)

    def choices(self) -> dict[str, Any]:
        """The training pairs that validation chose, if they were left to it."""
        if self._chose_graded is None:
            return {}
        return {"training_pairs": "graded" if self._chose_graded else "clusters"}

    def training_curve(self) -> np.ndarray | None:
        """Up to 50 rows of (training sequences seen, mean loss since the row before)."""
        if self._curve is None or isinstance(self._curve, np.ndarray):
            return self._curve
        return self._curve.cpu().numpy()

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The network's output for each read."""
        import torch

        codes, step = sequences.padded(self.width), self._reads_at_once
        with torch.inference_mode():
            parts = [self.network(codes[i : i + step]) for i in range(0, len(codes), step)]
            return torch.cat(parts).cpu().numpy()

    def state(self) -> dict[str, np.ndarray]:
        """The arrays and numbers set on `self`, the network's `state_dict` and the curve."""
        weights = {
            _NETWORK_PREFIX + key: tensor.cpu().numpy()
            for key, tensor in self.network.state_dict().items()
        }
        curve = {} if self._curve is None else {"_curve": np.asarray(Learned.training_curve(self))}
        return super().state() | weights | curve

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        """Restore the attributes, which `build` may need, then build the network and fill it."""
        import torch

        attributes, weights = {}, {}
        for key, array in state.items():
            if key.startswith(_NETWORK_PREFIX):
                weights[key.removeprefix(_NETWORK_PREFIX)] = torch.tensor(array)
            else:
                attributes[key] = array
        super().load_state(attributes)
        self.network = self.build()
        self.network.load_state_dict(weights)
        self.network.to(self.device).eval()
