"""Figures of eigenvalue spectra, which show how many dimensions an embedding uses."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np

from levbench.report.blocks import Figure
from levbench.report.formatting import panels
from levbench.report.results import Results, Row

from .sweep import Sweep, mean_spectrum
from .table1 import LOSSES, grid_of, network_label

_CAPTION = (
    "Sorted eigenvalues of cov(u_i - u_j) over unrelated test pairs, scaled to a mean of 1. "
    "A flat line uses every dimension alike. Dimensions past a fall to zero carry nothing."
)
_METHOD_COLUMNS = 4
_SWEEP_COLUMNS = 3

_Panel = dict[str | None, Row]  # by loss, which is None for a method outside Table 1


def spectra_by_method(results: Results) -> Figure | None:
    """A panel for each row of Table 1 and for each other method, or None if none has a spectrum."""
    by_title = _panels_by_title(results)
    if not by_title:
        return None
    height = 0.8 + 2.1 * ceil(len(by_title) / _METHOD_COLUMNS)
    return Figure("Eigenvalue spectra", partial(_draw_methods, by_title), _CAPTION, height)


def spectra_by_dimension(sweep: Sweep) -> Figure:
    """A panel for each dimension of a sweep, with a line for each seed and one for a control."""
    caption = f"{_CAPTION} Past the early-stopping dimension (ESD), that fall stays in one place."
    height = 0.6 + 2 * ceil(len(sweep.rows) / _SWEEP_COLUMNS)
    return Figure(f"{sweep.label}: spectra", partial(_draw_sweep, sweep), caption, height)


def _panels_by_title(results: Results) -> dict[str, _Panel]:
    grid = grid_of(results)
    by_title: dict[str, _Panel] = {}
    for key, row in grid.items():
        by_title.setdefault(network_label(key.net, key.dim), {})[key.loss] = row
    in_grid = {row.cell.record for row in grid.values()}
    for row in results.rows:
        if row.cell.record not in in_grid:
            by_title[row.label] = {None: row}
    return {
        title: panel
        for title, panel in by_title.items()
        if any(row.arrays("spectrum") for row in panel.values())
    }


def _draw_methods(by_title: dict[str, _Panel], figure: Any) -> None:
    line_of_loss = {}
    all_axes = panels(figure, len(by_title), _METHOD_COLUMNS, share=False)
    for axes, (title, panel) in zip(all_axes, by_title.items(), strict=True):
        for loss, row in panel.items():
            colour = f"C{list(LOSSES).index(loss)}" if loss else "black"
            for eigenvalues in row.arrays("spectrum"):
                line_of_loss[loss] = _plot_spectrum(axes, eigenvalues, color=colour)
        axes.set(title=title, ylim=(0, None))
    _label_axes(figure)
    legend = {name: line_of_loss[loss] for loss, name in LOSSES.items() if loss in line_of_loss}
    if legend:
        figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=len(LOSSES))


def _draw_sweep(sweep: Sweep, figure: Any) -> None:
    all_axes = panels(figure, len(sweep.rows), _SWEEP_COLUMNS)
    for axes, (dim, row) in zip(all_axes, sweep.rows.items(), strict=True):
        for eigenvalues in row.arrays("spectrum"):
            _plot_spectrum(axes, eigenvalues, color="C0")
        if dim in sweep.controls:
            control = mean_spectrum(sweep.controls[dim])
            _plot_spectrum(axes, control, color="C1", linestyle="--", label="quarter budget")
            axes.legend()
        axes.set(title=f"{dim} dimensions", xlim=(0, sweep.largest_dim))
    figure.axes[0].set_ylim(bottom=0)
    _label_axes(figure)


def _plot_spectrum(axes: Any, eigenvalues: np.ndarray, **style: Any) -> Any:
    [line] = axes.plot(np.arange(1, len(eigenvalues) + 1), eigenvalues, linewidth=1.2, **style)
    return line


def _label_axes(figure: Any) -> None:
    figure.supxlabel("eigenvalue number")
    figure.supylabel("eigenvalue")
