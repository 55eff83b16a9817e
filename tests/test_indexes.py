import numpy as np
import pytest

from levbench import Method
from levbench.contracts.index import Space
from levbench.indexes import auto, brute_force
from levbench.indexes.auto import Auto
from levbench.indexes.lookup import Lookup
from levbench.metrics import METRICS


def method_with(metric, **members):
    return type("Made", (Method,), {"name": "made", "metric": metric, **members})()


def lookup(method, threads=1):
    return Lookup(Auto(), Space.of(method, threads))


def slowly(method, queries, items):
    return np.array([method.distance(np.tile(q, (len(items), 1)), items) for q in queries])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("metric", [*METRICS, "own"])
def test_brute_force_finds_the_nearest(metric, dtype, monkeypatch):
    monkeypatch.setattr(brute_force, "_TILE_BYTES", 1)
    monkeypatch.setattr(brute_force, "_TILE_QUERIES", 7)
    own = {"distance": lambda self, u, v: np.abs(u * 1.0 - v).max(1) + u[:, 0] * 1.0 * v[:, 0]}
    method, rng = method_with(metric, **own if metric == "own" else {}), np.random.default_rng(0)
    queries, items = (rng.integers(1, 6, (n, 40)).astype(dtype) for n in (17, 150))
    found = lookup(method).add(items[:100]).add(items[100:]).nearest(queries, 4)
    every = slowly(method, queries, items)
    assert np.take_along_axis(every, found, 1) == pytest.approx(np.sort(every)[:, :4], rel=1e-4)
    assert lookup(method).add(items[:2]).nearest(queries, 3)[:, 2].tolist() == [-1] * 17


@pytest.mark.parametrize("threads", [1, 2])
def test_inverted_lists_find_the_nearest_hashes(threads):
    method, rng = method_with("hamming"), np.random.default_rng(0)
    queries, items = (rng.integers(60, size=(n, 50), dtype=np.uint32) * 7919 for n in (20, 300))
    found, every = (
        lookup(method, threads).add(items).nearest(queries, 5),
        slowly(method, queries, items),
    )
    assert np.array_equal(np.take_along_axis(every, found, 1), np.sort(every)[:, :5])


def test_the_graph_finds_planted_neighbours(monkeypatch):
    monkeypatch.setattr(auto, "GRAPH_FROM", 500)
    rng = np.random.default_rng(0)
    items = rng.normal(size=(900, 16))
    graph = lookup(method_with("l2")).add(items[:400]).add(items[400:600]).add(items[600:])
    assert np.array_equal(
        graph.nearest(items + rng.normal(0, 0.05, items.shape), 2)[:, 0], range(900)
    )
    assert graph.nearest(items[7:8], 2)[0, 0] == 7


def test_plain_integers_are_not_taken_for_hashes():
    items = np.random.default_rng(0).integers(4, size=(1000, 60))
    assert np.array_equal(
        lookup(method_with("hamming")).add(items).nearest(items, 1)[:, 0], range(1000)
    )
