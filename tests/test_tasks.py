import numpy as np
import pytest

from levbench.tasks.cluster import scores
from levbench.tasks.throughput_report import break_even


def test_a_gamma_on_a_worked_case():
    # True cluster 0 is whole, 1 has lost a read of five, 2 shares with 3, and 3 is not scored.
    truth = np.array([0, 0, 1, 1, 1, 1, 1, 2, 2, 3, 3])
    labels = np.array([0, 0, 1, 1, 1, 1, 2, 3, 3, 3, 4])
    expected = {"a_0.6": 2 / 3, "a_0.9": 1 / 3, "a_1": 1 / 3, "clusters_per_true": 4 / 3}
    assert scores(labels, truth, 3) == pytest.approx(expected)


def test_break_even():
    assert break_even(embedded=10, compared=np.inf, exact=1000) == 201
    assert break_even(embedded=10, compared=999, exact=1000) == np.inf


@pytest.mark.parametrize(
    ("suite", "column", "least"),
    [("throughput", "pairs_per_s", 1), ("search", "top1", 0.99), ("cluster", "a_0.9", 0.9)],
)
def test_timed_suites_run_with_their_rivals(bench, suite, column, least):
    table = bench.run("binned-minhash[k=8]", suite=suite)
    assert set(table.status) <= {"ok", "skipped"} and table[column][0] > least
    assert table.status.iloc[-1] == "skipped" or table[column].iloc[-1] > least
