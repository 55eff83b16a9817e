from types import SimpleNamespace

import numpy as np
import pytest
from levbench_baselines.cgk import CGK

from levbench import Sequences


def by_definition(read, bits):
    pointer, written = 0, []
    for row in bits:
        if pointer < len(read):
            written.append(symbol := "ACGTN".index(read[pointer]))
            pointer += int(row[symbol])
        else:
            written.append(5)
    return written


@pytest.mark.parametrize("seed", range(6))
def test_cgk_is_its_definition(seed):
    rng = np.random.default_rng(seed)
    reads = ["".join(rng.choice(list("ACGTN"), n)) for n in [0, 32, *rng.integers(33, size=seed)]]
    method = CGK(tables=1 + seed % 3)
    method.fit(SimpleNamespace(seed=seed, width=32))
    walks = np.array([[by_definition(read, bits) for bits in method.bits] for read in reads])
    vectors = method.embed(Sequences.of(reads))
    assert walks.shape[2] == 96 and np.array_equal(vectors, walks.reshape(len(reads), -1))
    least = (walks != walks[::-1]).sum(2).min(1)
    assert np.array_equal(method.distance(vectors, vectors[::-1]), least)
    least_of_all = (walks[:, None] != walks[1:]).sum(3).min(2)
    assert np.array_equal(method.distance_all(vectors, vectors[1:]), least_of_all)
