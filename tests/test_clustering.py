"""The clustering pipeline, from raw reads to labels."""

from random import Random

import numpy as np
import pytest
from levbench_suites.paper.diagnostics import edited
from rapidfuzz.distance.Levenshtein import distance

from levbench.data.pools import (
    KINDS,
    NO_OLIGO,
    Library,
    SimulatedPool,
    sequence_library,
    simulate_pool,
)
from levbench.reads.clustering import cluster_reads
from levbench.reads.pool import Pool
from levbench.sequences import Sequences, reverse_complement


def bases(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def primed(rng, count, payload=110, primer=20):
    left, right = bases(rng, primer), bases(rng, primer)
    return [left + bases(rng, payload) + right for _ in range(count)]


def sequenced(oligos, error_rate, coverage=None, **options):
    coverage = coverage and np.resize(coverage, len(oligos))
    return sequence_library(
        Library(oligos, error_rate, coverage, **options), np.random.default_rng(0)
    )


def one_strand(oligos, read_of):
    truth = np.arange(len(oligos)).repeat(12)
    return SimulatedPool(Sequences.of([read_of(oligos[each]) for each in truth]), truth, oligos)


def labels_of(reads, **options):
    return cluster_reads(Sequences.of(reads), **options).labels


def outcome(pool):
    """The share of oligos that are 90% in one pure cluster, and the number that lead no cluster."""
    scored = pool.truth != NO_OLIGO
    labels, truth = labels_of(pool.reads)[scored], pool.truth[scored]
    table = np.zeros((labels.max() + 1, truth.max() + 1), int)
    np.add.at(table, (labels, truth), 1)
    pure = table[(table > 0).sum(axis=1) == 1]
    leaders = set(table[table.any(axis=1)].argmax(axis=1))
    return (pure.max(axis=0) >= 0.9 * table.sum(axis=0)).mean(), table.shape[1] - len(leaders)


def with_substitutions(sequence, places):
    return "".join(
        reverse_complement(base) if place in places else base for place, base in enumerate(sequence)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_hard_pool_comes_out_right(kind):
    whole, lost = outcome(simulate_pool(kind, 200, seed=3))
    assert whole >= 0.98 and lost == 0


def unusual_pool(kind):
    rng = Random(kind)
    long, oligos = [bases(rng, 150) for _ in range(60)], primed(rng, 120)
    arm = bases(rng, 12)

    def ligated(strand):
        stray, kept = bases(rng, rng.randint(0, 9)), rng.randint(0, 12)
        return stray + "TTGTACTTCGTTCAG" + arm + strand + reverse_complement(arm)[:kept]

    return {
        "overlapping": lambda: sequenced([a[i : i + 110] for a in long for i in (0, 12)], 0.02),
        "prefixes": lambda: sequenced([a[:end] for a in long for end in (110, 150)], 0.003, [12]),
        "primer dimers": lambda: sequenced(oligos, 0.005, junk=[oligos[0][:40]] * 300),
        "random tags": lambda: sequenced(oligos, 0.005, molecule_of=lambda s: bases(rng, 10) + s),
        "tags, one strand": lambda: one_strand(oligos, lambda s: bases(rng, 12) + s),
        "failed cycle": lambda: one_strand(
            oligos, lambda s: s[:70] + rng.choice(s[70] + "N") + s[71:]
        ),
        "few words": lambda: sequenced(
            sorted({"".join(a[:20] for a in rng.choices(long[:8], k=6)) for _ in range(150)}), 0.004
        ),
        "two lengths": lambda: sequenced(primed(rng, 60, 30) + primed(rng, 60, 260), 0.03),
        "barcodes": lambda: sequenced(primed(rng, 120, 20, 60), 0.003),
        "one oligo": lambda: sequenced(oligos[:1], 0.06, [300], molecule_of=ligated),
        "mostly lone": lambda: sequenced(
            primed(rng, 1200, 120, 33), 0.04, [1] * 9 + [2], molecule_of=ligated
        ),
    }[kind]()


@pytest.mark.parametrize(
    "kind",
    [
        *("overlapping", "prefixes", "primer dimers", "random tags"),
        *("tags, one strand", "failed cycle", "few words"),
        *("two lengths", "barcodes", "one oligo", "mostly lone"),
    ],
)
def test_other_designs_come_out_right(kind):
    whole, lost = outcome(unusual_pool(kind))
    assert whole >= 0.98 and lost == 0


def test_a_paired_adapter_is_cut_and_the_primers_stay():
    pool = unusual_pool("mostly lone")
    trimmed = Pool.of(pool.reads).reads.sequences()
    assert np.median(trimmed.lengths) == pytest.approx(186, abs=2)
    oligos = pool.oligos[pool.truth]
    edits = [
        min(distance(read, oligo), distance(reverse_complement(read), oligo))
        for read, oligo in zip(trimmed, oligos, strict=True)
    ]
    assert np.median(edits) < 0.055 * 186


def test_primers_stay_where_most_reads_are_of_one_strand():
    rng = Random(0)
    arm, oligos = bases(rng, 12), primed(rng, 100)

    def ligated(oligo):
        strand = reverse_complement(oligo) if rng.random() < 0.15 else oligo
        return (
            bases(rng, rng.randint(0, 9))
            + "TTGTACTTCGTTCAG"
            + arm
            + strand
            + reverse_complement(arm)[: rng.randint(0, 12)]
        )

    assert np.median(Pool.of(one_strand(oligos, ligated).reads).reads.lengths) == pytest.approx(
        150, abs=2
    )


@pytest.mark.parametrize("kind", ["plain", "siblings", "primer-pairs", "fragments", "noisy"])
def test_reads_with_no_adapter_are_not_cut(kind):
    assert not Pool.of(simulate_pool(kind, 200).reads).cuts.any()


def test_reads_that_stop_short_of_the_far_primer_keep_their_near_one():
    pool = sequenced(primed(Random(0), 150, 130), 0.003, molecule_of=lambda strand: strand[:150])
    assert not Pool.of(pool.reads).cuts.any()


@pytest.mark.parametrize("kind", ["zero-padding", "raw-nanopore", "very-noisy"])
def test_neither_order_nor_threads_change_the_clusters(kind):
    reads = simulate_pool(kind, 60).reads
    order = np.random.default_rng(0).permutation(len(reads))
    first, second = cluster_reads(reads), cluster_reads(reads[order], threads=2)
    assert len(set(zip(first.labels[order], second.labels, strict=True))) == first.centres.size
    assert sorted(first.centres.sequences()) == sorted(second.centres.sequences())


def test_clusters_are_numbered_by_first_read_and_lie_on_one_strand():
    pool = simulate_pool("plain", 60)
    found = cluster_reads(pool.reads)
    assert list(dict.fromkeys(found.labels)) == list(range(60))
    assert set(found.centres.sequences()) in (
        set(pool.oligos),
        set(pool.oligos.reverse_complement()),
    )
    centres = found.centres.take(found.labels).sequences()
    assert max(map(distance, found.reads.sequences(), centres, strict=True)) < 20


@pytest.mark.parametrize(("copies", "apart"), [(7, 44), (2, 10), (4, 3)])
def test_a_few_identical_reads_are_an_oligo(copies, apart):
    reads = simulate_pool("plain", 60).reads.tolist()
    rare = with_substitutions(reads[0], range(25, 25 + 2 * apart, 2))
    labels = labels_of(reads + [rare] * copies)
    assert np.bincount(labels)[labels[-1]] == copies


@pytest.mark.parametrize(("copies", "clusters"), [(3, 60), (12, 61)])
def test_one_substitution_makes_an_oligo_only_if_it_is_as_common_as_one(copies, clusters):
    oligos = primed(Random(0), 60)
    labels = labels_of(oligos * 12 + [with_substitutions(oligos[0], [70])] * copies)
    assert labels.max() + 1 == clusters


@pytest.mark.parametrize("threshold", [0, 3, 10, 11, 18])
def test_a_threshold_is_so_many_edits_whatever_else_is_in_the_file(threshold):
    rng = Random(0)
    oligos = primed(rng, 40)
    twins = [with_substitutions(oligo, range(25, 124, 9)) for oligo in oligos]
    junk = [bases(rng, 2000) for _ in range(100)]
    labels = labels_of(oligos * 3 + twins + junk, threshold=threshold)
    joined = labels[:40] == labels[120:160]
    assert joined.tolist() == [
        distance(a, b) <= threshold for a, b in zip(oligos, twins, strict=True)
    ]


def test_junk_joins_nothing():
    rng = Random(0)
    oligos = primed(rng, 60)
    reads = [edited(oligo, count % 3, 160, rng) for oligo in oligos for count in range(8)]
    chimera, concatemer = oligos[0][:75] + oligos[1][75:], oligos[2] + oligos[3]
    junk = [chimera, concatemer, "ACGTTGCAAC", "ACGT" * 1250, "N" * 150, ""]
    labels = labels_of(reads + junk)
    assert np.bincount(labels).tolist() == [8] * 60 + [1] * len(junk)


@pytest.mark.parametrize(
    ("reads", "labels"),
    [
        (["ACGT"], [0]),
        ([""], [0]),
        (["A" * 100] * 5, [0] * 5),
        (["ACGGTCATTG", "CAATGACCGT", "TTTTTTTTTT"], [0, 0, 1]),
    ],
)
def test_tiny_inputs(reads, labels):
    assert labels_of(reads).tolist() == labels
