"""The cluster suite: its hard pools, its scores, its rivals and its report."""

from collections import Counter
from pathlib import Path
from shutil import which
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from levbench_baselines.tools.abpoa import AbPoa
from levbench_baselines.tools.cd_hit import CdHit, labels_in
from levbench_baselines.tools.mmseqs2 import Mmseqs2
from levbench_baselines.tools.program import OverTime
from levbench_baselines.tools.tunable import SWITCH, Option, Tunable
from levbench_baselines.tools.vsearch import Vsearch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from benchmarks.cluster import COLUMNS, on_simulated_pools
from levbench import Sequences, UserError
from levbench.data.pools import KINDS, NO_OLIGO, SMALLEST_SIZE, simulate_pool
from levbench.report import text
from levbench.report.report import Report
from levbench.sequences import reverse_complement
from levbench.tasks.cluster_consensus import samples_of
from levbench.tasks.cluster_pools import TEST_SEED, VALIDATION_SEED, hard_pool, pool_of
from levbench.tasks.cluster_scores import scores, share_recovered

CLSTR = """\
>Cluster 0
0\t152nt, >3... *
1\t151nt, >0... at +/98.68%
2\t150nt, >11... at -/97.33%
>Cluster 1
0\t152nt, >1... *
"""

# It notes every read that it is shown, and whether it was being tuned then.
SPY = """
from levbench import Tool

class Spy(Tool):
    name = "spy"
    prefix: int | None = None

    def version(self):
        return "1"

    def tune(self, tuning):
        self.log = "tuned"
        tuning.score()
        self.log, self.prefix = "scored", len(tuning.validation)

    def cluster(self, reads):
        with open(Path(os.environ["FIT_LOG"]).with_name(self.log), "a") as log:
            print(*reads, file=log)
        return [read[:self.prefix] for read in reads]

    cluster_raw = cluster

    def consensus(self, clusters, length):
        self.cluster([read for reads in clusters for read in reads])
        return [reads[0] for reads in clusters]
"""


def needs(program):
    return pytest.mark.skipif(not which(program), reason=f"{program} is not installed")


def on_both_strands(texts):
    return {*texts, *map(reverse_complement, texts)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_simulated_pool_is_seeded_and_its_truth_is_true(kind):
    reads, truth, oligos = simulate_pool(kind, SMALLEST_SIZE, TEST_SEED)
    assert reads.tolist() == simulate_pool(kind, SMALLEST_SIZE, TEST_SEED).reads.tolist()
    other_oligos = simulate_pool(kind, SMALLEST_SIZE, VALIDATION_SEED).oligos.tolist()
    assert len({*oligos, *other_oligos}) == 2 * len(oligos)
    assert set(truth) - {NO_OLIGO} == set(range(len(oligos)))
    assert (NO_OLIGO in truth) == (kind in ("uneven", "off-target"))

    real = truth != NO_OLIGO
    strands = [*oligos, *map(reverse_complement, oligos)]
    nearest = cdist(reads[real].tolist(), strands, scorer=Levenshtein.distance).argmin(1)
    assert np.mean(nearest % len(oligos) == truth[real]) > 0.98
    assert 0.25 < np.mean(nearest >= len(oligos)) < 0.75


@pytest.mark.parametrize(("kind", "rate"), [("plain", 0.01), ("noisy", 0.12)])
def test_a_simulated_pool_has_its_stated_error_rate(kind, rate):
    reads, truth, oligos = simulate_pool(kind, 100)
    edits = [
        min(Levenshtein.distance(read, strand) for strand in on_both_strands([oligo]))
        for read, oligo in zip(reads, oligos[truth], strict=True)
    ]
    assert np.mean(edits) / len(oligos[0]) == pytest.approx(rate, rel=0.12)


@pytest.mark.parametrize(("kind", "size", "said"), [("plane", 100, "plain"), ("plain", 5, "40")])
def test_a_pool_that_cannot_be_simulated_is_refused(kind, size, said):
    with pytest.raises(UserError, match=said):
        simulate_pool(kind, size)


def test_scores_on_a_worked_case():
    # True cluster 0 is whole beside some junk, and 1 has lost a read of five. 2 is outnumbered by
    # 3, which is not scored.
    truth = np.array([NO_OLIGO, 0, 0, 1, 1, 1, 1, 1, 2, 3, 3, 3])
    labels = np.array([0, 0, 0, 1, 1, 1, 1, 2, 3, 3, 3, 4])
    accuracy = {"a_0.6": 2 / 3, "a_0.9": 1 / 3, "a_1": 1 / 3}
    expected = accuracy | {"lost": 1 / 3, "clusters_per_true": 4 / 3}
    assert scores(labels, truth, 3) == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(NO_OLIGO, 4)), max_size=30))
