"""The sections on the early-stopping dimension (ESD), past which more dimensions go unused."""

import shlex
from functools import partial
from typing import Any

from levbench_baselines.esd_rule import CONTROL_SHARE, SAMPLES_PER_RANK, effective_rank, read_rank

from levbench import Section
from levbench.records import Plan
from levbench.report import terms
from levbench.report.blocks import Block, Figure, Note, Table
from levbench.report.formatting import figure_of
from levbench.report.results import Results
from levbench.selector import Selector

from .recipes import compare_recipes
from .spectra import spectra_by_dimension, spectra_by_method
from .sweep import Sweep, mean_spectrum, sweeps
from .table1 import METRICS, NETWORKS, published_esd

_PAIRS_COVERED = {"ae_g": "all pairs", "ae_h": "homologous pairs"}
_LONGER_TRAINING = 4  # times the budget, so that the present fit is as long as the next control
_PAPER_SEQUENCES = 3_000_000  # in the `paper` budget


class Spectra(Section):
    """A panel for each row of Table 1, and one for each other method."""

    name = "spectra"

    def report(self, results: Results) -> list[Block]:
        """One figure of eigenvalues, or nothing if no row has a spectrum."""
        figure = spectra_by_method(results)
        return [figure] if figure else []


class Esd(Section):
    """The early-stopping dimension of each method that was run at several dimensions."""

    name = "esd"

    def report(self, results: Results) -> list[Block]:
        """The recipes side by side, then each sweep's answer, table, spectra and errors."""
        found = sweeps(results)
        blocks = [] if results.plan.budget == "smoke" else compare_recipes(found)
        for sweep in found:
            blocks += [
                _answer(results.plan, sweep),
                sweep_table(results, sweep),
                spectra_by_dimension(sweep),
                _error_figure(sweep),
            ]
        return blocks


def sweep_table(results: Results, sweep: Sweep) -> Table:
    """The ranks and errors at each dimension of a sweep, and then those of its controls."""
    rows = [(str(dim), row) for dim, row in sweep.rows.items()]
    rows += [(f"{dim}, quarter budget", row) for dim, row in sweep.controls.items()]
    body = [
        [
            results.name(row, name),
            str(read_rank(mean_spectrum(row)).size),
            f"{effective_rank(mean_spectrum(row)):.1f}",
            *(figure_of(row, metric) for metric in ("ae_g", "ae_h", "ae_h_cal")),
        ]
        for name, row in rows
    ]
    header = ["dimension", "rank", "effective rank", "AE_g", "AE_h", "cal. AE_h"]
    caption = (
        "The rank counts eigenvalues before the drop, or above a tenth of the plateau. The "
        "effective rank is the number of equal eigenvalues with the same entropy."
    )
    defined = [*terms.of_absolute_errors(results), terms.NATIVE, terms.CALIBRATED]
    return Table(f"{sweep.label} by dimension", header, body, caption, terms=defined)


def _answer(plan: Plan, sweep: Sweep) -> Note:
    """The ESD with its evidence, or why there is none and what to run next."""
    # A smoke run trains too little for its rank to mean anything.
    answer = "not converged" if plan.budget == "smoke" else sweep.verdict.answer
    if answer == "dimension":
        text = f"{sweep.verdict.rank}. {_evidence(sweep)}"
    else:
        text = f"{answer}. {_evidence(sweep)} {_advice(plan, sweep)}"
    return Note(f"ESD of {sweep.label}: {text}", warning=True)


def _evidence(sweep: Sweep) -> str:
    verdict = sweep.verdict
    text = (
        f"At {sweep.largest_dim} dimensions the rank is {verdict.rank} "
        f"(effective rank {verdict.effective_rank:.0f})"
    )
    if verdict.control_rank is None:
        text += ", with no shorter fit to compare."
    else:
        text += f", against {verdict.control_rank} with a quarter of the training."
    if (net := sweep.params.get("net")) in NETWORKS:
        text += f" The published ESD of {NETWORKS[net]} is {published_esd(net)}."
    return text


def _advice(plan: Plan, sweep: Sweep) -> str:
    """The two fits that could give an ESD, for a sweep that has none. They always train longer."""
    verdict, dim, purpose = sweep.verdict, sweep.largest_dim, "To settle it"
    if plan.budget != "smoke" and sweep.samples < SAMPLES_PER_RANK * verdict.rank:
        purpose = f"{sweep.samples} test clusters cap the rank, so add clusters and train longer"
    elif plan.budget != "smoke" and verdict.answer == "no sharp drop":
        dim, purpose = 2 * dim, "To look further out"

    longer = _LONGER_TRAINING * plan.sequences
    budget = "paper" if longer <= _PAPER_SEQUENCES else str(longer)
    method = Selector.parse(sweep.label)
    fits = Selector(method.name, method.params | {"dim": str(dim), "share": f"1|{CONTROL_SHARE}"})
    options = [*plan.inputs.options(), "--budget", budget, "--seeds", "1", "--method", str(fits)]
    return f"{purpose}: {shlex.join(['levbench', 'run', '--suite', 'esd', *options])}"


def _error_figure(sweep: Sweep) -> Figure:
    is_native = all(row.has("ae_h") for row in sweep.rows.values())
    caption = (
        f"{'Native' if is_native else 'Calibrated'} mean absolute error on test pairs; lower is "
        "better. Bars are one sd, where there are several seeds. The paper expects no gain past "
        "the ESD."
    )
    draw = partial(_draw_errors, sweep, is_native)
    return Figure(f"{sweep.label}: error against dimension", draw, caption, height=3.4)


def _draw_errors(sweep: Sweep, is_native: bool, figure: Any) -> None:
    for axes, (metric, name) in zip(figure.subplots(1, 2), METRICS.items(), strict=True):
        shown = metric if is_native else f"{metric}_cal"
        errors = [row.values(shown) for row in sweep.rows.values()]
        means = [by_seed.mean() for by_seed in errors]
        deviations = [by_seed.std(ddof=1) if len(by_seed) > 1 else 0 for by_seed in errors]
        axes.errorbar(list(sweep.rows), means, deviations, marker="o")
        axes.axvline(sweep.verdict.rank, color="C1", linestyle="--", label="measured rank")
        if (net := sweep.params.get("net")) in NETWORKS:
            axes.axvline(published_esd(net), color="black", linestyle=":", label="published ESD")
        axes.set(xlabel="embedding dimension", ylabel=f"{name}, {_PAIRS_COVERED[metric]} (edits)")
    axes.legend()
