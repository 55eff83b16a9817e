"""Each index, called through `Lookup`, against a slow and obvious search."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levbench import Method, all_pairs
from levbench.contracts.index import NOT_FOUND, Index, Space
from levbench.errors import Skip, UserError
from levbench.indexes import auto, inverted_lists
from levbench.indexes.auto import Auto
from levbench.indexes.brute_force import BruteForce
from levbench.indexes.graph import Graph
from levbench.indexes.inverted_lists import InvertedLists
from levbench.indexes.lookup import Lookup
from levbench.indexes.sieve import Sieve
from levbench.metrics import EUCLIDEAN_METRICS, METRICS

seeded = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def own_distance(self, u, v):
    return np.abs(u * 1.0 - v).max(1) + u[:, 0] * 1.0 * v[:, 0]


def method_with(metric, **members):
    return type("Made", (Method,), {"name": "made", "metric": metric, **members})()


def space_of(metric, threads=1):
    members = {"distance": own_distance} if metric == "own" else {}
    return Space.of(method_with(metric, **members), threads)


@st.composite
def searches(draw, values, most_items):
    """Queries, items in the two batches in which they are added, and k."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    width = draw(st.integers(1, 40))
    queries = rng.choice(values, (draw(st.integers(1, 17)), width))
    items = rng.choice(values, (draw(st.integers(1, most_items)), width))
    return queries, np.split(items, [draw(st.integers(0, len(items)))]), draw(st.integers(1, 6))


def check(index, space, search, finds_below=np.inf):
    """The index must give the k nearest items, of those that are nearer than `finds_below`."""
    queries, batches, k = search
    found = Lookup(index, space).add(batches[0]).add(batches[1]).nearest(queries, k)
    assert found.shape == (len(queries), k)
    items = np.concatenate(batches)
    for query, row in zip(queries, found.tolist(), strict=True):
        distances = space.distance(np.tile(query, (len(items), 1)), items)
        least = sorted(distances[distances < finds_below])[:k]
        chosen, rest = row[: len(least)], row[len(least) :]
        assert len(set(chosen) - {NOT_FOUND}) == len(least) and set(rest) <= {NOT_FOUND}
        assert distances[chosen] == pytest.approx(least, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("metric", "dtype"),
    [
        *product([*METRICS, "own"], [bool, np.uint8]),
        *product(["l1", "hamming", "own", *EUCLIDEAN_METRICS], [np.float16, np.float32]),
    ],
)
@seeded
@given(data=st.data())
def test_brute_force_is_exact(metric, dtype, data):
    search = data.draw(searches(np.arange(6).astype(dtype), most_items=150))
    with pytest.MonkeyPatch.context() as patch:  # so that a search spans several tiles
        patch.setattr(all_pairs, "_TILE_SIDE", 13)
        check(BruteForce(), space_of(metric), search)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", [np.uint32, np.int64])
@seeded
@given(data=st.data())
def test_inverted_lists_are_exact_among_items_that_share_an_entry(dtype, threads, data):
    search = data.draw(searches(np.arange(-30, 30).astype(dtype) * 7919, most_items=200))
    width = search[0].shape[1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inverted_lists, "_QUERIES_AT_ONCE", 7)
        check(InvertedLists(), space_of("hamming", threads), search, finds_below=width)


def test_the_sieve_shortlists_by_one_quarter_and_orders_by_the_whole():
    items = np.random.default_rng(0).integers(256, size=(500, 64), dtype=np.uint8)
    items[1, :16], items[2, 16:] = items[0, :16], items[0, 16:]
    items[2, :16] = ~items[0, :16]
    for quarter, nearest in (1, [0, 1]), (2, [0, 2]):
        sieve = Sieve(quarter=quarter)
        sieve.build(items, space_of("bit-hamming"))
        assert sieve.nearest(items[:1], 2).tolist() == [nearest]


def test_in_inverted_lists_one_rare_entry_outweighs_many_common_ones():
    items = np.random.default_rng(0).integers(2**32, size=(200, 12), dtype=np.uint32)
    items[:, :10] = 7  # as a primer would give
    query = items[150:151].copy()
    query[0, -1] += 1
    assert Lookup(InvertedLists(), space_of("hamming")).add(items).nearest(query, 1) == [[150]]


