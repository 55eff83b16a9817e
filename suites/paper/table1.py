"""The paper's layout: networks by losses, with its published figures beside ours."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import pandas as pd

from levbench import Section
from levbench.report import terms
from levbench.report.blocks import Block, Bold, Table
from levbench.report.formatting import figure_of, timing
from levbench.report.intervals import winner
from levbench.report.marks import source_mark
from levbench.report.results import Results, Row

NETWORKS = {
    "cnn5": "CNN-5",
    "cnn10": "CNN-10",
    "cnn5w": "CNN-5-w",
    "cnn10w": "CNN-10-w",
    "gru": "GRU",
}
LOSSES = {"mse": "MSE", "mae": "MAE", "chi2": "REχ²", "pnll": "PNLL"}
METRICS = {"ae_g": "AE_g", "ae_h": "AE_h"}
BASE_DIM = 80  # Table 1 has each network at this dimension, and at its early-stopping one

_IMPLEMENTATION = "siamese"  # the method whose parameters select a cell of the table
_STAR_CAPTION = "* marks a loss whose paired 95% interval excludes the runner-up in its row."
_NO_STAR_CAPTION = "These records hold only means, so no loss is tested against the others."
_LAYOUT = (
    "Each row is a network, with the dimension of its vectors in brackets: a CNN is convolutional, "
    "with 5 or 10 layers and -w if wide, and the GRU is recurrent. Each column is a training loss: "
    "mean squared error (MSE), mean absolute error (MAE), chi-squared regression (REχ²) or Poisson "
    "negative log-likelihood (PNLL)."
)


class GridKey(NamedTuple):
    """A cell of Table 1, in the values of the method's parameters."""

    net: str
    dim: int
    loss: str


Grid = dict[GridKey, Row]
_Lines = list[list[str]]
_ByLoss = dict[GridKey, Row | None]  # one network at one dimension; None for a loss that is not run


@cache
def published() -> pd.DataFrame:
    """The paper's `mean` and `sd`, indexed by network, dimension, loss and metric."""
    with (files("levbench_suites.paper") / "published.csv").open() as file:
        return pd.read_csv(file, comment="#").set_index(["net", "dim", "loss", "metric"])


def published_esd(net: str) -> int:
    """The paper's early-stopping dimension (ESD): the larger of a network's two in Table 1."""
    return max(dim for name, dim, *_ in published().index if name == net)


def published_networks() -> list[tuple[str, int]]:
    """The network and dimension of each row of the paper's Table 1, in its order."""
    return [(net, dim) for net in NETWORKS for dim in (BASE_DIM, published_esd(net))]


def network_label(net: str, dim: int) -> str:
    """A row's name as the paper writes it, such as "CNN-5 (120)"."""
    return f"{NETWORKS[net]} ({dim})"


def grid_of(results: Results) -> Grid:
    """The rows that are cells of Table 1.

    These are the fully trained `siamese` rows. So that they can be compared, a row is left out if
    it differs from the first in anything but network, dimension and loss.
    """
    grid: Grid = {}
    common_params = None
    for row in filter(_is_full_fit, results.rows):
        params = dict(row.cell.params)
        key = GridKey(params.pop("net"), params.pop("dim"), params.pop("loss"))
        common_params = common_params or params
        if params == common_params:
            grid.setdefault(key, row)
    return grid


def recipe_of(grid: Grid) -> str:
    """How the grid's rows were trained, as a phrase for a caption."""
    params = next(iter(grid.values())).cell.params
    class_weight = params.get("near", "auto")  # a stored row may lack the parameter
    recipe = f"the {params['recipe']} recipe"
    return recipe if class_weight == "auto" else f"{recipe} at near={class_weight:g}"


