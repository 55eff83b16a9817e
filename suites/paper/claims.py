"""The paper's claims, each put as differences that it expects to be below zero."""

from collections.abc import Iterator
from typing import NamedTuple

from levbench import Section
from levbench.report.blocks import Block, Table
from levbench.report.intervals import Interval, difference, interval, signed_errors
from levbench.report.results import Results, Row

from .esd import sweeps
from .table1 import LOSSES, METRICS, NETWORKS, grid_of, published_esd, recipe_of

SEEDS = 5
SEQUENCES = 400_000
_LEVEL = 0.05  # a gain smaller than this share of the error counts as none
_CNNS = [net for net in NETWORKS if net != "gru"]


class Test(NamedTuple):
    what: str
    found: Interval | None = None  # None where the run lacks the cells
    seeds: int = 0


class Claims(Section):
    """A verdict on each of the paper's claims."""

    name = "claims"

    def report(self, results: Results) -> list[Block]:
        grid = {place: row for place, row in grid_of(results).items() if row.has("ae_h")}
        if not grid:
            return []
        rows = [(net, dim) for net in NETWORKS for dim in (80, published_esd(net))]

        def compare(what: str, a: tuple, b: tuple, metric: str = "ae_h", factor: float = 1) -> Test:
            seeds = len(set(grid[a].seeds) & set(grid[b].seeds)) if a in grid and b in grid else 0
            if not seeds:
                return Test(what)
            return Test(what, difference(results, grid[a], grid[b], metric, factor), seeds)

        def bias(what: str, row: Row | None) -> Test:
            if not row:
                return Test(what)
            found = interval(results, signed_errors(results, row, "ae_h"), "ae_h")
            return Test(what, found, len(row.seeds))

        def levelling() -> Iterator[Test]:
            for net in sorted({net for net, dim, _ in grid if dim > published_esd(net)}):
                esd, top = published_esd(net), max(dim for other, dim, _ in grid if other == net)
                for metric, name in METRICS.items():
                    what = f"{name}, {NETWORKS[net]}: {1 - _LEVEL:g} × ({esd}) - ({top})"
                    yield compare(what, (net, esd, "pnll"), (net, top, "pnll"), metric, 1 - _LEVEL)

        tests = {
            "PNLL has the lowest AE_h in every row": [
                compare(
                    f"{NETWORKS[net]} ({dim}): PNLL - {name}", (net, dim, "pnll"), (net, dim, loss)
                )
                for net, dim in rows
                for loss, name in LOSSES.items()
                if loss != "pnll"
            ],
            "For CNNs with PNLL, the ESD beats 80": [
                compare(
                    f"{name}, {NETWORKS[net]}: ({published_esd(net)}) - (80)",
                    (net, published_esd(net), "pnll"),
                    (net, 80, "pnll"),
                    metric,
                )
                for net in _CNNS
                for metric, name in METRICS.items()
            ],
            "Errors level off past the ESD": list(levelling()),
            "Width matters more than depth": [
                compare(
                    f"CNN-5-w ({wide}) - CNN-10 ({deep})",
                    ("cnn5w", wide, "pnll"),
                    ("cnn10", deep, "pnll"),
                )
                for wide, deep in ((80, 80), (published_esd("cnn5w"), published_esd("cnn10")))
            ],
            "REχ² is biased low": [
                bias(f"{NETWORKS[net]} ({dim}): estimate - truth", grid.get((net, dim, "chi2")))
                for net, dim in rows
            ],
        }
        trained = results.plan.sequences >= SEQUENCES
        settled = all(sweep.verdict.answer != "not converged" for sweep in sweeps(results))
        body = [
            line
            for claim, found in tests.items()
            for line in _lines(claim, found, trained and (settled or "level off" not in claim))
        ]
        caption = (
            f"On {results.plan.data.name}, with {recipe_of(grid)} and the {results.plan.budget} "
            "budget. Each claim is a set of differences in native error (AE_h unless stated) that the "
            "paper expects to be below zero. The one least favourable to it is shown, with its paired "
            "95% interval. A claim is reproduced if all are below zero, and not reproduced if any is "
            f"above. A verdict needs {SEEDS} seeds and {SEQUENCES:,} training sequences, and "
            "levelling off also a converged rank. The ESD here is the published one."
        )
        header = ["claim and evidence", "verdict", "95% interval"]
        return [Table("The paper's claims", header, body, caption, 2)]


def verdict(tests: list[Test], trained: bool) -> str:
    firm = [test.found for test in tests if test.found and test.seeds >= SEEDS and trained]
    if any(found.above_zero for found in firm):
        return "not reproduced"
    if tests and sum(found.below_zero for found in firm) == len(tests):
        return "reproduced"
    return "undecided"


def _lines(claim: str, tests: list[Test], trained: bool) -> list[list[str]]:
    made = [(test.found, test) for test in tests if test.found]
    if not made:
        return [[claim, "undecided", ""], ["· this run lacks the cells", "", ""]]
    # The comparison that decides the verdict comes before any that has too few seeds to.
    worst, test = max(
        made, key=lambda m: (m[0].above_zero and m[1].seeds >= SEEDS, m[0].mean + m[0].margin)
    )
    agree, against = sum(f.below_zero for f, _ in made), sum(f.above_zero for f, _ in made)
    lacks = [f"{len(tests) - len(made)} not run"] * (len(made) < len(tests))
    lacks += ["too few seeds"] * any(test.seeds < SEEDS for _, test in made)
    lacks += ["too little training"] * (not trained)
    tally = f"{agree} for, {against} against, {len(made) - agree - against} unclear"
    return [
        [claim, verdict(tests, trained), ""],
        [f"· {tally}", "", ""],
        *([[f"· {', '.join(lacks)}", "", ""]] if lacks else []),
        [f"· {test.what}", "", worst.span("+")],
    ]
