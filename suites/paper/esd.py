"""Spectra, and the search for the early-stopping dimension."""

import json
import shlex
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from levbench_baselines.esd_rule import (
    CONTROL_SHARE,
    SAMPLES_PER_RANK,
    Verdict,
    effective_rank,
    find_esd,
    read_rank,
)

from levbench import Section
from levbench.report.blocks import Block, Figure, Note, Table
from levbench.report.formatting import figure_of, panels
from levbench.report.results import Results, Row
from levbench.selector import Selector

from .table1 import LOSSES, METRICS, NETWORKS, grid_of, published_esd

_SPECTRUM = (
    "Sorted eigenvalues of cov(u_i - u_j) over unrelated test pairs, scaled to a mean of 1. "
    "A flat line uses every dimension alike. Dimensions past a fall to zero carry nothing."
)


class Spectra(Section):
    """A panel for each row of Table 1, and one for each other method."""

    name = "spectra"

    def report(self, results: Results) -> list[Block]:
        grid = grid_of(results)
        groups: dict[str, dict[str, Row]] = {}
        for (net, dim, loss), row in grid.items():
            groups.setdefault(f"{NETWORKS[net]} ({dim})", {})[loss] = row
        shown = {row.cell.record for row in grid.values()}
        groups |= {row.label: {"": row} for row in results.rows if row.cell.record not in shown}
        groups = {k: g for k, g in groups.items() if any(r.arrays("spectrum") for r in g.values())}

        def draw(figure: Any) -> None:
            lines = {}
            for axes, (title, group) in zip(
                panels(figure, len(groups), 4, False), groups.items(), strict=True
            ):
                for loss, row in group.items():
                    colour = f"C{list(LOSSES).index(loss)}" if loss else "black"
                    for values in row.arrays("spectrum"):
                        lines[loss] = _plot(axes, values, color=colour)
                axes.set(title=title, ylim=(0, None))
            _label(figure)
            if named := {name: lines[loss] for loss, name in LOSSES.items() if loss in lines}:
                figure.legend(named.values(), named.keys(), loc="outside upper center", ncols=4)

        height = 0.8 + 2.1 * -(-len(groups) // 4)
        return [Figure("Eigenvalue spectra", draw, _SPECTRUM, height)] if groups else []


@dataclass
class Sweep:
    """One method over several dimensions."""

    label: str
    params: dict[str, Any]
    samples: int
    rows: dict[int, Row] = field(default_factory=dict)
    controls: dict[int, Row] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        top = max(self.rows)
        control = _mean_spectrum(self.controls[top]) if top in self.controls else None
        return find_esd(_mean_spectrum(self.rows[top]), control, self.samples)


def sweeps(results: Results) -> list[Sweep]:
    found: dict[str, Sweep] = {}
    samples = min(results.plan.data.clusters["test"], results.plan.data.test_pairs // 2)
    for row in sorted(results.rows, key=lambda row: np.nan_to_num(row.mean("dimensions"))):
        params, written = dict(row.cell.params), Selector.parse(row.label)
        dim, share = params.pop("dim", None), params.pop("share", 1)
        if (
            isinstance(dim, int)
            and row.arrays("spectrum")
            and (share == 1 or share <= CONTROL_SHARE)
        ):
            kept = {k: v for k, v in written.params.items() if k not in ("dim", "share")}
            fresh = Sweep(str(Selector(written.name, kept)), params, samples)
            sweep = found.setdefault(json.dumps([row.cell.implementation, params]), fresh)
            (sweep.rows if share == 1 else sweep.controls)[dim] = row
    return [sweep for sweep in found.values() if sweep.rows]


class Esd(Section):
    """The early-stopping dimension of each method that was run at several dimensions."""

    name = "esd"

    def report(self, results: Results) -> list[Block]:
        return [
            block
            for sweep in sweeps(results)
            for block in (
                _answer(results, sweep),
                sweep_table(results, sweep),
                _sweep_spectra(sweep),
                _errors(sweep),
            )
        ]


def _answer(results: Results, sweep: Sweep) -> Note:
    plan, verdict, top = results.plan, sweep.verdict, max(sweep.rows)
    facts = f"At {top} dimensions the rank is {verdict.rank} "
    facts += f"(effective rank {verdict.effective_rank:.0f})"
    if verdict.control_rank is None:
        facts += ", with no shorter fit to compare."
    else:
        facts += f", against {verdict.control_rank} with a quarter of the training."
    if (net := sweep.params.get("net")) in NETWORKS:
        facts += f" The published ESD of {NETWORKS[net]} is {published_esd(net)}."
    if verdict.answer == "dimension" and plan.budget != "smoke":
        return Note(f"ESD of {sweep.label}: {verdict.rank}. {facts}", warning=True)

    command = shlex.join(["levbench", "run", "--suite", "esd", *plan.inputs.options()])
    method = Selector.parse(sweep.label)
    if sweep.samples < SAMPLES_PER_RANK * verdict.rank and plan.budget != "smoke":
        advice = (
            f"{sweep.samples} test clusters cap the rank by themselves, so it needs more clusters."
        )
    elif verdict.answer == "no sharp drop" and plan.budget != "smoke":
        wider = Selector(
            method.name, method.params | {"dim": str(2 * top), "share": f"1|{CONTROL_SHARE}"}
        )
        advice = f"To look further out: {command} --budget {plan.budget}"
        advice += f" --method {shlex.quote(str(wider))}"
    elif plan.budget == "paper" and verdict.control_rank is not None:
        advice = (
            f"To train longer, run a copy of the suite with sequences.paper = {4 * plan.sequences}"
        )
    else:
        advice = (
            f"To settle it: {command} --budget paper --seeds 1 --method {shlex.quote(sweep.label)}"
        )
    answer = "not converged" if plan.budget == "smoke" else verdict.answer
    return Note(f"ESD of {sweep.label}: {answer}. {facts} {advice}", warning=True)


def sweep_table(results: Results, sweep: Sweep) -> Table:
    rows = [(str(dim), row) for dim, row in sweep.rows.items()]
    rows += [(f"{dim}, quarter budget", row) for dim, row in sweep.controls.items()]
    body = [
        [
            results.name(row, name),
            str(read_rank(_mean_spectrum(row))[0]),
            f"{effective_rank(_mean_spectrum(row)):.1f}",
            *(figure_of(row, metric) for metric in ("ae_g", "ae_h", "ae_h_cal")),
        ]
        for name, row in rows
    ]
    header = ["dimension", "rank", "effective rank", "AE_g", "AE_h", "cal. AE_h"]
    caption = (
        "The rank counts eigenvalues before the drop, or above a tenth of the plateau. The "
        "effective rank is the number of equal eigenvalues with the same entropy."
    )
    return Table(f"{sweep.label} by dimension", header, body, caption)


def _sweep_spectra(sweep: Sweep) -> Figure:
    def draw(figure: Any) -> None:
        for axes, (dim, row) in zip(
            panels(figure, len(sweep.rows), 3), sweep.rows.items(), strict=True
        ):
            for values in row.arrays("spectrum"):
                _plot(axes, values, color="C0")
            if dim in sweep.controls:
                control = _mean_spectrum(sweep.controls[dim])
                _plot(axes, control, color="C1", linestyle="--", label="quarter budget")
                axes.legend()
            axes.set(title=f"{dim} dimensions", xlim=(0, max(sweep.rows)))
        figure.axes[0].set_ylim(bottom=0)
        _label(figure)

    caption = f"{_SPECTRUM} Past the early-stopping dimension (ESD), that fall stays in one place."
    return Figure(f"{sweep.label}: spectra", draw, caption, 0.6 + 2 * -(-len(sweep.rows) // 3))


def _errors(sweep: Sweep) -> Figure:
    native = all(row.has("ae_h") for row in sweep.rows.values())
    meaning = {"ae_g": "all pairs", "ae_h": "homologous pairs"}

    def draw(figure: Any) -> None:
        for axes, (metric, name) in zip(figure.subplots(1, 2), METRICS.items(), strict=True):
            values = [
                row.values(metric if native else f"{metric}_cal") for row in sweep.rows.values()
            ]
            spread = [each.std(ddof=1) if len(each) > 1 else 0 for each in values]
            axes.errorbar(list(sweep.rows), [each.mean() for each in values], spread, marker="o")
            axes.axvline(sweep.verdict.rank, color="C1", linestyle="--", label="measured rank")
            if (net := sweep.params.get("net")) in NETWORKS:
                axes.axvline(
                    published_esd(net), color="black", linestyle=":", label="published ESD"
                )
            axes.set(xlabel="embedding dimension", ylabel=f"{name}, {meaning[metric]} (edits)")
        axes.legend()

    caption = (
        f"{'Native' if native else 'Calibrated'} mean absolute error on test pairs; lower is "
        "better. Bars are one sd, where there are several seeds. The paper expects no gain past "
        "the ESD."
    )
    return Figure(f"{sweep.label}: error against dimension", draw, caption, 3.4)


def _mean_spectrum(row: Row) -> np.ndarray:
    return np.mean(row.arrays("spectrum"), axis=0)


def _plot(axes: Any, values: np.ndarray, **style: Any) -> Any:
    return axes.plot(np.arange(1, len(values) + 1), values, linewidth=1.2, **style)[0]


def _label(figure: Any) -> None:
    figure.supxlabel("eigenvalue number")
    figure.supylabel("eigenvalue")
