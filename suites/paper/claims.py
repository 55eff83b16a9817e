"""The paper's claims, each put as differences that it expects to be below zero."""

import shlex
from math import inf
from typing import NamedTuple

from levbench import Section
from levbench.report.blocks import Block, Note, Table
from levbench.report.intervals import (
    Interval,
    difference,
    has_estimates,
    interval,
    shared_seeds,
    signed_errors,
)
from levbench.report.results import Results, Row

from .sweep import sweeps
from .table1 import (
    BASE_DIM,
    LOSSES,
    METRICS,
    NETWORKS,
    Grid,
    GridKey,
    grid_of,
    network_label,
    published_esd,
    published_networks,
    recipe_of,
)

# A verdict needs at least this much evidence, so that a quick run decides nothing.
MIN_SEEDS = 3  # Student's t widens the interval of so few, by 4.3 standard errors to each side
MIN_SEQUENCES = 400_000

_NEGLIGIBLE_GAIN = 0.05  # a gain smaller than this share of the error counts as none
_CNNS = [net for net in NETWORKS if net != "gru"]


class Comparison(NamedTuple):
    """A difference that the paper expects to be below zero.

    Attributes:
        description: What is subtracted from what.
        interval: Its 95% interval, or None if the run lacks the cells.
        seeds: How many seeds it rests on.
    """

    description: str
    interval: Interval | None = None
    seeds: int = 0


class Claim(NamedTuple):
    """One of the paper's claims, with the evidence that a run has on it.

    Attributes:
        statement: The claim in words.
        comparisons: The differences that are all below zero if it holds.
        is_trained: Whether the fits had enough training to decide it.
    """

    statement: str
    comparisons: list[Comparison]
    is_trained: bool


class Claims(Section):
    """A verdict on each of the paper's claims."""

    name = "claims"

    def report(self, results: Results) -> list[Block]:
        """One table of verdicts and evidence, or nothing if no cell of Table 1 has an error.

        A run that is too small to decide any claim gets a line that says what would.
        """
        grid = {key: row for key, row in grid_of(results).items() if _is_evidence(results, row)}
        if not grid:
            return []
        seeds = max(len(row.seeds) for row in grid.values())
        if results.plan.sequences < MIN_SEQUENCES or seeds < MIN_SEEDS:
            return [_how_to_decide(results)]
        body = [line for claim in _claims(results, grid) for line in _table_lines(claim)]
        caption = (
            f"On {results.plan.data.name}, with {recipe_of(grid)} and the {results.plan.budget} "
            "budget. Each claim is a set of differences in native error (AE_h unless stated) that "
            "the paper expects to be below zero. The one least favourable to it is shown, with its "
            "paired 95% interval. A claim is reproduced if all are below zero, and not reproduced "
            f"if any is above. A verdict needs {MIN_SEEDS} seeds and {MIN_SEQUENCES:,} training "
            "sequences, and levelling off also a converged rank. The ESD is the early-stopping "
            "dimension, past which more dimensions go unused. Here it is the published one."
        )
        header = ["claim and evidence", "verdict", "95% interval"]
        return [Table("The paper's claims", header, body, caption, labels=2)]


def verdict(claim: Claim) -> str:
    """Whether the claim is "reproduced", "not reproduced" or "undecided".

    Only a comparison with enough seeds and training counts. One that is above zero refutes the
    claim, but to reproduce it every comparison must count and be below zero.
    """
    if not claim.is_trained or not claim.comparisons:
        return "undecided"
    counted = [
        each.interval for each in claim.comparisons if each.interval and each.seeds >= MIN_SEEDS
    ]
    if any(each.above_zero for each in counted):
        return "not reproduced"
    if len(counted) == len(claim.comparisons) and all(each.below_zero for each in counted):
        return "reproduced"
    return "undecided"


def _is_evidence(results: Results, row: Row) -> bool:
    """A row from another folder counts only if it had the same pairs and the same training."""
    same_budget = row.cell.borrowed_sequences in (0, results.plan.sequences)
    return has_estimates(row, "ae_h") and same_budget


def _how_to_decide(results: Results) -> Note:
    command = shlex.join(["levbench", "run", "--suite", "table1", *results.plan.inputs.options()])
    return Note(
        f"This run is too small to test the paper's claims. They need {MIN_SEQUENCES:,} training "
        f"sequences and {MIN_SEEDS} seeds: {command} --budget full --seeds {MIN_SEEDS}"
    )


def _claims(results: Results, grid: Grid) -> list[Claim]:
    is_trained = results.plan.sequences >= MIN_SEQUENCES
    in_grid = {row.cell.record for row in grid.values()}
    is_converged = all(
        sweep.verdict.answer != "not converged"
        for sweep in sweeps(results)
        if sweep.widest.cell.record in in_grid  # another recipe's rank says nothing of these rows
    )
    return [
        Claim(
            "PNLL has the lowest AE_h in every row", _pnll_against_rest(results, grid), is_trained
        ),
        Claim(
            f"For CNNs with PNLL, the ESD beats {BASE_DIM}",
            _esd_against_base(results, grid),
            is_trained,
        ),
        Claim(
            "Errors level off past the ESD",
            _esd_against_largest(results, grid),
            is_trained and is_converged,
        ),
        Claim("Width matters more than depth", _wide_against_deep(results, grid), is_trained),
        Claim("REχ² is biased low", _chi2_against_truth(results, grid), is_trained),
    ]


