"""The compiled routines that clustering rests on, each against a slow and obvious one."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from levbench_suites.paper.diagnostics import edited
from rapidfuzz.distance.Levenshtein import distance

from levbench.reads.alignment import (
    DELETION,
    INSERTION,
    KINDS,
    edits_between,
    new_waves,
    overlap,
    traced_edits,
)
from levbench.reads.distances import TOO_FAR, edits_in_overlap, edits_to_best_part
from levbench.reads.distinct import Distinct
from levbench.reads.kmers import KmerIndex
from levbench.reads.spans import Spans
from levbench.reads.strands import canonical
from levbench.sequences import Sequences, reverse_complement

WAVES = new_waves(4000)


def bases(rng, length, letters="ACGT"):
    return "".join(rng.choices(letters, k=length))


def codes(sequence):
    return Sequences.of([sequence]).codes.copy()


def pairs(count, longest):
    rng = Random(0)
    for _ in range(count):
        a = bases(rng, rng.randint(0, longest), rng.choice(["ACGT", "ACGTN", "AC"]))
        b = list(a)
        for _ in range(rng.choice([0, 1, 5, 20, 80])):
            place = rng.randint(0, len(b))
            b[place : place + rng.randint(0, 1)] = bases(rng, rng.randint(0, 1))
        yield a, "".join(b), rng.randint(0, 100)


def test_waves_give_the_distance_and_edits_that_make_it():
    for a, b, limit in pairs(600, 200):
        count = edits_between(codes(a), codes(b), limit, WAVES)
        assert count == distance(a, b, score_cutoff=limit)
        if count <= limit:
            made = codes(a).tolist()
            for edit in traced_edits(codes(a), codes(b), count, WAVES)[::-1].tolist():
                place, kind = divmod(edit, KINDS)
                if kind >= INSERTION:
                    made.insert(place, kind - INSERTION)
                else:
                    made[place : place + 1] = [] if kind == DELETION else [kind]
            assert made == codes(b).tolist()


def test_bits_give_the_distance_to_the_best_part():
    for pattern, text, _ in pairs(60, 140):
        text = "GATTACA" + text
        row = [0] * (len(text) + 1)
        for base in pattern:
            above, row = row, [row[0] + 1]
            for place, other in enumerate(text):
                row.append(min(above[place] + (base != other), above[place + 1] + 1, row[-1] + 1))
        assert edits_to_best_part(codes(pattern), codes(text)) == min(row)


@pytest.mark.parametrize("length", [150, 3000])
def test_a_fragment_is_as_near_as_its_edits(length):
    rng = Random(length)
    whole, start, end = bases(rng, length), length // 5, length // 2 + 30
    for edits in 0, 3, 6:
        part = edited(whole[start:end], edits, length, rng)
        assert edits_in_overlap(codes(whole), codes(part), length, WAVES) <= edits + 2
        assert overlap(codes(whole), codes(part), WAVES)[:2] == pytest.approx((start, end), abs=3)
    assert edits_in_overlap(codes(whole), codes(bases(rng, length)), length // 3, WAVES) == TOO_FAR


def test_the_index_names_the_target_with_the_most_shared_kmers():
    rng, k = Random(0), 9
    targets = [bases(rng, 80) for _ in range(50)]
    reads = [edited(target, 4, 90, rng) for target in targets]
    reads = [rng.choice([read, reverse_complement(read)]) for read in reads]

    def kmers(sequence):
        return {sequence[i : i + k] for i in range(len(sequence) - k + 1)}

    strands = [kmers(each) for target in targets for each in (target, reverse_complement(target))]
    expected = [np.argmax([len(kmers(read) & each) for each in strands]) for read in reads]
    index = KmerIndex(Spans.of(Sequences.of(targets)), k)
    assert index.candidates(Spans.of(Sequences.of(reads)), 1)[0][:, 0].tolist() == expected


def test_distinct_reads_are_those_that_differ_on_both_strands():
    rng = Random(0)
    reads = [bases(rng, rng.randint(0, 4), "ACGTN") for _ in range(1000)]
    distinct = Distinct.among(Spans.of(Sequences.of(reads)))
    found = zip(map(canonical, distinct.reads.sequences()), distinct.copies.tolist(), strict=True)
    assert sorted(found) == sorted(Counter(map(canonical, reads)).items())
    assert distinct.reads.take(distinct.of_read).turn(distinct.turned).sequences().tolist() == reads
