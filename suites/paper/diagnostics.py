"""Measurements for the paper's theory and appendices, on top of the errors."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Levenshtein

from levbench import Context, Measurement
from levbench.data.dataset import Clusters, Dataset
from levbench.model import Model
from levbench.sequences import Sequences
from levbench.tasks.error import ErrorTask

from .appendix import ELEMENT_BINS, SHORT_LENGTH, has_pattern

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_ELEMENTS = 4
_SEQUENCES = 400
_VARIANTS = 30
_WORST = 12


class DiagnosticsTask(ErrorTask):
    """The errors, and checks of the paper's theory and appendices."""

    name = "diagnostics"

    def measure(self, model: Model, context: Context) -> Measurement:
        result = super().measure(model, context)
        unrelated = _one_each(context.dataset.test)[: context.subset or 10_000]
        count = (context.subset or _SEQUENCES * 10) // 10

        vectors = model.embed(unrelated).astype(float)
        z = (vectors - vectors.mean(0)) / vectors.std(0).clip(1e-30)
        result.metrics["skewness"] = np.median(np.abs((z**3).mean(0)))
        result.metrics["excess_kurtosis"] = np.median((z**4).mean(0) - 3)
        counts = [np.histogram(element, ELEMENT_BINS)[0] for element in z.T[:_ELEMENTS]]
        result.arrays["elements"] = np.array(counts) / len(z) / np.diff(ELEMENT_BINS)
        result.arrays["sequence_means"] = _means(model, unrelated[:count], context.dataset.width)

        short_data = _short_dataset()
        short_model, short = context.refit(short_data), _one_each(short_data.test)[:count]
        result.arrays["short_means"] = _means(short_model, short, SHORT_LENGTH + 1)
        _study_single_edits(short_model, short, result)
        return result

    def report(self, results: Results) -> list[Block]:
        from .diagnostics_report import report

        return report(results)


def edited(sequence: str, edits: int, longest: int, rng: Random) -> str:
    """A random sequence at exactly that distance."""
    while True:
        other = sequence
        for _ in range(edits):
            taken, given = rng.choice([(1, 1), (1, 0), (0, 1)])
            at = rng.randrange(max(1, len(other) + 1 - taken))
            other = other[:at] + rng.choice("ACGT") * given + other[at + taken :]
        if 0 < len(other) <= longest and Levenshtein.distance(sequence, other) == edits:
            return other


def _one_each(clusters: Clusters) -> list[str]:
    return clusters.sequences[clusters.offsets[:-1]].tolist()


def _means(model: Model, sequences: list[str], longest: int) -> np.ndarray:
    """Each sequence's mean estimate against its neighbours at distance 1, 2 and 3."""
    rng, repeated = Random(0), [sequence for sequence in sequences for _ in range(_VARIANTS)]
    estimates = [
        model.estimate(repeated, [edited(sequence, d, longest, rng) for sequence in repeated])
        for d in (1, 2, 3)
    ]
    return np.reshape(estimates, (3, -1, _VARIANTS)).mean(2)


def _short_dataset() -> Dataset:
    from levbench.data.split import make_dataset

    rng = Random(0)
    references = sorted({"".join(rng.choices("ACGT", k=SHORT_LENGTH)) for _ in range(3000)})
    clusters = [
        (each, [edited(each, d, SHORT_LENGTH + 1, rng) for d in (1, 1, 2)]) for each in references
    ]
    return make_dataset(clusters, simulated=True)


def _study_single_edits(model: Model, sequences: list[str], result: Measurement) -> None:
    rng = Random(0)
    pairs = sorted(
        {(s, edited(s, 1, SHORT_LENGTH + 1, rng)) for s in sequences for _ in range(_VARIANTS)}
    )
    estimate = model.estimate([a for a, _ in pairs], [b for _, b in pairs])
    off = np.abs(estimate - 1)
    order = np.argsort(-off, kind="stable")
    pattern = np.array([has_pattern(*pair) for pair in pairs])
    result.metrics["pattern_share"] = pattern.mean()
    result.metrics["pattern_share_of_worst"] = pattern[order[: len(order) // 100 + 1]].mean()
    for name, kept in (("pattern_error", pattern), ("other_error", ~pattern)):
        if kept.any():
            result.metrics[name] = off[kept].mean()
    worst = Sequences.of(side for i in order[:_WORST] for side in pairs[i])
    result.arrays["worst_pairs"] = worst.padded(SHORT_LENGTH + 1).reshape(-1, 2, SHORT_LENGTH + 1)
    result.arrays["worst_estimates"] = estimate[order[:_WORST]]
