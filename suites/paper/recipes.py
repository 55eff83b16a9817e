"""One network under several recipes, which tells what is the network's and what the training's."""

import json
from collections import defaultdict

from levbench_baselines.esd_rule import ranks_agree, read_rank

from levbench.report.blocks import Block, Note, Table
from levbench.report.formatting import figure_of
from levbench.selector import Selector

from .sweep import Sweep, mean_spectrum

_ByRecipe = dict[str, Sweep]


def compare_recipes(sweeps: list[Sweep]) -> list[Block]:
    """A table and a conclusion for each method that was swept as far under several recipes."""
    groups: dict[str, _ByRecipe] = defaultdict(dict)
    for sweep in sweeps:
        params = {"training_pairs": "clusters"} | sweep.params  # an older row lacks the parameter
        if recipe := params.pop("recipe", None):
            method = sweep.widest.cell.implementation
            key = json.dumps([method, params, sweep.largest_dim], sort_keys=True)
            groups[key][recipe] = sweep
    compared = [group for group in groups.values() if len(group) > 1]
    return [block for group in compared for block in (_table(group), _conclusion(group))]


def _table(by_recipe: _ByRecipe) -> Table:
    first = next(iter(by_recipe.values()))
    selector = Selector.parse(first.label)
    selector.params.pop("recipe", None)
    header = ["recipe", "rank", "at a quarter of the budget", "drop", "AE_g", "AE_h"]
    body = [
        [
            recipe,
            str(sweep.verdict.rank),
            str(sweep.verdict.control_rank or "-"),
            "sharp" if _is_sharp(sweep) else "gradual",
            *(figure_of(sweep.widest, metric) for metric in ("ae_g", "ae_h")),
        ]
        for recipe, sweep in by_recipe.items()
    ]
    caption = f"Every row is the same network at {first.largest_dim} dimensions, on the same reads."
    return Table(f"{selector} by recipe", header, body, caption)


def _conclusion(by_recipe: _ByRecipe) -> Note:
    """What changes with the recipe belongs to the training. What does not may be the network's."""
    ranks = {recipe: sweep.verdict.rank for recipe, sweep in by_recipe.items()}
    least, most = min(ranks.values()), max(ranks.values())
    listed = " and ".join(f"{rank} under {recipe}" for recipe, rank in ranks.items())
    if not ranks_agree(most, least):
        rank = (
            f"The rank belongs to the training: it is {listed}. What belongs to the network is "
            f"room for at least {most} dimensions, so a drop at {least} is not its limit."
        )
    elif all(sweep.verdict.answer == "dimension" for sweep in by_recipe.values()):
        rank = f"The rank has settled at {listed}, so it may belong to the network."
    else:
        rank = f"The rank is {listed}, but it is no ESD, so it may belong to either."

    sharp = [recipe for recipe, sweep in by_recipe.items() if _is_sharp(sweep)]
    if len(sharp) == len(by_recipe):
        drop = "Every recipe ends in a sharp drop, so that shape may belong to the network."
    elif sharp:
        drop = f"The sharp drop belongs to the training, as only {' and '.join(sharp)} gives one."
    else:
        drop = "No recipe gives a sharp drop at this budget."
    return Note(f"{rank} {drop}")


def _is_sharp(sweep: Sweep) -> bool:
    return read_rank(mean_spectrum(sweep.widest)).is_sharp
