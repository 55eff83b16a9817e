"""Each cluster's most likely oligo: the error model, the lengths, and awkward clusters."""

import random
from functools import cache

import numpy as np
import pytest
from rapidfuzz.distance.Levenshtein import distance

from levbench.errors import UserError
from levbench.reads.alignment import DELETION, INSERTION, new_waves
from levbench.reads.consensus import consensus, polish
from levbench.reads.contexts import base_of, contexts_in
from levbench.reads.drafting import drafted
from levbench.reads.error_model import ErrorModel, likelihood
from levbench.reads.gains import new_room
from levbench.reads.pileup import Witnesses
from levbench.reads.spans import Spans
from levbench.sequences import Sequences, reverse_complement


@pytest.fixture
def rng():
    return random.Random(0)


def dna(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def misread(rng, oligo, rate):
    def errors(base):
        return "", rng.choice("ACGT".replace(base, "")), base + dna(rng, 1)

    return "".join(rng.choice(errors(base)) if rng.random() < rate else base for base in oligo)


def sequenced(rng, oligos, rate, coverage):
    return [[misread(rng, oligo, rate) for _ in range(coverage)] for oligo in oligos]


def spans(strings):
    return Spans.of(Sequences.of(strings))


def flat(clusters):
    labels = np.repeat(np.arange(len(clusters)), [len(reads) for reads in clusters])
    return spans([read for reads in clusters for read in reads]), labels


def majority(clusters):
    return list(drafted(*flat(clusters)).centres.sequences())


def recovered(found, oligos):
    return np.mean([a == b for a, b in zip(found, oligos, strict=True)])


def fitted(oligos, clusters):
    witnesses = Witnesses.among(*flat(clusters), len(oligos))
    return ErrorModel.fit(spans(oligos), witnesses, new_waves(300))


def test_the_likelihood_is_the_sum_over_all_alignments(rng):
    oligos = [dna(rng, 100) for _ in range(20)]
    chances = fitted(oligos, sequenced(rng, oligos, 0.06, 5)).chances
    assert np.allclose(np.delete(chances, [4, INSERTION + 4], axis=1).sum(1), 1)

    def slowly(contexts, read):
        @cache
        def rest(i, j, state):
            now, is_last = chances[contexts[i], :, state].astype(float), i == len(contexts) - 1
            total = float(is_last and j == len(read))
            if j < len(read):
                total += now[INSERTION + read[j]] * rest(i, j + 1, 3)
            if not is_last:
                total += now[DELETION] * rest(i + 1, j, 2)
            if not is_last and j < len(read):
                total += now[read[j]] * rest(i + 1, j + 1, int(read[j] != base_of(contexts[i])))
            return total

        return rest(0, 0, 0)

    for _ in range(30):
        oligo = dna(rng, 10)
        contexts = contexts_in(Sequences.of([oligo]).codes.copy(), 0, len(oligo))
        read = spans([misread(rng, oligo, 0.1)]).codes
        quickly = likelihood(contexts, read, chances, new_room())
        assert quickly == pytest.approx(slowly(contexts, read), rel=0.01)


def test_the_model_finds_the_rate_and_trusts_only_even_errors(rng):
    oligos = [dna(rng, 100) for _ in range(200)]
    even = fitted(oligos, sequenced(rng, oligos, 0.03, 5))
    assert even.rate == pytest.approx(0.03, rel=0.1)
    assert even.trust > 0.9
    uneven = [
        [oligo.replace("GAT", "GT", rng.random() < 0.5) for _ in range(5)] for oligo in oligos
    ]
    assert fitted(oligos, uneven).trust == 0.5


@pytest.mark.parametrize(
    ("rate", "coverage", "least"), [(0.01, 3, 0.96), (0.06, 5, 0.9), (0.18, 12, 0.85)]
)
def test_it_beats_the_majority(rng, rate, coverage, least):
    oligos = [dna(rng, 110) for _ in range(150)]
    clusters = sequenced(rng, oligos, rate, coverage)
    share = recovered(consensus(clusters), oligos)
    assert share >= least
    assert share > recovered(majority(clusters), oligos)


def test_a_run_that_most_reads_shorten_is_restored(rng):
    oligos = [dna(rng, 50) + "CAAAAAC" * (number % 4 == 0) for number in range(200)]
    oligos = [oligo + dna(rng, 100 - len(oligo)) for oligo in oligos]
    clusters = [
        [misread(rng, oligo.replace("AAAAA", "AAAA", rng.random() < 0.6), 0.03) for _ in range(6)]
        for oligo in oligos
    ]
    assert recovered(majority(clusters)[::4], oligos[::4]) < 0.6
    assert recovered(consensus(clusters, length=100)[::4], oligos[::4]) > 0.9


@pytest.mark.parametrize("lengths", [[109] + [110] * 9, [109, 110], range(60, 160)])
def test_every_length_in_a_pool_is_kept(rng, lengths):
    oligos = [dna(rng, lengths[number % len(lengths)]) for number in range(300)]
    found = consensus(sequenced(rng, oligos, 0.01, 4))
    assert recovered(found, oligos) >= 0.98
    assert recovered(found[::10], oligos[::10]) >= 0.95


def test_clear_reads_overrule_the_given_length(rng):
    oligos = [dna(rng, 110) for _ in range(100)]
    clusters = sequenced(rng, oligos, 0.005, 4)
    for wrong in 1, 111, 10**9:
        assert recovered(consensus(clusters, length=wrong), oligos) >= 0.99
    short = dna(rng, 50) + "AAAAAA" + dna(rng, 53)
    assert consensus([*clusters, [short, short]], length=110)[-1] == short


def test_the_result_is_on_the_strand_of_most_reads(rng):
    oligos = [dna(rng, rng.choice([20, 110])) for _ in range(60)]
    clusters = [
        [*map(reverse_complement, reads[:4]), *map(str.lower, reads[4:])]
        for reads in sequenced(rng, oligos, 0.03, 9)
    ]
    assert consensus(clusters) == oligos


def test_fragments_strays_and_ragged_ends_do_no_harm(rng):
    oligos = [dna(rng, 110) for _ in range(40)]
    clusters = sequenced(rng, oligos, 0.01, 5)
    for oligo, reads in zip(oligos, clusters, strict=True):
        reads += [oligo[:50], oligo[:70], oligo[30:], oligo[:-3], dna(rng, 2) + oligo + dna(rng, 3)]
        reads += [dna(rng, 110), oligo + oligo, oligo + dna(rng, 40), "N" * 110, ""]
    assert consensus(clusters) == oligos


def test_random_bases_at_the_ends_are_dropped(rng):
    def ragged(read):
        return dna(rng, rng.choice([0, 0, 1, 2])) + read + dna(rng, rng.choice([0, 0, 1, 2]))

    oligos = [dna(rng, 110) for _ in range(150)]
    clusters = [list(map(ragged, reads)) for reads in sequenced(rng, oligos, 0.03, 10)]
    assert recovered(majority(clusters), oligos) < 0.6
    assert recovered(consensus(clusters), oligos) > 0.9


def test_an_n_gives_way_to_any_read_that_called_the_base(rng):
    oligos = [dna(rng, 60) for _ in range(20)]
    masked = [oligo[:7] + "N" + oligo[8:] for oligo in oligos]
    assert consensus([[a, a, a, a, b] for a, b in zip(masked, oligos, strict=True)]) == oligos
    assert consensus([[masked[0]] * 3]) == masked[:1]


def test_long_reads(rng):
    oligo = dna(rng, 5000)
    clusters = sequenced(rng, [oligo], 0.08, 8)
    assert distance(consensus(clusters)[0], oligo) <= 1 < distance(majority(clusters)[0], oligo)


def test_tiny_and_empty_clusters():
    assert consensus([]) == []
    assert consensus([[], [""], ["acgu"], ["A", "A", "C"]]) == ["", "", "ACGT", "A"]
    assert consensus(iter([("ACGTTGCA", "ACGTGCA", "acgttgca")])) == ["ACGTTGCA"]


def test_neither_order_nor_threads_matter(rng):
    oligos = [dna(rng, 80) for _ in range(60)]
    clusters = [sequenced(rng, [oligo], 0.12, rng.choice([1, 2, 3, 4, 60]))[0] for oligo in oligos]
    draft, shares = drafted(*flat(clusters)), []
    expected = list(polish(draft.reads, draft.labels, draft.centres, progress=shares.append))
    assert (shares[0], shares[-1]) == (0, 1)
    order = np.random.default_rng(0).permutation(draft.reads.size)
    shuffled = draft.reads.take(order), draft.labels[order]
    assert list(polish(*shuffled, draft.centres, threads=3)) == expected
    assert consensus([reads[::-1] for reads in reversed(clusters)])[::-1] == expected


@pytest.mark.parametrize(
    ("clusters", "length", "message"),
    [
        ("ACGT", None, "got str for the clusters"),
        ({"a": ["ACGT"]}, None, "got dict for the clusters"),
        (["ACGT", "ACT"], None, "got str for cluster 1"),
        ([["ACGT"], [None]], None, "got NoneType for a read of cluster 2"),
        ([["ACGT"], [], ["AC-T"]], None, "cluster 3 holds '-'"),
        ([["ACGT"]], 0, "length must be"),
        ([["ACGT"]], 4.5, "length must be"),
    ],
)
def test_wrong_input_is_explained(clusters, length, message):
    with pytest.raises(UserError, match=message):
        consensus(clusters, length)
