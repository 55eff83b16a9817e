"""The study of which part of the recipe decides the rank."""

from dataclasses import replace

import pytest
from levbench_baselines.neural.trainer import RECIPES

from benchmarks.esd_study import OTHER, PARTS, Changed, Trial, read_table, run_study, trials_in
from tests.conftest import TINY


@pytest.mark.parametrize("recipe", OTHER)
def test_the_parts_together_turn_each_recipe_into_the_other(recipe):
    assert Changed(recipe=recipe).training_recipe() == RECIPES[recipe]
    changed = Changed(recipe=recipe, change=" ".join(PARTS))
    assert changed.training_recipe() == RECIPES[OTHER[recipe]]


def test_a_change_may_set_a_field():
    changed = Changed(recipe="published", change="adam_rate=1e-4 size=64").training_recipe()
    assert changed == replace(RECIPES["published"], adam_rate=1e-4, size=64)


def test_a_stopped_study_carries_on(tmp_path):
    out = tmp_path / "study.csv"
    trials = [Trial("published", change, 600, dim=8) for change in ("", "pairs size")]
    run_study(trials[:1], out, TINY, jobs=1, device="cpu")
    run_study(trials, out, TINY, jobs=1, device="cpu")
    assert trials_in(out) == trials
    table = read_table(out)
    assert table["rank"].between(1, 8).all() and table.ae_g.nunique() == 2
