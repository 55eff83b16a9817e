"""The one training loop that every learned method uses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from levbench import Clusters, Training

from .batches import Batch, grouped, paired
from .optimiser import Optimiser

Objective = Callable[[Tensor, Batch, float], Tensor]  # takes vectors, their batch, the share done

_SETTLING_BATCHES = 16
_NORMS = nn.BatchNorm1d, nn.BatchNorm2d


def warm_then_fall(share: float) -> float:
    return min(share / 0.03, 1 - share)


def step_down(share: float) -> float:
    return 1 if share < 0.6 else 0.1 if share < 0.85 else 0.01


@dataclass(frozen=True)
class Recipe:
    batches: Callable[[Clusters, np.random.Generator, int, str, float], Iterator[Batch]] = grouped
    size: int = 256  # reads in a batch
    calls: int = 1  # network calls that a batch is split over
    adam_rate: float = 5e-4
    muon_rate: float = 6e-3  # at 0, Adam takes the matrices too
    pace: Callable[[float], float] = warm_then_fall
    # Torch's own start lets the biases drown the reads' signal before it reaches the head.
    bias_gain: float = 0
    weight_gain: float = 2
    near: float = 2 / 3  # the weight of the homologous pairs


RECIPES = {
    "levbench": Recipe(),
    "published": Recipe(paired, 512, 2, 1e-3, 0, step_down, bias_gain=1, weight_gain=1, near=0.5),
}


def train(network: nn.Module, objective: Objective, training: Training, recipe: Recipe) -> None:
    """Show the network at most `training.budget` reads, or two batches if that is more.

    Nothing here reads a value back from the device, so a GPU's queue never drains.
    """
    rng = np.random.default_rng(training.seed)
    batches = recipe.batches(training.train, rng, recipe.size, training.device, recipe.near)
    norms = [module for module in network.modules() if isinstance(module, _NORMS)]
    total = max(training.budget // recipe.size, 2)
    settling = min(_SETTLING_BATCHES, -(-total // 8)) if norms else 0

    def forward(batch: Batch) -> Tensor:
        parts = np.split(batch.reads.padded(training.width), recipe.calls)
        return torch.cat([network(part) for part in parts])

    for name, parameter in network.named_parameters():
        if "bias" in name:
            parameter.data *= recipe.bias_gain
        elif parameter.ndim > 1:
            parameter.data *= recipe.weight_gain
    network.to(training.device).train()
    optimiser = Optimiser(network.parameters(), recipe.adam_rate, recipe.muon_rate)
    for step, batch in enumerate(islice(batches, steps := total - settling)):
        share = (step + 0.5) / steps
        objective(forward(batch), batch, share).backward()
        optimiser.step(recipe.pace(share))
        training.progress(share)

    # Running statistics lag far behind a short run, so take them afresh, with dropout off.
    network.eval()
    with torch.no_grad():
        for seen, batch in enumerate(islice(batches, settling), 1):
            for norm in norms:
                norm.train().momentum = 1 / seen
            forward(batch)
    network.eval()
