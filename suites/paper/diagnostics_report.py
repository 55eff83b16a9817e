"""The paper's theory and appendices, set against what was measured."""

from typing import Any

import numpy as np
from scipy import stats

from levbench.records import ESTIMATE_BITS
from levbench.report.blocks import Block, Figure, Table
from levbench.report.formatting import figure_of, panels
from levbench.report.results import Results, Row
from levbench.sequences import ALPHABET

from .appendix import ELEMENT_BINS, FEW_EDITS, SHORT_LENGTH, has_pattern

_FEWEST_PAIRS = 20


def report(results: Results) -> list[Block]:
    rows = [row for row in results.rows if row.has("skewness")]
    if not rows:
        return []
    native = [row for row in rows if row.has("ae_h")]
    # Figures with room for one method show the one nearest to the paper's main model.
    main = min(native or rows, key=lambda row: abs(row.mean("dimensions") - 120))
    theory: list[Block] = [_variance(results, native), _shape(results, main)] if native else []
    return [*_normality(rows), *theory, _sequence_means(main), *_single_edits(rows, main)]


def _normality(rows: list[Row]) -> list[Block]:
    def draw(figure: Any) -> None:
        x = np.linspace(-4, 4, 200)
        for axes, row in zip(panels(figure, len(rows), 3), rows, strict=True):
            for i, density in enumerate(row.arrays("elements")[0]):
                axes.stairs(density, ELEMENT_BINS, label=f"element {i + 1}")
            axes.plot(x, stats.norm.pdf(x), "k:", label="standard normal")
            axes.set(title=row.label)
        figure.supxlabel("standardised value")
        figure.supylabel("density")
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5
        )

    body = [[r.label, figure_of(r, "skewness"), figure_of(r, "excess_kurtosis")] for r in rows]
    header = ["method", "|skewness|", "excess kurtosis"]
    caption = (
        "The first four elements of the embedding over unrelated test sequences. The paper's "
        "theory takes each to be normal, so the steps should follow the dotted curve (its figure "
        "12)."
    )
    return [
        Table(
            "Normality of the elements",
            header,
            body,
            "Medians over elements. A normal has 0 for both.",
        ),
        Figure("Distribution of the elements", draw, caption, 0.8 + 2.2 * -(-len(rows) // 3)),
    ]


def _theory(results: Results, row: Row, d: float) -> Any:
    """Equation 10: k times the estimate is chi-squared with kd degrees of freedom, k = n / M."""
    k = row.mean("dimensions") / results.distance[~results.homologous].mean()
    return stats.chi2(k * d, scale=1 / k)


def _distances(results: Results) -> list[int]:
    """The smallest that have enough pairs, and the usual one between unrelated reads."""
    values, counts = np.unique(results.distance[results.homologous], return_counts=True)
    far = np.bincount(results.distance[~results.homologous].astype(int)).argmax()
    return [int(d) for d in (*values[counts >= _FEWEST_PAIRS][: len(FEW_EDITS)], far)]


def _estimates(results: Results, row: Row, d: int) -> np.ndarray:
    """Each is spread over the step that it was rounded to, or a histogram would show the steps."""
    stored = np.array(row.arrays("native"))[:, results.distance == d].ravel()
    within = np.random.default_rng(0).uniform(-0.5, 0.5, len(stored))
    return stored + np.ldexp(within, np.frexp(stored)[1] - ESTIMATE_BITS)


def _variance(results: Results, rows: list[Row]) -> Table:
    body = []
    for row in rows:
        for i, d in enumerate(_distances(results)):
            found, law = _estimates(results, row, d), _theory(results, row, d)
            figures = found.mean(), found.var(), law.var(), found.var() / law.var()
            gap = stats.kstest(found, law.cdf).statistic
            body.append(
                ["" if i else results.name(row), str(d), *(f"{x:.2f}" for x in (*figures, gap))]
            )
    caption = (
        "Native estimates of test pairs at true distance d. The paper predicts a variance of "
        "2dM/n (equation 11), for n dimensions and unrelated reads M apart, so a ratio of 1. KS "
        "is the largest gap between the measured distribution function and the χ² of equation 10; "
        "0 is a perfect fit."
    )
    header = ["method", "d", "mean", "variance", "2dM/n", "ratio", "KS"]
    return Table("Variance of the estimate", header, body, caption)


def _shape(results: Results, row: Row) -> Figure:
    def draw(figure: Any) -> None:
        distances = _distances(results)
        for axes, d in zip(panels(figure, len(distances), 4, share=False), distances, strict=True):
            law = _theory(results, row, d)
            x = np.linspace(law.ppf(0.01), law.ppf(0.995), 200)
            edges = np.linspace(law.ppf(1e-4), law.ppf(0.995), 41)
            found = _estimates(results, row, d)
            density = np.histogram(found, edges)[0] / len(found) / np.diff(edges)
            axes.stairs(density, edges, fill=True, alpha=0.6, label="measured")
            axes.plot(x, law.pdf(x), "k:", label="χ² that the paper predicts")
            axes.set(title=f"true distance {d}", ylim=(0, 1.3 * density.max() or None))
        figure.supxlabel("native estimate (edits)")
        figure.supylabel("density")
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2
        )

    caption = (
        f"Estimates of {row.label} on test pairs, against the scaled χ² of the paper's equation 10."
    )
    return Figure("Shape of the estimate", draw, caption, 3.2)


def _sequence_means(row: Row) -> Figure:
    def draw(figure: Any) -> None:
        titles = {
            "sequence_means": "test sequences",
            "short_means": f"random sequences of {SHORT_LENGTH} nt",
        }
        for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            for d, means in zip(FEW_EDITS, row.arrays(name)[0], strict=True):
                axes.hist(means, 25, alpha=0.7, label=f"true distance {d}")
                axes.axvline(d, color="black", linestyle=":")
            axes.set(title=title, xlabel="a sequence's mean estimate (edits)", ylabel="sequences")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)

    caption = (
        f"For {row.label}: each sequence's mean estimate over random edits of it, which are "
        "substitutions, insertions and deletions in equal shares. Dotted lines mark the truth. A "
        "sequence that the method always misjudges would lie far from its peak (the paper's "
        "figure 11). The right panel is a separate fit on short sequences."
    )
    return Figure("Are some sequences always misjudged?", draw, caption, 3.6)


