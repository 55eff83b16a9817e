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

from .appendix import ELEMENT_BINS, FEW_EDITS, SHORT_LENGTH, has_pattern

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_MOST_UNRELATED = 10_000  # sequences for the elements' moments, if the budget sets no subset
_MOST_STUDIED = 400  # sequences whose edited copies are embedded, unless the budget sets a subset
_SUBSET_PER_STUDIED = 10  # a studied sequence costs many embeddings, so it takes only one in ten
_COPIES = 30  # edited copies of a studied sequence, at each distance
_PLOTTED_ELEMENTS = 4
_WORST_PAIRS = 12  # that the report lists
_SMALLEST_SD = 1e-30  # spares a division by zero for an element that never varies
_NORMAL_KURTOSIS = 3

_SHORT_DRAWS = 3000  # random references for the short data, before duplicates are dropped
_SHORT_READ_EDITS = 1, 1, 2  # the distance of each read in a cluster from its reference
_SHORT_WIDTH = SHORT_LENGTH + 1  # which leaves room for one insertion

# The bases removed and added by a substitution, a deletion and an insertion.
_EDIT_KINDS = (1, 1), (1, 0), (0, 1)


class DiagnosticsTask(ErrorTask):
    """The errors, and checks of the paper's theory and appendices."""

    name = "diagnostics"

    def measure(self, model: Model, context: Context) -> Measurement:
        """The errors, the distribution of the elements, and estimates after a few edits.

        The paper studies single edits on very short sequences, so the method is also fitted anew
        on such data.
        """
        result = super().measure(model, context)
        unrelated = _one_per_cluster(context.dataset.test)[: context.subset or _MOST_UNRELATED]
        studied = context.subset // _SUBSET_PER_STUDIED if context.subset else _MOST_STUDIED
        _measure_normality(model, unrelated, result)
        width = context.dataset.width
        result.arrays["sequence_means"] = _mean_estimates(model, unrelated[:studied], width)

        short_data = _short_dataset()
        short_model = context.refit(short_data)
        short = _one_per_cluster(short_data.test)[:studied]
        result.arrays["short_means"] = _mean_estimates(short_model, short, _SHORT_WIDTH)
        _measure_single_edits(short_model, short, result)
        return result

    def report(self, results: Results) -> list[Block]:
        """Tables and figures that set these measurements against the paper's predictions."""
        from .diagnostics_report import report

        return report(results)


def edited(sequence: str, edits: int, longest: int, rng: Random) -> str:
    """A random copy of `sequence` at a distance of exactly `edits`, of 1 to `longest` bases.

    Edits can undo one another, so copies are drawn until one has that distance.
    """
    while True:
        copy = sequence
        for _ in range(edits):
            removed, added = rng.choice(_EDIT_KINDS)
            position = rng.randrange(max(1, len(copy) + 1 - removed))
            base = rng.choice("ACGT")  # drawn for a deletion too: stored results rest on the order
            copy = copy[:position] + base * added + copy[position + removed :]
        if 0 < len(copy) <= longest and Levenshtein.distance(sequence, copy) == edits:
            return copy


def _one_per_cluster(clusters: Clusters) -> list[str]:
    return clusters.sequences[clusters.offsets[:-1]].tolist()


def _measure_normality(model: Model, sequences: list[str], result: Measurement) -> None:
    """Add the moments of the embedding's elements to `result`, and histograms of the first few."""
    vectors = model.embed(sequences).astype(float)
    z_scores = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0).clip(_SMALLEST_SD)
    result.metrics["skewness"] = np.median(np.abs((z_scores**3).mean(axis=0)))
    result.metrics["excess_kurtosis"] = np.median((z_scores**4).mean(axis=0) - _NORMAL_KURTOSIS)
    counts = [np.histogram(element, ELEMENT_BINS)[0] for element in z_scores.T[:_PLOTTED_ELEMENTS]]
    result.arrays["elements"] = np.array(counts) / len(z_scores) / np.diff(ELEMENT_BINS)


def _mean_estimates(model: Model, sequences: list[str], longest: int) -> np.ndarray:
    """Each sequence's mean estimate against its edited copies, as (distance, sequence)."""
    rng = Random(0)
    originals = [sequence for sequence in sequences for _ in range(_COPIES)]
    estimates = []
    for edits in FEW_EDITS:
        copies = [edited(sequence, edits, longest, rng) for sequence in originals]
        estimates.append(model.estimate(originals, copies, calibrated=False))
    return np.reshape(estimates, (len(FEW_EDITS), -1, _COPIES)).mean(axis=2)


def _short_dataset() -> Dataset:
    from levbench.data.split import make_dataset

    rng = Random(0)
    references = {"".join(rng.choices("ACGT", k=SHORT_LENGTH)) for _ in range(_SHORT_DRAWS)}
    clusters = [
        (reference, [edited(reference, edits, _SHORT_WIDTH, rng) for edits in _SHORT_READ_EDITS])
        for reference in sorted(references)
    ]
    return make_dataset(clusters, simulated=True)


def _measure_single_edits(model: Model, sequences: list[str], result: Measurement) -> None:
    """Add the worst pairs at distance 1 to `result`, and how the paper's pattern bears on them."""
    rng = Random(0)
    originals = [sequence for sequence in sequences for _ in range(_COPIES)]
    pairs = sorted({(sequence, edited(sequence, 1, _SHORT_WIDTH, rng)) for sequence in originals})
    estimates = model.estimate([a for a, _ in pairs], [b for _, b in pairs], calibrated=False)
    errors = np.abs(estimates - 1)
    worst_first = np.argsort(-errors, kind="stable")

    shows_pattern = np.array([has_pattern(*pair) for pair in pairs])
    worst_percent = worst_first[: len(pairs) // 100 + 1]
    result.metrics["pattern_share"] = shows_pattern.mean()
    result.metrics["pattern_share_of_worst"] = shows_pattern[worst_percent].mean()
    for name, mask in (("pattern_error", shows_pattern), ("other_error", ~shows_pattern)):
        if mask.any():
            result.metrics[name] = errors[mask].mean()

    listed = worst_first[:_WORST_PAIRS]
    codes = Sequences.of(side for i in listed for side in pairs[i]).padded(_SHORT_WIDTH)
    result.arrays["worst_pairs"] = codes.reshape(-1, 2, _SHORT_WIDTH)
    result.arrays["worst_estimates"] = estimates[listed]
