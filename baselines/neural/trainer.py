"""The one training loop that every learned method uses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil

import numpy as np
import torch
from torch import Tensor, nn

from levbench import Clusters, Training, UserError

from .batches import Batch, grouped, neighbours, paired, with_graded
from .optimiser import Optimiser
from .products import allow_bfloat16

Objective = Callable[[Tensor, Batch, float], Tensor]  # as `Learned.objective`
BatchSource = Callable[[Clusters, np.random.Generator, int, str, float], Iterator[Batch]]

_WARM_UP_SHARE = 0.03  # of the training, while the optimiser's averages are still noisy
_FIRST_DROP, _SECOND_DROP = 0.6, 0.85  # shares of the training at which `step_down` cuts the rate
_FEWEST_BATCHES = 2  # one to train on, and one for batch-norm statistics
_SMALLEST_BATCH = 4  # reads, for one homologous and one unrelated pair
# Batch-norm statistics get this many batches, or this share of a budget that is too small for it.
_MOST_STATISTICS_BATCHES = 16
_STATISTICS_SHARE = 1 / 8
_READS_PER_COPY = 2  # so that `grouped` gets one edited copy for each cluster
_CURVE_ROWS = 50
_BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d


def warm_then_fall(share: float) -> float:
    """A factor for the learning rates: a short, straight rise from 0, then a straight fall to 0."""
    return min(share / _WARM_UP_SHARE, 1 - share)


def step_down(share: float) -> float:
    """A factor for the learning rates: 1 at first, then divided by ten twice."""
    if share < _FIRST_DROP:
        return 1
    return 0.1 if share < _SECOND_DROP else 0.01


@dataclass(frozen=True)
class Recipe:
    """How a network is trained. The defaults were chosen on validation pairs, for CNN-5.

    Attributes:
        batches: The kind of batch: `grouped`, `paired` or `families`.
        size: The most reads in a batch. Graded pairs add half as many edited copies.
        calls: The number of parts in which the network sees a batch. With `paired` batches
            and 2 calls, each side of the pairs has its own batch-norm statistics.
        adam_rate: The learning rate of parameters with fewer than two dimensions, such as biases.
        muon_rate: The learning rate of the others. At 0, Adam trains them too, at its own rate.
        pace: The schedule. It maps the share of the training done to a factor for both rates.
        bias_gain: Before training, each parameter with "bias" in its name is multiplied by this.
            Torch's own biases drown the reads' signal before it reaches the last layers.
        weight_gain: Likewise, for each other parameter with two or more dimensions.
        near: The total weight of a batch's homologous pairs. Its unrelated pairs share the rest.
        graded: The total weight of the graded pairs, if there are any. The other two kinds then
            share the rest as `near` says.
        unclustered_batches: The kind of batch that replaces `batches` on data with no clusters.
    """

    batches: BatchSource = grouped
    size: int = 256
    calls: int = 1
    adam_rate: float = 5e-4
    muon_rate: float = 6e-3
    pace: Callable[[float], float] = warm_then_fall
    bias_gain: float = 0
    weight_gain: float = 2
    near: float = 2 / 3
    graded: float = 0.5
    unclustered_batches: BatchSource = neighbours

    def __post_init__(self) -> None:
        if self.size < _SMALLEST_BATCH:
            raise UserError(f"a recipe's size must be {_SMALLEST_BATCH} or more, not {self.size}")
        for name, weight in ("near", self.near), ("graded", self.graded):
            if not 0 <= weight <= 1:
                raise UserError(f"a recipe's {name} must be from 0 to 1, not {weight}")


RECIPES = {
    "levbench": Recipe(),
    "published": Recipe(  # that of Guo, Liang and Hou (2022)
        batches=paired,
        size=512,
        calls=2,
        adam_rate=1e-3,
        muon_rate=0,
        pace=step_down,
        bias_gain=1,
        weight_gain=1,
        near=0.5,
    ),
}


def train(
    network: nn.Module,
    objective: Objective,
    training: Training,
    recipe: Recipe,
    graded: bool = False,
) -> Tensor:
    """Rescale the network's initial weights, train it in place, and leave it in evaluation mode.

    It is shown at most `training.budget` reads, or two batches if that is more. Nothing here reads
    a value back from the device, so a GPU's queue never drains.

    Args:
        network: What to train.
        objective: The loss on one batch.
        training: The data, budget, seed and device.
        recipe: The batches and the optimiser's settings.
        graded: Whether to add graded pairs. Their edited copies count against the budget.

    Returns:
        The training curve, on the device: up to 50 rows of (sequences seen, mean loss).
    """
    batches, batch_size = _batches(training, recipe, graded)
    norms = [module for module in network.modules() if isinstance(module, _BATCH_NORMS)]
    affordable_batches = max(training.budget // batch_size, _FEWEST_BATCHES)
    statistics_batches = (
        min(_MOST_STATISTICS_BATCHES, ceil(affordable_batches * _STATISTICS_SHARE)) if norms else 0
    )
    steps = affordable_batches - statistics_batches

    def embed(batch: Batch) -> Tensor:
        parts = np.array_split(batch.reads.padded(training.width), recipe.calls)
        return torch.cat([_call_network(network, codes) for codes in parts])

    _rescale_initial_weights(network, recipe)
    network.to(training.device).train()
    optimiser = Optimiser(network.parameters(), recipe.adam_rate, recipe.muon_rate)
    losses, sizes = torch.zeros(steps, device=training.device), np.zeros(steps, int)
    for step, batch in enumerate(islice(batches, steps)):
        share = (step + 0.5) / steps  # the middle of the step, so that no rate is exactly 0
        # Biases that drown the reads' signal would leave too few of bfloat16's digits for it.
        with allow_bfloat16(recipe.bias_gain == 0):
            vectors = embed(batch)
        loss = objective(vectors, batch, share)
        _check_loss(loss)
        loss.backward()
        optimiser.step(recipe.pace(share))
        losses[step], sizes[step] = loss.detach().squeeze(), len(batch.reads)
        training.progress(share)

    # Running statistics lag far behind a short run, so take them afresh, with dropout off.
    network.eval()
    with torch.no_grad():
        for seen, batch in enumerate(islice(batches, statistics_batches), start=1):
            for norm in norms:
                norm.train()
                norm.momentum = 1 / seen  # which makes them a plain mean over these batches
            embed(batch)
    network.eval()
    return _curve(losses, sizes)


def _batches(training: Training, recipe: Recipe, graded: bool) -> tuple[Iterator[Batch], int]:
    """The stream of batches that suits the data, and the most sequences in one of them."""
    rng = np.random.default_rng(training.seed)
    source = recipe.batches if training.pairing == "clusters" else recipe.unclustered_batches
    batches = source(training.train, rng, recipe.size, training.device, recipe.near)
    if not graded:
        return batches, recipe.size
    copies = recipe.size // _READS_PER_COPY
    scored = training.validation_graded.copies.lengths  # they show the data set's length limits
    lengths = int(scored.min()), min(int(scored.max()), training.width)
    return with_graded(batches, rng, copies, lengths, recipe.graded), recipe.size + copies


def _curve(losses: Tensor, sizes: np.ndarray) -> Tensor:
    """For equal stretches of the steps, the sequences seen by the end of each and its mean loss."""
    rows = min(_CURVE_ROWS, len(losses))
    seen = np.cumsum([part.sum() for part in np.array_split(sizes, rows)])
    means = torch.stack([part.mean() for part in losses.tensor_split(rows)])
    return torch.stack([means.new_tensor(seen), means], dim=1)


def _rescale_initial_weights(network: nn.Module, recipe: Recipe) -> None:
    for name, parameter in network.named_parameters():
        if "bias" in name:
            parameter.data *= recipe.bias_gain
        elif parameter.ndim > 1:
            parameter.data *= recipe.weight_gain


def _call_network(network: nn.Module, codes: np.ndarray) -> Tensor:
    """The network's vectors, with a plain message for the usual mistakes in a new `forward`."""
    try:
        vectors = network(codes)
    except (TypeError, AttributeError) as error:
        if not _mistook_array_for_tensor(error):
            raise
        raise UserError(
            "the network's forward is given a NumPy array of codes, not a tensor: convert it with "
            "levbench_baselines.neural.one_hot(codes, like=next(self.parameters())). "
            f"It raised {type(error).__name__}: {error}"
        ) from error
    if not isinstance(vectors, Tensor) or vectors.ndim != 2 or len(vectors) != len(codes):
        raise UserError(
            "the network's forward must return a tensor of shape (reads, dimensions), "
            f"but for {len(codes)} reads it returned {_describe(vectors)}"
        )
    return vectors


def _mistook_array_for_tensor(error: Exception) -> bool:
    if isinstance(error, AttributeError):  # as from codes.long()
        return isinstance(error.obj, np.ndarray)
    # Torch names the type that it was given. Calling codes.size(0) calls NumPy's plain integer.
    return "numpy.ndarray" in str(error) or "'int' object is not callable" in str(error)


def _check_loss(loss: object) -> None:
    if not isinstance(loss, Tensor) or loss.numel() != 1:
        raise UserError(
            "objective must return a tensor that holds one number, such as "
            f"`errors @ batch.weight`, but it returned {_describe(loss)}"
        )
    if not loss.requires_grad:
        raise UserError(
            "the objective has no gradient: compute it from `vectors` with torch operations, "
            "and give the network parameters to train"
        )


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a tensor of shape {tuple(value.shape)}"
    return f"a value of type {type(value).__name__}"