class Table1(Section):
    """Networks by losses, as in the paper's Table 1, with its published figures."""

    name = "table1"

    def report(self, results: Results) -> list[Block]:
        """Tables of native error, calibrated error and cost, or nothing if no row is a cell."""
        grid = grid_of(results)
        if not grid:
            return []
        native = _body(results, grid, _native_lines) + _oracle_lines(results)
        calibrated = _body(results, grid, _calibrated_lines) + _oracle_lines(results)
        cost = _body(results, grid, _cost_lines)

        header = ["network (dim)", "figure", *LOSSES.values()]
        stars = _NO_STAR_CAPTION if "means" in results.plan.tasks else _STAR_CAPTION
        native_title = "Native error, as in the paper's Table 1"
        native_caption = (
            f"Measured with {recipe_of(grid)}, as mean ± sd where there are several seeds. Lines "
            "marked published are not measured here: they are from Wei et al. (arXiv 2312.07931), "
            f"on their own pairs of real DNA Fountain reads. {stars} The class-median "
            "oracle is unranked."
        )
        cost_caption = "Fits run side by side."
        if "embed_per_s" in results.times:
            cost_caption += " Embedding is timed with nothing else running."
        error_terms = [*terms.of_absolute_errors(results), terms.NATIVE, terms.ORACLE, _LAYOUT]
        return [
            Table(native_title, header, native, native_caption, labels=2, terms=error_terms),
            Table(
                "Calibrated error",
                header,
                calibrated,
                stars,
                labels=2,
                terms=[terms.CALIBRATED],
            ),
            Table(
                "Cost on one thread",
                header,
                cost,
                cost_caption,
                labels=2,
                terms=terms.of_times(results),
            ),
        ]

    def lays_out(self, results: Results) -> set[str]:
        """The labels of the grid's rows.

        A preset has a name of its own, so it also keeps its row among the other methods.
        """
        in_grid = {row.cell.record for row in grid_of(results).values()}
        return {
            row.label
            for row in results.rows
            if row.cell.record in in_grid and row.cell.name == _IMPLEMENTATION
        }


def _is_full_fit(row: Row) -> bool:
    """Whether it is the paper's method, at a stated dimension and with the whole budget."""
    params = row.cell.params
    return (
        row.cell.implementation == _IMPLEMENTATION
        and isinstance(params.get("dim"), int)
        and params["share"] == 1
    )


def _body(results: Results, grid: Grid, lines_of: Callable[[Results, _ByLoss], _Lines]) -> _Lines:
    """A group of lines for each network and dimension, in the paper's order."""
    body = []
    for net in NETWORKS:
        for dim in sorted({key.dim for key in grid if key.net == net}):
            keys = [GridKey(net, dim, loss) for loss in LOSSES]
            rows = {key: grid.get(key) for key in keys}
            lines = lines_of(results, rows)
            if results.uneven_seeds:
                counts = [str(len(row.seeds)) if row else "" for row in rows.values()]
                lines.append(["seeds", *counts])
            body += _labelled(network_label(net, dim), lines)
    return body


def _labelled(label: str, lines: _Lines) -> _Lines:
    """The lines with a new first column, which has the label on the first line only."""
    return [[label if i == 0 else "", *line] for i, line in enumerate(lines)]


def _native_lines(results: Results, rows: _ByLoss) -> _Lines:
    lines = []
    for metric, name in METRICS.items():
        lines.append([name, *_starred_errors(results, rows, metric)])
        entries = [(*key, metric) for key in rows]
        if all(entry in published().index for entry in entries):
            figures = [published().loc[entry] for entry in entries]
            lines.append([f"{name} published", *(f"{mean:.2f} ± {sd:.2f}" for mean, sd in figures)])
    return lines


def _calibrated_lines(results: Results, rows: _ByLoss) -> _Lines:
    return [
        [name, *_starred_errors(results, rows, f"{metric}_cal")] for metric, name in METRICS.items()
    ]


def _cost_lines(results: Results, rows: _ByLoss) -> _Lines:
    return [
        [name, *(timing(row, metric) if row else "" for row in rows.values())]
        for metric, name in results.times.items()
    ]


def _oracle_lines(results: Results) -> _Lines:
    """The oracle has no loss, so its error stands in every column."""
    oracle = results.plan.data.oracle
    lines = [[name] + [f"{oracle[metric]:.2f}"] * len(LOSSES) for metric, name in METRICS.items()]
    return _labelled("oracle", lines)


def _starred_errors(results: Results, rows: _ByLoss, metric: str) -> list[str]:
    best = winner(results, [row for row in rows.values() if row], metric)

    def shown(row: Row) -> str:
        text = figure_of(row, metric) + source_mark(row)
        return Bold(f"* {text}") if row.cell.record == best else text

    return [shown(row) if row else "" for row in rows.values()]
