"""The paper's theory and appendices, set against what was measured."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np
from scipy import stats

from levbench.records import ESTIMATE_BITS
from levbench.report.blocks import Block, Figure, Table
from levbench.report.formatting import figure_of, panels
from levbench.report.results import Results, Row
from levbench.sequences import ALPHABET

from .appendix import ELEMENT_BINS, FEW_EDITS, SHORT_LENGTH, has_pattern

_FEWEST_PAIRS = 20  # at one true distance, for a variance worth showing
_MAIN_DIMENSIONS = 120  # of the paper's main model, CNN-5 at its early-stopping dimension
_ELEMENT_COLUMNS = 3
_CURVE_POINTS = 200
_ESTIMATE_BINS = 40
_MEAN_BINS = 25

# Quantiles of the predicted χ². Its density can be unbounded at zero, so its curve starts later
# than the histogram does.
_HISTOGRAM_START, _CURVE_START, _PLOT_END = 1e-4, 0.01, 0.995
_HEADROOM = 1.3  # the height of a panel, as a multiple of its tallest bar


def report(results: Results) -> list[Block]:
    """The tables and figures of the diagnostics task, or nothing if no row has its figures.

    The theory is about a method's native estimate, so a method with none is left out of that part.
    """
    rows = [row for row in results.rows if row.has("skewness") and row.cell.same_pairs]
    if not rows:
        return []
    native = [row for row in rows if row.has("ae_h")]
    # Figures with room for one method show the one nearest to the paper's main model.
    main = min(native or rows, key=lambda row: abs(row.mean("dimensions") - _MAIN_DIMENSIONS))
    blocks: list[Block] = [_normality_table(rows), _elements_figure(rows)]
    if native:
        blocks += [_variance_table(results, native), _shape_figure(results, main)]
    return [*blocks, _sequence_means_figure(main), _worst_pairs_table(main), _pattern_table(rows)]


def _normality_table(rows: list[Row]) -> Table:
    header = ["method", "|skewness|", "excess kurtosis"]
    body = [
        [row.label, figure_of(row, "skewness"), figure_of(row, "excess_kurtosis")] for row in rows
    ]
    caption = "Medians over elements. A normal has 0 for both."
    return Table("Normality of the elements", header, body, caption)


def _elements_figure(rows: list[Row]) -> Figure:
    caption = (
        "The first four elements of the embedding over unrelated test sequences. The paper's "
        "theory takes each to be normal, so the steps should follow the dotted curve (its figure "
        "12)."
    )
    height = 0.8 + 2.2 * ceil(len(rows) / _ELEMENT_COLUMNS)
    return Figure("Distribution of the elements", partial(_draw_elements, rows), caption, height)


def _draw_elements(rows: list[Row], figure: Any) -> None:
    x = np.linspace(ELEMENT_BINS[0], ELEMENT_BINS[-1], _CURVE_POINTS)
    for axes, row in zip(panels(figure, len(rows), _ELEMENT_COLUMNS), rows, strict=True):
        for number, density in enumerate(_first_seed(row, "elements"), start=1):
            axes.stairs(density, ELEMENT_BINS, label=f"element {number}")
        axes.plot(x, stats.norm.pdf(x), "k:", label="standard normal")
        axes.set(title=row.label)
    figure.supxlabel("standardised value")
    figure.supylabel("density")
    _legend_above(figure, columns=5)


def _predicted_distribution(results: Results, row: Row, distance: float) -> Any:
    """The distribution of the estimate at a true distance d, by the paper's equation 10.

    k times the estimate is chi-squared with kd degrees of freedom. Here k = n / M, for n
    dimensions and a mean distance of M between unrelated reads.
    """
    k = row.mean("dimensions") / results.distance[~results.homologous].mean()
    return stats.chi2(k * distance, scale=1 / k)


def _studied_distances(results: Results) -> list[int]:
    """The smallest that have enough pairs, and the commonest one between unrelated reads."""
    distances, counts = np.unique(results.distance[results.homologous], return_counts=True)
    smallest = distances[counts >= _FEWEST_PAIRS][: len(FEW_EDITS)]
    unrelated = np.bincount(results.distance[~results.homologous].astype(int)).argmax()
    return [int(distance) for distance in (*smallest, unrelated)]


def _dithered_estimates(results: Results, row: Row, distance: int) -> np.ndarray:
    """Every seed's native estimates of the pairs at one true distance.

    They are stored rounded. Each is spread over its rounding step, or a histogram would show the
    steps.
    """
    stored = np.array(row.arrays("native"))[:, results.distance == distance].ravel()
    _, exponents = np.frexp(stored)
    share_of_step = np.random.default_rng(0).uniform(-0.5, 0.5, len(stored))
    return stored + np.ldexp(share_of_step, exponents - ESTIMATE_BITS)


def _variance_figures(results: Results, row: Row, distance: int) -> list[str]:
    estimates = _dithered_estimates(results, row, distance)
    predicted = _predicted_distribution(results, row, distance)
    ratio = estimates.var() / predicted.var()
    ks_statistic = stats.kstest(estimates, predicted.cdf).statistic
    figures = estimates.mean(), estimates.var(), predicted.var(), ratio, ks_statistic
    return [f"{value:.2f}" for value in figures]


def _variance_table(results: Results, rows: list[Row]) -> Table:
    body = []
    for row in rows:
        for i, distance in enumerate(_studied_distances(results)):
            label = results.name(row) if i == 0 else ""
            body.append([label, str(distance), *_variance_figures(results, row, distance)])
    caption = (
        "Native estimates of test pairs at true distance d. The paper predicts a variance of "
        "2dM/n (equation 11), for n dimensions and unrelated reads M apart, so a ratio of 1. KS "
        "is the largest gap between the measured distribution function and the χ² of equation 10; "
        "0 is a perfect fit."
    )
    header = ["method", "d", "mean", "variance", "2dM/n", "ratio", "KS"]
    return Table("Variance of the estimate", header, body, caption)


def _shape_figure(results: Results, row: Row) -> Figure:
    caption = (
        f"Estimates of {row.label} on test pairs, against the scaled χ² of the paper's equation 10."
    )
    return Figure("Shape of the estimate", partial(_draw_shape, results, row), caption, height=3.2)


def _draw_shape(results: Results, row: Row, figure: Any) -> None:
    distances = _studied_distances(results)
    all_axes = panels(figure, len(distances), columns=len(distances), share=False)
    for axes, distance in zip(all_axes, distances, strict=True):
        predicted = _predicted_distribution(results, row, distance)
        end = predicted.ppf(_PLOT_END)
        estimates = _dithered_estimates(results, row, distance)
        edges = np.linspace(predicted.ppf(_HISTOGRAM_START), end, _ESTIMATE_BINS + 1)
        density = np.histogram(estimates, edges)[0] / len(estimates) / np.diff(edges)
        axes.stairs(density, edges, fill=True, alpha=0.6, label="measured")
        x = np.linspace(predicted.ppf(_CURVE_START), end, _CURVE_POINTS)
        axes.plot(x, predicted.pdf(x), "k:", label="χ² that the paper predicts")
        top = _HEADROOM * density.max() or None  # an empty histogram leaves the scale to the curve
        axes.set(title=f"true distance {distance}", ylim=(0, top))
    figure.supxlabel("native estimate (edits)")
    figure.supylabel("density")
    _legend_above(figure, columns=2)


def _sequence_means_figure(row: Row) -> Figure:
    caption = (
        f"For {row.label}: each sequence's mean estimate over random edits of it, which are "
        "substitutions, insertions and deletions in equal shares. Dotted lines mark the truth. A "
        "sequence that the method always misjudges would lie far from its peak (the paper's "
        "figure 11). The right panel is a separate fit on short sequences."
    )
    draw = partial(_draw_sequence_means, row)
    return Figure("Are some sequences always misjudged?", draw, caption, height=3.6)


def _draw_sequence_means(row: Row, figure: Any) -> None:
    titles = {
        "sequence_means": "test sequences",
        "short_means": f"random sequences of {SHORT_LENGTH} nt",
    }
    for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for distance, means in zip(FEW_EDITS, _first_seed(row, name), strict=True):
            axes.hist(means, _MEAN_BINS, alpha=0.7, label=f"true distance {distance}")
            axes.axvline(distance, color="black", linestyle=":")
        axes.set(title=title, xlabel="a sequence's mean estimate (edits)", ylabel="sequences")
    _legend_above(figure, columns=len(FEW_EDITS))


def _worst_pairs_table(row: Row) -> Table:
    pairs, estimates = _first_seed(row, "worst_pairs"), _first_seed(row, "worst_estimates")
    body = []
    for pair, estimate in zip(pairs, estimates, strict=True):
        a, b = map(_decode, pair)
        body.append([a, b, "yes" if has_pattern(a, b) else "no", f"{estimate:.2f}"])
    title = f"Worst pairs at distance 1, on random sequences of {SHORT_LENGTH} nt"
    caption = (
        f"For {row.label}. The pattern of the paper's table 2 is an insertion or deletion in the "
        "first two places of a sequence with a run of four or more. The paper finds its worst "
        "pairs there."
    )
    return Table(title, ["sequence", "edited", "pattern", "estimate"], body, caption, labels=3)


def _pattern_table(rows: list[Row]) -> Table:
    header = ["method", "of all pairs", "of worst 1%", "error with it", "error without"]
    body = [
        [
            row.label,
            *(f"{row.mean(name):.1%}" for name in ("pattern_share", "pattern_share_of_worst")),
            *(figure_of(row, name) for name in ("pattern_error", "other_error")),
        ]
        for row in rows
    ]
    caption = "The share of pairs at distance 1 that show the pattern, and the mean absolute error."
    return Table("The homopolymer pattern", header, body, caption)


def _first_seed(row: Row, name: str) -> np.ndarray:
    return row.arrays(name)[0]


def _decode(codes: np.ndarray) -> str:
    """The bases of a padded row of codes. Padding has a code past the alphabet."""
    return "".join(ALPHABET[int(code)] for code in codes if code < len(ALPHABET))


def _legend_above(figure: Any, columns: int) -> None:
    """One legend for panels that all have the same lines."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
