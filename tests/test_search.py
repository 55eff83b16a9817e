"""The search task's problems, choices and report, and its tools against the real programs."""

from shutil import which

import numpy as np
import pytest
from levbench_baselines.tools.bwa import Bwa
from levbench_baselines.tools.exact import ExactSearch
from levbench_baselines.tools.minimap2 import Minimap2
from rapidfuzz.distance import Levenshtein

from levbench import Context, Sequences
from levbench.contracts.index import Space
from levbench.data.unclustered import make_unclustered
from levbench.indexes.auto import Auto
from levbench.model import Model
from levbench.tasks import search_searchers
from levbench.tasks.search import SearchTask
from levbench.tasks.search_curve import Point, curve, frontier, spaced
from levbench.tasks.search_problems import (
    Queries,
    noisy_problem,
    problem_of_data,
    random_references,
    with_errors,
)
from levbench.tasks.search_searchers import OverBudget, ToolSearcher, tool_searchers
from tests.test_indexes import method_with

REFERENCES = random_references(300, 110)
ALIGNERS = [
    pytest.param(tool, marks=pytest.mark.skipif(not which(tool.name), reason="not installed"))
    for tool in (Minimap2, Bwa)
]


def context_of(data):
    return Context(data, 60, 0, None, Auto)


def model_with(embed):
    return Model(method_with("l1", embed=lambda self, reads: embed(reads)), None, {})


def test_errors_come_at_their_rate_and_in_equal_shares():
    noisy = with_errors(REFERENCES, 0.03, np.random.default_rng(0))
    edits = [Levenshtein.editops(a, b) for a, b in zip(REFERENCES, noisy, strict=True)]
    _, counts = np.unique([edit.tag for each in edits for edit in each], return_counts=True)
    assert counts / len(REFERENCES.codes) == pytest.approx([0.01] * 3, rel=0.2)
    assert with_errors(REFERENCES, 0, np.random.default_rng(0)).tolist() == REFERENCES.tolist()


def test_validation_and_test_reads_copy_different_references():
    problem = noisy_problem(REFERENCES, 10, 200)
    assert not set(problem.validation.answer) & set(problem.test.answer)


def test_a_tie_with_the_own_reference_counts_against_and_one_with_a_neighbour_is_right():
    found, edits = np.array([[0, 1], [0, 1], [-1, -1]]), np.array([[2, 3], [2, 2], [-1, -1]])
    own = Queries(REFERENCES[:3], np.zeros(3, int))
    assert [own.recall(found, edits, k) for k in (1, 2)] == [1 / 3, 2 / 3]
    neighbours = Queries(REFERENCES[:3], np.full(3, 7), np.full((3, 2), 2))
    assert neighbours.recall(found, edits, 2) == 3 / 6


def test_the_curve_keeps_points_that_gain_recall_and_are_well_apart():
    pairs = (0.5, 900), (0.4, 800), (0.8, 110), (0.9, 100), (0.901, 10)
    kept = frontier([Point(None, 1, 1, recall, rate) for recall, rate in pairs])
    assert [point.recall for point in kept] == [0.5, 0.8, 0.9]
    assert [point.recall for point in spaced(kept)] == [0.5, 0.9]


class Knows:
    """Finds the references of some reads alone."""

    def __init__(self, queries, seconds):
        self.answers, self.seconds = dict(zip(queries.reads, queries.answer, strict=True)), seconds

    def propose(self, reads, count):
        found = np.full((len(reads), count), -1)
        found[:, 0] = [self.answers.get(read, -1) for read in reads]
        return found, self.seconds * len(reads)


def test_test_reads_choose_nothing():
    problem = noisy_problem(REFERENCES, 10, 30)
    validated = Knows(problem.validation, 1e-2)
    preferred = curve([Knows(problem.test, 1e-3), validated], problem, seconds=1)[-1]
    assert preferred.searcher is validated and preferred.recall == 0


def test_a_searcher_that_is_too_slow_is_not_scored():
    problem = noisy_problem(REFERENCES, 10, 30)
    with pytest.raises(OverBudget, match="reads would take over"):
        curve([Knows(problem.validation, 100)], problem, seconds=1)


