import re

import numpy as np
import pytest

from levbench.cli.inspect import describe
from levbench.data.clean import unpack
from levbench.data.load import load_dataset
from levbench.data.profile import profile
from levbench.data.simulate import Simulation, simulate

LIKE_LCRC = (
    "fountain-sim[oligos=11745,length=200,primer=20,coverage=4,substitution=0.00129,"
    "insertion=0.00012,deletion=0.0002,long_deletion=0.00007,long_mean=12,n_rate=0]"
)
NO_ERRORS = dict.fromkeys(["substitution", "insertion", "deletion", "long_deletion", "n_rate"], 0)


def test_the_default_has_fountains_figures():
    clusters = simulate(Simulation(oligos=2000))
    for reference, _ in unpack(clusters):
        assert 0.45 <= (reference.count("G") + reference.count("C")) / 152 <= 0.55
        assert not re.search(r"(.)\1{3}", reference)
    reads = clusters.sizes - 1
    assert (reads.mean(), reads.var()) == pytest.approx((10, 10 + 10**2 / 8), rel=0.1)
    distances = profile([simulate(Simulation(oligos=2000, n_rate=0))]).distances
    shares = np.bincount(np.minimum(distances, 3)) / len(distances)
    assert shares == pytest.approx([0.68, 0.20, 0.07, 0.05], abs=0.015)


@pytest.mark.parametrize(
    ("rates", "wanted"),
    [
        ({"substitution": 0.01}, (0.01, 0, 0)),
        ({"n_rate": 0.01}, (0.01, 0, 0)),
        ({"insertion": 0.01}, (0, 0.01, 0)),
        ({"deletion": 0.01}, (0, 0, 0.01)),
        ({"long_deletion": 0.002, "long_mean": 5}, (0, 0, 0.01)),
    ],
)
def test_each_rate_is_met(rates, wanted):
    found = profile([simulate(Simulation(oligos=500, **NO_ERRORS | rates))])
    assert (found.substitution, found.insertion, found.deletion) == pytest.approx(wanted, abs=1e-3)


def test_the_seed_decides_the_reads():
    a, b, c = (list(simulate(Simulation(oligos=9, seed=seed)).sequences) for seed in (1, 1, 2))
    assert a == b != c


def test_lcrc_is_assigned_and_the_simulator_can_match_it(real):
    lcrc, simulated = load_dataset(real / "lcrc"), load_dataset(LIKE_LCRC)
    a, b = (profile([data.train, data.validation, data.test]) for data in (lcrc, simulated))
    assert len(a.distances) >= 0.995 * (len(a.distances) + sum(lcrc.set_aside.values()))
    p, q = (np.bincount(x.distances, minlength=200) / len(x.distances) for x in (a, b))
    assert abs(p - q).sum() / 2 <= 0.05
    assert 1 / 1.5 <= a.far_off / b.far_off <= 1.5


def test_cnr_has_its_known_profile(real):
    text = describe(real / "cnr", None)
    assert re.search(r"all +1,996 +55,876", text) and re.search(r"mean distance +6.35", text)
    assert "whole" not in text
