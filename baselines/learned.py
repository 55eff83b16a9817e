"""What a method needs in order to be a torch network with an objective."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from levbench import Method, Sequences, Training

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .neural.batches import Batch
    from .neural.trainer import Recipe


class Learned(Method):
    """Subclasses give `build` and `objective`. The network maps padded codes to vectors."""

    _reads_at_once = 256
    _tuned: ClassVar[dict[str, Any]] = {}  # where validation prefers other values to the recipe's

    def build(self) -> nn.Module:
        """A new network for reads of `self.width`, unrelated ones being `self.far` edits apart."""
        raise NotImplementedError

    def objective(self, vectors: Tensor, batch: Batch, share: float) -> Tensor:
        raise NotImplementedError

    def training_recipe(self) -> Recipe:
        from .neural.trainer import Recipe

        return Recipe(**self._tuned)

    def fit(self, training: Training) -> None:
        import torch

        from .neural.trainer import train

        pairs = training.validation_pairs
        self.width, self.far = training.width, float(pairs.distance[~pairs.homologous].mean())
        torch.manual_seed(training.seed)
        self.network: Any = self.build()
        train(self.network, self.objective, training, self.training_recipe())

    def embed(self, sequences: Sequences) -> np.ndarray:
        import torch

        codes, size = sequences.padded(self.width), self._reads_at_once
        with torch.inference_mode():
            parts = [self.network(codes[i : i + size]) for i in range(0, len(codes), size)]
            return torch.cat(parts).cpu().numpy()

    def state(self) -> dict[str, np.ndarray]:
        weights = self.network.state_dict().items()
        return super().state() | {f"network.{key}": w.cpu().numpy() for key, w in weights}

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        import torch

        super().load_state({key: value for key, value in state.items() if "." not in key})
        weights = {key.partition(".")[2]: torch.tensor(w) for key, w in state.items() if "." in key}
        self.network = self.build()
        self.network.load_state_dict(weights)
        self.network.to(self.device).eval()