def test_scores_agree_with_their_definitions(reads):
    reads = [(0, 0), *reads]
    members = [Counter(t for each, t in reads if each == c and t != NO_OLIGO) for c in range(6)]
    sizes = sum(members, Counter())
    judged = [oligo for oligo in range(3) if sizes[oligo]]
    whole = [any(set(m) == {o} and m[o] >= 0.6 * sizes[o] for m in members) for o in judged]
    leaders = {max(m, key=lambda oligo: (m[oligo], oligo)) for m in members if m}
    found = scores(*np.array(reads).T, 3)
    assert found["a_0.6"] == pytest.approx(np.mean(whole))
    assert found["lost"] == pytest.approx(np.mean([oligo not in leaders for oligo in judged]))


@pytest.mark.parametrize(
    ("consensus", "is_exact"),
    [
        ("GGACATTC", True),
        ("GAATGTCC", True),  # on the other strand
        ("ACAT", True),  # without the primers
        ("CATTC", False),  # without some of the payload
        ("GGACATTCA", False),
        ("GGACTTTC", False),
        ("", False),
    ],
)
def test_an_oligo_is_exact_with_or_without_the_shared_primers(consensus, is_exact):
    oligos, both = Sequences.of(["GGACATTC", "GGTTGATC"]), np.arange(2)
    assert share_recovered(both, both, 1, oligos, lambda clusters: [consensus]) == is_exact


def test_a_data_sets_pool_holds_reads_and_no_references(tiny):
    pool = pool_of([tiny.test, tiny.validation])
    assert pool.scored == len(tiny.test) and pool.oligos[3] == tiny.test[3][0]
    assert sorted(pool.reads[pool.truth == 3]) == sorted(tiny.test[3][1:])
    assert len(pool.reads) == sum(sum(each.sizes - 1) for each in (tiny.test, tiny.validation))
    for depth, sample in samples_of(tiny.test, 10).items():
        reads_of = {each[0]: Counter(each[1:]) for each in map(tiny.test.__getitem__, range(40))}
        for reads, oligo in zip(*sample, strict=True):
            assert len(reads) == depth and Counter(reads) <= reads_of[oligo]


def test_a_tool_is_tuned_for_each_pool_and_never_on_the_scored_reads(bench, tiny):
    bench.extend(SPY)
    task = "cluster[pools=plain+long-reads,size=40]"
    table = bench.run("counts", suite="cluster", tool="spy", task=task).set_index("method")
    tuned, scored = (set((bench.folder / log).read_text().split()) for log in ("tuned", "scored"))
    hard = [hard_pool(kind, 40, TEST_SEED).reads for kind in ("plain", "long-reads")]
    for reads in pool_of([tiny.test]).reads, *hard:
        assert set(reads) <= scored and not set(reads) & tuned
    assert set(hard_pool("plain", 40, VALIDATION_SEED).reads) <= tuned

    spy, report = table.loc["spy"], (bench.out / "report.md").read_text()
    assert spy["plain:lost"] < 0.1 and spy["plain:a_0.9"] < 0.1 < spy["reads10_told_exact"] < 1
    chosen = report.partition("chose for each hard pool")[2].replace(" ", "")
    assert "|plain|40|" in chosen and "|long-reads|2|" in chosen


class Landscape(Tunable):
    name = "landscape"
    height: int | None = None
    switch: bool | None = None
    options: ClassVar = {"height": Option((1, 2, 3, 4, 5), 2), "switch": SWITCH}


