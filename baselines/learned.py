"""The base of every method that is a torch network with an objective."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from levbench import Method, Sequences, Training, UserError

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch
    from .neural.trainer import Recipe

_NETWORK_PREFIX = "network."  # marks the network's weights among the keys of a saved state


class Learned(Method):
    """A method whose vectors come from a torch network, trained by the shared trainer.

    A subclass gives `name`, `metric`, `build` and `objective`, and may give `training_recipe`.
    It inherits training, embedding, saving and loading. docs/networks.md has a worked example.

    Attributes:
        width: The length to which reads are padded, a multiple of 32.
        far: The mean edit distance between unrelated reads, measured on validation pairs.
        network: What `build` returned.

    `fit` sets these, and `width` and `far` are there by the time `build` is called.
    """

    _reads_at_once = 256  # in one call of the network, which bounds the memory that `embed` needs
    _tuned: ClassVar[dict[str, Any]] = {}  # fields of `Recipe` to change, with their values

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
        train(self.network, self.objective, training, self.training_recipe())

    def embed(self, sequences: Sequences) -> np.ndarray:
        """The network's output for each read."""
        import torch

        codes, step = sequences.padded(self.width), self._reads_at_once
        with torch.inference_mode():
            parts = [self.network(codes[i : i + step]) for i in range(0, len(codes), step)]
            return torch.cat(parts).cpu().numpy()

    def state(self) -> dict[str, np.ndarray]:
        """The arrays and numbers set on `self`, and the network's `state_dict`."""
        weights = {
            _NETWORK_PREFIX + key: tensor.cpu().numpy()
            for key, tensor in self.network.state_dict().items()
        }
        return super().state() | weights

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
