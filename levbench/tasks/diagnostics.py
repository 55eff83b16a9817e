"""Measurements for the paper's theory and appendices, on top of the errors."""

from random import Random

import numpy as np
from rapidfuzz.distance import Levenshtein

from levbench.data.dataset import Clusters, Dataset
from levbench.model import Model
from levbench.sequences import Sequences
from levbench.tasks import error
from levbench.tasks.task import Measurement, Setting

ELEMENT_BINS = np.linspace(-4, 4, 41)
SHORT = 7
_ELEMENTS = 4
_SEQUENCES = 400
_VARIANTS = 30
_WORST = 12


def measure(model: Model, setting: Setting) -> Measurement:
    result = error.measure(model, setting)
    unrelated = _one_each(setting.dataset.test)[: setting.subset or 10_000]
    count = (setting.subset or _SEQUENCES * 10) // 10

    vectors = model.embed(unrelated).astype(float)
    z = (vectors - vectors.mean(0)) / vectors.std(0).clip(1e-30)
    result.metrics["skewness"] = np.median(np.abs((z**3).mean(0)))
    result.metrics["excess_kurtosis"] = np.median((z**4).mean(0) - 3)
    counts = [np.histogram(element, ELEMENT_BINS)[0] for element in z.T[:_ELEMENTS]]
    result.arrays["elements"] = np.array(counts) / len(z) / np.diff(ELEMENT_BINS)
    result.arrays["sequence_means"] = _means(model, unrelated[:count], setting.dataset.width)

    short_data = _short_dataset()
    short_model, short = setting.refit(short_data), _one_each(short_data.test)[:count]
    result.arrays["short_means"] = _means(short_model, short, SHORT + 1)
    _study_single_edits(short_model, short, result)
    return result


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


def has_pattern(a: str, b: str) -> bool:
    """The paper's table 2: an indel in the first two places, with a run of four or more."""
    shorter, longer = sorted((a, b), key=len)
    early = shorter in (longer[1:], longer[0] + longer[2:])
    return early and any(base * 4 in longer for base in "ACGT")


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
    references = sorted({"".join(rng.choices("ACGT", k=SHORT)) for _ in range(3000)})
    clusters = [(each, [edited(each, d, SHORT + 1, rng) for d in (1, 1, 2)]) for each in references]
    return make_dataset(clusters, simulated=True)


def _study_single_edits(model: Model, sequences: list[str], result: Measurement) -> None:
    rng = Random(0)
    pairs = sorted({(s, edited(s, 1, SHORT + 1, rng)) for s in sequences for _ in range(_VARIANTS)})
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
    result.arrays["worst_pairs"] = worst.padded(SHORT + 1).reshape(-1, 2, SHORT + 1)
    result.arrays["worst_estimates"] = estimate[order[:_WORST]]
