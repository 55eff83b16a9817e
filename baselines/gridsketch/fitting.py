"""Fitting the refiner to pairs of training reads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import lsq_linear

from levbench import Clusters, Sequences, Training
from levbench.data.dataset import MIN_CLUSTERS
from levbench.data.graded import draw_graded
from levbench.data.nearest import draw_unclustered_pairs
from levbench.data.pairs import draw_pairs, exact_distances

from .comparing import differences
from .refiner import PARTS_OF_AN_EDIT, Refiner, Sketches, network_inputs

_MOST_SEQUENCES = 400_000
_FEWEST_SEQUENCES = 200
_MOST_BASES = 60_000_000  # in all of them, since long reads are slow to label
_READS_SHARE = 0.25  # of the budget. The rest are copies of those reads with random edits.
_LENGTH_RANGE = 0.3, 1.1  # of a graded copy, as multiples of the shortest and longest reads

_SHARE_REFINED = 0.002  # of unrelated pairs, for their rough estimate and again for their gap
_USUAL_LENGTHS = 0.8, 1.2  # times the shortest and the longest training read

_HIDDEN_UNITS = 48
_PASSES = 80
_FEWEST_STEPS = 200
_BATCH = 1024
_LEARNING_RATE = 0.01
_NEAR_PAIR_BIAS = 0.3  # an error of one edit weighs the distance to minus this power


class _Examples(NamedTuple):
    """Pairs of sketches with their exact distances."""

    a: Sketches
    b: Sketches
    edits: np.ndarray
    is_random: np.ndarray  # whether its reads were drawn from two clusters


def fit_refiner(
    embed: Callable[[Sequences], np.ndarray], parts: np.ndarray, training: Training
) -> Refiner:
    """Fit the rough estimate, find which pairs stand out under it, and fit the network to those."""
    a, b, edits, is_random = _draw_examples(embed, parts, training)
    rows = np.arange(len(edits))
    counts, sizes = differences(a.words, b.words, rows, rows, parts), a.sizes + b.sizes

    widest_gap = np.quantile(counts[is_random, -1], 1 - _SHARE_REFINED)
    lengths = a.sizes[:, -1]
    usual_lengths = np.multiply(_USUAL_LENGTHS, [lengths.min(), lengths.max()])
    limits = np.array([0, widest_gap, *usual_lengths], np.int32)
    # Pairs with every likeness weigh in a little, so that the sum surely falls as reads get nearer.
    importance = np.where(is_random, 1, 0.1) * (counts[:, -1] <= widest_gap)
    weights, size_weights = _fit_sum(counts, sizes, edits, importance)
    no_network = [np.empty(0)] * 3
    refiner = Refiner(parts, weights, size_weights, limits, *no_network)

    rough = refiner.rough(a, b)
    limits[0] = max(np.quantile(rough[is_random & (rough > 0)], _SHARE_REFINED), 1)
    near = rows[rough < limits[0]]
    inputs = network_inputs(a, b, near, near, parts)
    refiner.first, refiner.second, refiner.last = _fit_network(inputs, edits[near], training)
    return refiner


def _draw_examples(
    embed: Callable[[Sequences], np.ndarray], parts: np.ndarray, training: Training
) -> _Examples:
    """Within the budget: pairs like those that are scored, graded pairs, and random pairs."""
    rng = np.random.default_rng(training.seed)
    affordable = _MOST_BASES // int(training.train.sequences.lengths.mean())
    budget = max(min(training.budget, _MOST_SEQUENCES, affordable), _FEWEST_SEQUENCES)
    order = rng.permutation(len(training.train))
    enough = np.searchsorted(training.train.sizes[order].cumsum(), _READS_SHARE * budget)
    train = training.train.take(order[: max(enough, MIN_CLUSTERS)])
    reads, lengths = train.sequences, train.sequences.lengths
    copies = int((1 - _READS_SHARE) * budget)

    if training.pairing == "clusters":
        pairs = draw_pairs(train, copies // 2, training.seed)
        near = pairs.homologous
    else:
        one_pool = Clusters(reads, np.array([0, len(reads)]), has_references=False)
        pools = train if train.sizes.max() > 1 else one_pool
        pairs = draw_unclustered_pairs(pools, copies // 4, training.seed)
        near = np.ones(len(pairs), bool)
    shortest, longest = np.multiply(_LENGTH_RANGE, [lengths.min(), lengths.max()]).astype(int)
    graded = draw_graded(train, copies, (shortest, longest), training.seed)
    one, other = rng.integers(len(reads), size=(2, copies // 6))
    apart = train.labels[one] != train.labels[other]
    one, other = one[apart], other[apart]

    firsts = reads[np.concatenate([pairs.left[near], graded.source, one])]
    seconds = Sequences.concatenate([reads[pairs.right[near]], graded.copies, reads[other]])
    random_edits = exact_distances(reads[one], reads[other])
    edits = np.concatenate([pairs.distance[near], graded.distance, random_edits])
    is_random = np.arange(len(edits)) >= len(edits) - len(one)
    a, b = (Sketches.of(embed(side), parts) for side in (firsts, seconds))
    return _Examples(a, b, edits, is_random)


def _fit_sum(
    counts: np.ndarray, sizes: np.ndarray, edits: np.ndarray, importance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Least squares, in which no difference may bring two reads nearer."""
    centre = sizes.mean(axis=0)
    terms = np.column_stack([counts, sizes - centre, np.ones(len(edits))])
    lowest = np.where(np.arange(terms.shape[1]) < counts.shape[1], 0, -np.inf)
    # A row for each weight holds it near zero where the pairs say nothing of it.
    rows = np.vstack([terms * importance[:, None], np.eye(terms.shape[1])[:-1]])
    targets = np.append(edits * importance, np.zeros(terms.shape[1] - 1))
    solution = PARTS_OF_AN_EDIT * lsq_linear(rows, targets, (lowest, np.inf), "bvls").x
    weights, size_weights, [constant] = np.split(solution, [counts.shape[1], -1])
    own_constant = (constant - centre @ size_weights) / 2
    return weights.round().astype(np.int32), np.append(size_weights, own_constant)