@pytest.mark.parametrize(
    ("tool", "accuracies", "best"),
    [
        (Landscape(), [0.5, 0.6, 0.7, 0.8, 0.7], (4, True)),
        (Landscape(), [0, 0, 0, 0, 0.8], (5, True)),  # across a plateau
        (Landscape(), [0.5, 0.6, OverTime, 0.9, 0.9], (2, True)),
        (Landscape(height=1), [0.5, 0.6, 0.7, 0.8, 0.7], (1, True)),
    ],
)
def test_tuning_climbs_in_the_open_parameters(tiny, tool, accuracies, best):
    def score():
        if (accuracy := accuracies[tool.height - 1]) is OverTime:
            raise OverTime
        return accuracy + 0.1 * tool.switch

    tool.tune(SimpleNamespace(score=score, validation=tiny.validation))
    assert (tool.height, tool.switch) == best


def test_a_program_is_measured_and_stopped_at_its_limit(tmp_path):
    tool = Landscape()
    assert "hello" in tool.run_in(tmp_path, "echo", "hello") and 0 < tool.peak_megabytes < 50
    with pytest.raises(RuntimeError, match="status 3"):
        tool.run_in(tmp_path, "sh", "-c", "exit 3")
    tool.limit_to(1)
    with pytest.raises(OverTime, match="over 1 s"):
        tool.run_in(tmp_path, "sh", "-c", "while :; do :; done")


def test_the_clstr_parser_gives_each_reads_cluster():
    labels = labels_in(CLSTR, 12)
    assert labels[[0, 3, 11, 1]].tolist() == [0, 0, 0, 1]
    assert len(set(labels)) == 2 + 8  # each read that was dropped stands alone


@pytest.mark.parametrize(
    "rival",
    [
        pytest.param(CdHit, marks=needs("cd-hit-est")),
        pytest.param(Mmseqs2, marks=needs("mmseqs")),
        pytest.param(Vsearch, marks=needs("vsearch")),
    ],
)
def test_each_rival_clusters_both_strands_with_the_real_program(rival):
    tool, pool = rival(), hard_pool("plain", SMALLEST_SIZE, TEST_SEED)
    *labels, too_short = tool.cluster_raw([*pool.reads, "ACGT"])
    numbers = np.unique(labels, return_inverse=True)[1]
    assert scores(numbers, pool.truth, pool.scored)["a_0.9"] > 0.9 and too_short not in labels
    assert tool.version()[0].isdigit() and tool.program_seconds > 0 and tool.peak_megabytes > 1


@needs("abpoa")
def test_abpoa_outvotes_errors_with_the_real_program(tiny):
    sample, tool = samples_of(tiny.test, 20)[10], AbPoa()
    found = tool.consensus(sample.reads, None)
    assert np.mean(np.array(found) == sample.oligos) > 0.9 and tool.version()[0].isdigit()


def test_our_own_rows_recover_the_oligos(bench):
    tools = ["levbench-cluster", "levbench-consensus"]
    table = bench.run("gridsketch", suite="cluster", tool=tools).set_index("method")
    clustering = table.loc[["gridsketch", "levbench-cluster"]]
    assert (clustering[["a_0.9", "recovered"]] > 0.95).all(axis=None) and not clustering.lost.any()
    assert (clustering.memory_mb > 50).all()
    assert table.reads10_untold_exact["levbench-consensus"] > 0.95
    assert "told the length" in (bench.out / "report.md").read_text()


@needs("vsearch")
def test_the_benchmark_sets_a_rival_beside_us():
    lines = on_simulated_pools(["plain"], 520, trial_reads=520, limit=10, rivals=[Vsearch])
    ours, rival, *_ = (dict(zip(COLUMNS, line, strict=True)) for line in lines)
    assert ours["program"] == "levbench-cluster" and "vsearch[identity=" in rival["program"]
    assert float(ours["A_0.9"]) > 0.95 and float(rival["A_0.9"]) > 0.9


def test_results_from_when_one_threshold_linked_all_reads_still_open():
    folder = Path(__file__).parent / "format1" / "cluster"
    report, stored = Report.load(folder), pd.read_csv(folder / "results.csv")
    figures = ["method", "a_0.9", "cluster_s", "comparisons", "threshold"]
    pd.testing.assert_frame_equal(report.data_sets[0].table()[figures], stored[figures])
    shown = text.markdown(report)
    assert "exact pairs" in shown and f"within {stored.threshold[0]:.0f} edits" in shown
    assert "cd-hit, identity" in shown and "lost" not in shown