@pytest.mark.parametrize("metric", EUCLIDEAN_METRICS)
@seeded
@given(search=searches(np.random.default_rng(0).normal(size=1000), most_items=30))
def test_the_graph_is_exact_on_few_items(metric, search):
    check(Graph(), space_of(metric), search)


@pytest.mark.parametrize("index", [Graph, Auto])
def test_a_growing_graph_finds_planted_neighbours(index, monkeypatch):
    monkeypatch.setattr(auto, "GRAPH_FROM", 500)
    rng = np.random.default_rng(0)
    items = rng.normal(size=(900, 16))
    lookup = Lookup(index(), space_of("l2")).add(items[:400]).add(items[400:600]).add(items[600:])
    queries = items + rng.normal(0, 0.05, items.shape)
    assert np.array_equal(lookup.nearest(queries, 2)[:, 0], range(900))


@pytest.mark.parametrize("metric", [*METRICS, "own"])
@seeded
@given(search=searches(np.arange(6, dtype=np.uint8), most_items=150))
def test_auto_is_exact_on_few_small_numbers(metric, search):
    check(Auto(), space_of(metric), search)


@pytest.mark.parametrize(
    ("index", "metric", "dtype"),
    [
        *((InvertedLists, metric, np.uint32) for metric in ("l1", "own", *EUCLIDEAN_METRICS)),
        (InvertedLists, "hamming", np.float32),
        *((Graph, metric, np.float32) for metric in ("l1", "hamming", "own")),
    ],
)
def test_an_index_skips_a_space_that_it_cannot_serve(index, metric, dtype):
    with pytest.raises(Skip, match=f"the {index.name} index serves only"):
        Lookup(index(), space_of(metric)).add(np.ones((3, 4), dtype))


@pytest.mark.parametrize(
    ("metric", "dtype", "values", "count", "chosen"),
    [
        pytest.param("hamming", np.uint32, 2**32, 600, "inverted-lists", id="hashes"),
        pytest.param("hamming", np.int64, 4, 600, "brute-force", id="repeated integers"),
        pytest.param("hamming", np.uint8, 256, 600, "brute-force", id="bytes"),
        pytest.param("l2", np.float32, 100, 499, "brute-force", id="few vectors"),
        pytest.param("l2", np.float32, 100, 500, "graph[expansion=256]", id="many vectors"),
        pytest.param("l1", np.float32, 100, 600, "brute-force", id="not Euclidean"),
        pytest.param("own", np.float32, 100, 600, "brute-force", id="own distance"),
    ],
)
def test_auto_says_what_it_chose(metric, dtype, values, count, chosen, monkeypatch):
    monkeypatch.setattr(auto, "GRAPH_FROM", 500)
    items = np.random.default_rng(0).integers(values, size=(count, 20)).astype(dtype)
    assert Lookup(Auto(), space_of(metric)).add(items).index.description() == chosen


class Fixed(Index):
    """Gives the same answer to any query."""

    name = "fixed"

    def build(self, items, space):
        pass

    def nearest(self, queries, k):
        return self.answer


def look_up(answer):
    """Two queries for their two nearest of three items."""
    index = Fixed()
    index.answer = answer
    return Lookup(index, space_of("l2")).add(np.eye(3)).nearest(np.eye(3)[:2], 2)


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(None, id="nothing"),
        pytest.param([[0, 1]], id="too few rows"),
        pytest.param([[0], [1]], id="too few columns"),
        pytest.param([[0, 1], [1]], id="rows of unlike lengths"),
        pytest.param([[0.0, 1.0], [1.0, 0.0]], id="not integers"),
        pytest.param([[0, 3], [1, 0]], id="past the last item"),
        pytest.param([[0, -2], [1, 0]], id="negative"),
    ],
)
def test_lookup_refuses_a_wrong_answer(answer):
    with pytest.raises(UserError, match=r"the fixed index gave .* must give \(2, 2\) row numbers"):
        look_up(answer)


def test_lookup_takes_a_list_with_gaps():
    assert look_up([[0, NOT_FOUND], [1, 2]]).tolist() == [[0, NOT_FOUND], [1, 2]]


def test_lookup_asks_no_index_about_nothing():
    lookup = Lookup(Fixed(), space_of("l2"))
    assert lookup.nearest(np.eye(2), 1).tolist() == [[NOT_FOUND]] * 2
    assert lookup.add(np.eye(2)).nearest(np.empty((0, 2)), 3).shape == (0, 3)