def _fit_network(inputs: np.ndarray, edits: np.ndarray, training: Training) -> list[np.ndarray]:
    """The three layers, trained on absolute error, each as a matrix whose last row is its bias."""
    centre, whitening = inputs.mean(axis=0), _whitening(inputs)
    x = torch.tensor((inputs - centre) @ whitening, dtype=torch.float32)
    roots = torch.tensor(edits, dtype=torch.float32).sqrt()
    usual_root = float(roots.mean())
    # An error in the root is that in edits over twice the root.
    weight = roots ** (1 - 2 * _NEAR_PAIR_BIAS)

    torch.manual_seed(training.seed)
    widths = [x.shape[1], _HIDDEN_UNITS, _HIDDEN_UNITS, 1]
    first, second, last = layers = list(map(torch.nn.Linear, widths, widths[1:], strict=False))
    optimiser = torch.optim.Adam(
        torch.nn.ModuleList(layers).parameters(), betas=(0.9, 0.99), fused=True
    )
    steps = max(_PASSES * len(x) // _BATCH, _FEWEST_STEPS)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        batch = torch.randint(len(x), (_BATCH,))
        estimate = usual_root * (1 + last(second(first(x[batch]).relu()).relu())[:, 0])
        optimiser.zero_grad()
        ((estimate - roots[batch]).abs() * weight[batch]).mean().backward()
        optimiser.step()
        training.progress(step / steps)

    # The scaling of the inputs and of the output moves into the outer layers.
    matrices = [torch.vstack([each.weight.T, each.bias]).detach().numpy() for each in layers]
    matrices[0][:-1] = whitening @ matrices[0][:-1]
    matrices[0][-1] -= centre @ matrices[0][:-1]
    matrices[-1][-1] += 1
    matrices[-1] *= usual_root
    return matrices


def _whitening(inputs: np.ndarray) -> np.ndarray:
    """A matrix that halfway decorrelates the inputs, which all rise together with the distance."""
    scale = 1 / np.maximum(inputs.std(axis=0), 0.1)
    variances, directions = np.linalg.eigh(np.cov((inputs * scale).T))
    return scale[:, None] * directions / (variances + 1e-3) ** 0.25 @ directions.T
