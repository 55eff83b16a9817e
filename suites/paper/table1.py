"""The paper's layout: networks by losses, with its published figures beside ours."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

import pandas as pd

from levbench import Section
from levbench.report.blocks import Block, Table
from levbench.report.formatting import amount, figure_of
from levbench.report.intervals import winner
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

Grid = dict[tuple[str, int, str], Row]  # by network, dimension and loss


@cache
def published() -> pd.DataFrame:
    with (files("levbench_suites.paper") / "published.csv").open() as file:
        return pd.read_csv(file, comment="#").set_index(["net", "dim", "loss", "metric"])


def published_esd(net: str) -> int:
    return max(dim for name, dim, *_ in published().index if name == net)


def grid_of(results: Results) -> Grid:
    """Fully trained `siamese` rows that differ from the first in network, dimension or loss."""
    grid: Grid = {}
    common = None
    for row in results.rows:
        rest = dict(row.cell.params)
        if (
            row.cell.implementation == "siamese"
            and isinstance(rest.get("dim"), int)
            and rest["share"] == 1
        ):
            place = rest.pop("net"), rest.pop("dim"), rest.pop("loss")
            common = common or rest
            if rest == common:
                grid.setdefault(place, row)
    return grid


def recipe_of(grid: Grid) -> str:
    params = next(iter(grid.values())).cell.params
    near = params.get("near", "auto")  # results stored before it was a parameter lack it
    return f"the {params['recipe']} recipe" + ("" if near == "auto" else f" at near={near:g}")


class Table1(Section):
    """Networks by losses, as in the paper's Table 1, with its published figures."""

    name = "table1"

    def report(self, results: Results) -> list[Block]:
        grid = grid_of(results)
        if not grid:
            return []
        networks = sorted(
            {key[:2] for key in grid}, key=lambda k: (list(NETWORKS).index(k[0]), k[1])
        )

        def measured(net: str, dim: int, metric: str) -> list[str]:
            rows = [grid.get((net, dim, loss)) for loss in LOSSES]
            best = winner(results, list(filter(None, rows)), metric)
            return [
                "* " * (row.cell.record == best) + figure_of(row, metric) if row else ""
                for row in rows
            ]

        def native(net: str, dim: int) -> list[list[str]]:
            lines = []
            for metric, name in METRICS.items():
                lines.append([name, *measured(net, dim, metric)])
                if (net, dim, "mse", metric) in published().index:
                    theirs = [published().loc[net, dim, loss, metric] for loss in LOSSES]
                    lines.append(
                        [f"{name} published", *(f"{m:.2f} ± {sd:.2f}" for m, sd in theirs)]
                    )
            return lines

        def calibrated(net: str, dim: int) -> list[list[str]]:
            return [
                [name, *measured(net, dim, f"{metric}_cal")] for metric, name in METRICS.items()
            ]

        def cost(net: str, dim: int) -> list[list[str]]:
            rows = [grid.get((net, dim, loss)) for loss in LOSSES]
            return [
                [name, *(amount(row.mean(metric)) if row else "" for row in rows)]
                for metric, name in results.times.items()
            ]

        def seeds(net: str, dim: int) -> list[list[str]]:
            rows = [grid.get((net, dim, loss)) for loss in LOSSES]
            return [["seeds", *(str(len(row.seeds)) if row else "" for row in rows)]]

        def layout(lines: Callable[[str, int], list[list[str]]], oracle: bool) -> list[list[str]]:
            body = [
                ["" if i else f"{NETWORKS[net]} ({dim})", *line]
                for net, dim in networks
                for i, line in enumerate(lines(net, dim) + seeds(net, dim) * results.uneven_seeds)
            ]
            for i, (metric, name) in enumerate(METRICS.items() if oracle else ()):
                body.append(
                    ["" if i else "oracle", name, *[f"{results.plan.data.oracle[metric]:.2f}"] * 4]
                )
            return body

        header = ["network (dim)", "figure", *LOSSES.values()]
        marks = "* marks a loss whose paired 95% interval excludes the runner-up in its row."
        native_caption = (
            f"Measured with {recipe_of(grid)}, as mean ± sd where there are several seeds. Lines "
            "marked published are not measured here: they are from Wei et al. (arXiv 2312.07931), on "
            f"their own pairs of real DNA Fountain reads. {marks} The class-median oracle is unranked."
        )
        cost_caption = "Fits run side by side."
        if "embed_per_s" in results.times:
            cost_caption += " Embedding is timed with nothing else running."
        native_title = "Native error, as in the paper's Table 1"
        return [
            Table(native_title, header, layout(native, True), native_caption, 2),
            Table("Calibrated error", header, layout(calibrated, True), marks, 2),
            Table("Cost on one thread", header, layout(cost, False), cost_caption, 2),
        ]

    def lays_out(self, results: Results) -> set[str]:
        """A preset has a name of its own, so it also keeps its row among the other methods."""
        shown = {row.cell.record for row in grid_of(results).values()}
        return {
            r.label for r in results.rows if r.cell.record in shown and r.cell.name == "siamese"
        }