def _single_edits(rows: list[Row], main: Row) -> list[Block]:
    pairs = [
        ["".join(ALPHABET[int(code)] for code in side if code < len(ALPHABET)) for side in pair]
        for pair in main.arrays("worst_pairs")[0]
    ]
    worst = [
        [a, b, "yes" if has_pattern(a, b) else "no", f"{estimate:.2f}"]
        for (a, b), estimate in zip(pairs, main.arrays("worst_estimates")[0], strict=True)
    ]
    shares = [
        [
            row.label,
            *(f"{row.mean(name):.1%}" for name in ("pattern_share", "pattern_share_of_worst")),
            *(figure_of(row, name) for name in ("pattern_error", "other_error")),
        ]
        for row in rows
    ]
    pattern = (
        "The pattern of the paper's table 2 is an insertion or deletion in the first two places "
        "of a sequence with a run of four or more. The paper finds its worst pairs there."
    )
    return [
        Table(
            f"Worst pairs at distance 1, on random sequences of {SHORT_LENGTH} nt",
            ["sequence", "edited", "pattern", "estimate"],
            worst,
            f"For {main.label}. {pattern}",
            3,
        ),
        Table(
            "The homopolymer pattern",
            ["method", "of all pairs", "of worst 1%", "error with it", "error without"],
            shares,
            "The share of pairs at distance 1 that show the pattern, and the mean absolute error.",
        ),
    ]