def _pnll_against_rest(results: Results, grid: Grid) -> list[Comparison]:
    comparisons = []
    for net, dim in published_networks():
        for loss, name in LOSSES.items():
            if loss != "pnll":
                description = f"{network_label(net, dim)}: PNLL - {name}"
                pnll, other = GridKey(net, dim, "pnll"), GridKey(net, dim, loss)
                comparisons.append(_compare(results, grid, description, pnll, other))
    return comparisons


def _esd_against_base(results: Results, grid: Grid) -> list[Comparison]:
    comparisons = []
    for net in _CNNS:
        esd, base = GridKey(net, published_esd(net), "pnll"), GridKey(net, BASE_DIM, "pnll")
        for metric, name in METRICS.items():
            description = f"{name}, {NETWORKS[net]}: ({esd.dim}) - ({base.dim})"
            comparisons.append(_compare(results, grid, description, esd, base, metric))
    return comparisons


def _esd_against_largest(results: Results, grid: Grid) -> list[Comparison]:
    """Each is below zero if the largest dimension gains next to nothing over the ESD."""
    comparisons, factor = [], 1 - _NEGLIGIBLE_GAIN
    for net in sorted({key.net for key in grid if key.dim > published_esd(key.net)}):
        esd = GridKey(net, published_esd(net), "pnll")
        largest = GridKey(net, max(key.dim for key in grid if key.net == net), "pnll")
        for metric, name in METRICS.items():
            description = f"{name}, {NETWORKS[net]}: {factor:g} × ({esd.dim}) - ({largest.dim})"
            comparisons.append(_compare(results, grid, description, esd, largest, metric, factor))
    return comparisons


def _wide_against_deep(results: Results, grid: Grid) -> list[Comparison]:
    comparisons = []
    esds = published_esd("cnn5w"), published_esd("cnn10")
    for wide_dim, deep_dim in (BASE_DIM, BASE_DIM), esds:
        wide, deep = GridKey("cnn5w", wide_dim, "pnll"), GridKey("cnn10", deep_dim, "pnll")
        description = f"{network_label(wide.net, wide.dim)} - {network_label(deep.net, deep.dim)}"
        comparisons.append(_compare(results, grid, description, wide, deep))
    return comparisons


def _chi2_against_truth(results: Results, grid: Grid) -> list[Comparison]:
    comparisons = []
    for net, dim in published_networks():
        description = f"{network_label(net, dim)}: estimate - truth"
        if row := grid.get(GridKey(net, dim, "chi2")):
            bias = interval(results, signed_errors(results, row, "ae_h"), "ae_h")
            comparisons.append(Comparison(description, bias, len(row.seeds)))
        else:
            comparisons.append(Comparison(description))
    return comparisons


def _compare(
    results: Results,
    grid: Grid,
    description: str,
    a: GridKey,
    b: GridKey,
    metric: str = "ae_h",
    factor: float = 1,
) -> Comparison:
    """`factor` times the error of cell a, less that of cell b, on the seeds that they share."""
    seeds = shared_seeds(grid[a], grid[b]) if a in grid and b in grid else []
    if not seeds:
        return Comparison(description)
    return Comparison(
        description, difference(results, grid[a], grid[b], metric, factor), len(seeds)
    )


def _table_lines(claim: Claim) -> list[list[str]]:
    """The verdict, a tally, what the evidence lacks, and the least favourable comparison."""
    intervals = [each.interval for each in claim.comparisons if each.interval]
    lines = [[claim.statement, verdict(claim), ""]]
    worst = max(claim.comparisons, key=_weight_against, default=None)
    if worst is None or worst.interval is None:
        return [*lines, ["· this run lacks the cells", "", ""]]
    lines.append([f"· {_tally(intervals)}", "", ""])
    if shortfalls := _shortfalls(claim):
        lines.append([f"· {', '.join(shortfalls)}", "", ""])
    return [*lines, [f"· {worst.description}", "", worst.interval.span("+")]]


def _weight_against(comparison: Comparison) -> tuple[bool, float]:
    """A sort key: whether it has the seeds to refute the claim and does, then its upper end."""
    if comparison.interval is None:
        return False, -inf
    refutes = comparison.interval.above_zero and comparison.seeds >= MIN_SEEDS
    return refutes, comparison.interval.mean + comparison.interval.margin


def _tally(intervals: list[Interval]) -> str:
    in_favour = sum(each.below_zero for each in intervals)
    against = sum(each.above_zero for each in intervals)
    return f"{in_favour} for, {against} against, {len(intervals) - in_favour - against} unclear"


def _shortfalls(claim: Claim) -> list[str]:
    shortfalls = []
    if not_run := sum(each.interval is None for each in claim.comparisons):
        shortfalls.append(f"{not_run} not run")
    if any(each.interval and each.seeds < MIN_SEEDS for each in claim.comparisons):
        shortfalls.append("too few seeds")
    if not claim.is_trained:
        shortfalls.append("too little training")
    return shortfalls