def test_verification_rescues_a_blind_method_and_the_unverified_figure_shows_it(tiny):
    blind = model_with(lambda reads: np.zeros((len(reads), 1)))
    metrics = SearchTask(pools="none").measure(blind, context_of(tiny)).metrics
    assert metrics["top1_unverified"] < 0.1
    assert (metrics["candidates"], metrics["top1"]) == (256, 1)


def test_a_read_beyond_a_fixed_width_is_a_miss(tiny):
    model = model_with(lambda reads: reads.padded(110))
    searcher = search_searchers.MethodSearcher(model, Auto(), model.embed(REFERENCES), 0)
    found, _ = searcher.propose(Sequences.of([REFERENCES[5] + "A", REFERENCES[7]]), 1)
    assert found.tolist() == [[-1], [7]]


def test_a_pool_beyond_the_budget_is_left_out_with_its_reason(tiny, monkeypatch):
    monkeypatch.setattr(search_searchers, "_MOST_VECTOR_BYTES", 500 * tiny.width)
    model = model_with(lambda reads: reads.padded(tiny.width))
    found = SearchTask(pools="100|1000", errors="2").measure(model, context_of(tiny))
    assert "n100_e2_top1" in found.metrics and "n1000_e2_top1" not in found.metrics
    assert "vectors would take" in found.settings["n1000_e2_left_out"]


def test_exact_search_finds_the_true_ten_nearest_of_unclustered_data():
    data = make_unclustered(with_errors(REFERENCES[[0] * 200], 0.2, np.random.default_rng(0)))
    problem = problem_of_data(data, 20)
    assert not set(problem.test.reads) & set(problem.references)
    metrics = SearchTask().measure_tool(ExactSearch(cutoff=110), context_of(data)).metrics
    assert (metrics["top10"], metrics["candidates"]) == (1, 10)


def test_exact_search_is_tuned_for_each_error_rate():
    searchers = tool_searchers(ExactSearch(), REFERENCES)
    [clean], [noisy] = (searchers(noisy_problem(REFERENCES, e, 50).validation) for e in (2, 24))
    assert clean.tool.cutoff < 10 < noisy.tool.cutoff


def test_auto_offers_inverted_lists_for_hashes_and_no_graph_for_few_vectors():
    def offered(metric, dtype):
        items, space = np.zeros((9, 4), dtype), Space(metric, None, None)
        return [index.name for index in Auto().alternatives(items, space)]

    assert offered("hamming", np.uint32) == ["brute-force", "inverted-lists"]
    assert offered("l2", np.float32) == ["brute-force"]


@pytest.mark.parametrize("aligner", ALIGNERS)
def test_an_aligner_finds_noisy_reads_on_the_forward_strand_alone(aligner):
    tool, queries = aligner(k=9), noisy_problem(REFERENCES, 10, 40).test
    searcher = ToolSearcher(tool, REFERENCES.tolist())
    found, seconds = searcher.propose(queries.reads, 4)
    assert np.mean(found[:, 0] == queries.answer) > 0.9
    assert tool.version()[0].isdigit() and tool.k == 9
    assert seconds == tool.query_seconds < tool.program_seconds and 1 < tool.peak_megabytes < 60
    turned = Sequences.of([*REFERENCES[:1].reverse_complement(), "ACG"])
    found, _ = searcher.propose(turned, 1)
    assert found[0, 0] != 0 and found[1, 0] == -1


@pytest.mark.parametrize("aligner", ALIGNERS)
def test_every_setting_of_an_aligner_runs(aligner):
    for setting in aligner().search_settings():
        searcher = ToolSearcher(aligner(**setting), REFERENCES.tolist())
        assert searcher.propose(REFERENCES[:3], 2)[0][:, 0].tolist() == [0, 1, 2]


def test_the_report_shows_the_sweep_and_what_was_chosen(bench):
    task = "search[pools=50,errors=2|30,queries=20]"
    table = bench.run("binned-minhash[k=8]", suite="search", task=task, tool="exact")
    assert (table["n50_e2_top1"] > 0.8).all() and (table["n50_e30_queries_per_s"] > 0).all()
    report = (bench.out / "report.md").read_text()
    assert "Top 1 among 50 references" in report and "cutoff=" in report
