import numpy as np
import pytest

from levbench.tasks.throughput_report import break_even


def test_break_even():
    assert break_even(embedded=10, compared=np.inf, exact=1000) == 201
    assert break_even(embedded=10, compared=999, exact=1000) == np.inf


@pytest.mark.parametrize(
    ("suite", "column", "least"),
    [("throughput", "pairs_per_s", 1), ("search", "top1", 0.99)],
)
def test_timed_suites_run_with_their_rivals(bench, suite, column, least):
    table = bench.run("binned-minhash[k=8]", suite=suite)
    assert set(table.status) <= {"ok", "skipped"} and table[column][0] > least
    assert table.status.iloc[-1] == "skipped" or table[column].iloc[-1] > least
