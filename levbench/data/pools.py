"""Simulated pools that are hard to cluster, each in one way that real pools are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from levbench.errors import UserError, unknown
from levbench.sequences import Sequences, reverse_complement

NO_OLIGO = -1  # the truth of a chimera, or of a read of something else
SMALLEST_SIZE = 40  # at which every kind still has several oligos of each sort

_FEWEST_READS, _MEAN_FURTHER_READS = 5, 8  # of an oligo, unless a kind says otherwise
_READS_AT_ONCE = 100_000  # only so many are held as strings

# The shares of substitutions, insertions, single deletions and long deletions among the errors.
_ERROR_MIX = 0.36, 0.30, 0.32, 0.02
# The shape of the gamma factor on each read's error rate. Nanopore reads of 6% errors vary about
# as much as the first gives. Very noisy ones are taken to have lost their worst to a filter.
_USUAL_EVENNESS, _FILTERED_EVENNESS = 8, 60


class SimulatedPool(NamedTuple):
    """Raw reads on both strands and in random order, with the truth about them.

    Attributes:
        reads: What the sequencer gives.
        truth: The number of each read's oligo, or `NO_OLIGO`.
        oligos: The designed sequences, with their primers and without any adapter.
    """

    reads: Sequences
    truth: np.ndarray
    oligos: Sequences


@dataclass(frozen=True)
class Library:
    """What is put on the sequencer.

    Attributes:
        oligos: The designed sequences.
        error_rate: The mean chance of an error at each base.
        coverage: The number of reads of each oligo. By default it is 13 on average.
        molecule_of: Gives what the sequencer sees of one strand of an oligo.
        junk: Other molecules, which are read once each.
        evenness: The higher it is, the less the error rate varies from read to read.
    """

    oligos: list[str]
    error_rate: float
    coverage: np.ndarray | None = None
    molecule_of: Callable[[str], str] = str
    junk: Sequence[str] = ()
    evenness: float = _USUAL_EVENNESS


def simulate_pool(kind: str, size: int = 1000, seed: int = 0) -> SimulatedPool:
    """One pool of a kind that `KINDS` names.

    Args:
        kind: What makes it hard.
        size: The number of oligos. `long-reads` has a twentieth as many.
        seed: The seed of every random choice.

    Raises:
        UserError: The kind is unknown, or the size is under `SMALLEST_SIZE`.
    """
    if kind not in KINDS:
        raise unknown("kind of pool", kind, KINDS)
    if size < SMALLEST_SIZE:
        raise UserError(f"a simulated pool needs a size of {SMALLEST_SIZE} or more, not {size}")
    rng = np.random.default_rng([seed, *kind.encode()])
    return sequence_library(KINDS[kind](rng, size), rng)


def sequence_library(library: Library, rng: Generator) -> SimulatedPool:
    """Read each oligo as often as its coverage says, each time from a random strand."""
    oligos, coverage = library.oligos, library.coverage
    if coverage is None:
        coverage = _usual_coverage(rng, len(oligos))
    oligo_strands = [strand for oligo in oligos for strand in (oligo, reverse_complement(oligo))]
    junk = iter(library.junk)
    truth = np.repeat([*range(len(oligos)), NO_OLIGO], [*coverage, len(library.junk)])
    rng.shuffle(truth)

    parts = []
    for sources in np.array_split(truth, len(truth) // _READS_AT_ONCE + 1):
        strands = 2 * sources + rng.integers(2, size=len(sources))
        molecules = [
            library.molecule_of(oligo_strands[strand]) if strand >= 0 else next(junk)
            for strand in strands.tolist()
        ]
        parts.append(_with_errors(Sequences.of(molecules), library, rng))
    return SimulatedPool(Sequences.concatenate(parts), truth, Sequences.of(oligos))


def _with_errors(molecules: Sequences, library: Library, rng: Generator) -> Sequences:
    """One read of each molecule. The error channel takes those of one length at a time."""
    # This imports numba, which listing the kinds should not wait for.
    from levbench.data.simulate import Simulation, _long_deletion_cdf, _write_members

    rates, channel = library.error_rate * np.cumsum(_ERROR_MIX), Simulation()
    lengths, reads = molecules.lengths, []
    for length in np.unique(lengths):
        alike = molecules[lengths == length].padded(length)
        members = 2 * len(alike)  # the channel writes each molecule, and then its read
        factors = rng.gamma(library.evenness, 1 / library.evenness, members)
        codes, starts = np.empty(2 * members * length, np.uint8), np.arange(0, members + 1, 2)
        offsets = _write_members(
            rng, alike, starts, factors, rates, _long_deletion_cdf(channel), channel.n_rate, codes
        )
        reads.append(Sequences(codes, offsets)[1::2])
    return Sequences.concatenate(reads)[lengths.argsort(kind="stable").argsort()]


def _usual_coverage(rng: Generator, oligos: int) -> np.ndarray:
    return _FEWEST_READS + rng.negative_binomial(_MEAN_FURTHER_READS, 0.5, oligos)


def _bases(rng: Generator, length: int | np.integer) -> str:
    codes = rng.integers(4, size=length, dtype=np.uint8)
    return Sequences(codes, np.array([0, length]))[0]


def _payloads(rng: Generator, count: int, length: int) -> list[str]:
    text = _bases(rng, count * length)
    return [text[start : start + length] for start in range(0, len(text), length)]


def _between_primers(rng: Generator, payloads: list[str], length: int = 20) -> list[str]:
    forward, reverse = _payloads(rng, 2, length)
    return [forward + payload + reverse for payload in payloads]


def _plain(rng: Generator, size: int) -> Library:
    """Oligos of 150 nt under one primer pair, with 1% errors."""
    return Library(_between_primers(rng, _payloads(rng, size, 110)), 0.01)


def _uneven(rng: Generator, size: int) -> Library:
    """From one read of an oligo to hundreds, among chimeras and reads of one repeated base."""
    oligos = _between_primers(rng, _payloads(rng, size, 110))
    coverage = np.ceil(rng.lognormal(mean=1.4, sigma=1.5, size=size)).astype(int)
    parents = rng.integers(size, size=size // 2)
    partners = (parents + rng.integers(1, size, len(parents))) % size
    joints = rng.integers(55, 95, len(parents))
    chimeras = [
        oligos[parent][:joint] + oligos[partner][joint:]
        for parent, partner, joint in zip(parents, partners, joints, strict=True)
    ]
    return Library(oligos, 0.02, coverage, junk=chimeras + ["G" * 150] * (size // 2))


def _siblings(rng: Generator, size: int) -> Library:
    """Oligos come in fours that differ from their common ancestor in 4 to 10 bases each."""
    ancestors = Sequences.of(_payloads(rng, size // 4 + 1, 110))[np.arange(size) // 4]
    codes = ancestors.padded(110)
    for payload in codes:
        places = rng.choice(len(payload), rng.integers(4, 11), replace=False)
        payload[places] = (payload[places] + rng.integers(1, 4, len(places))) % 4
    payloads = Sequences(codes.ravel(), ancestors.offsets).tolist()
    return Library(_between_primers(rng, payloads), 0.005)


def _zero_padding(rng: Generator, size: int) -> Library:
    """A third of the oligos hold a 16-nt address, up to 30 nt of data, and then one padding."""
    padding = ("ACGATCTG" * 14)[:110]  # a code that avoids runs turns zeros into a short repeat
    payloads = _payloads(rng, size, 110)
    for number in range(0, size, 3):
        used = 16 + rng.integers(31)
        payloads[number] = payloads[number][:used] + padding[used:]
    return Library(_between_primers(rng, payloads), 0.005)


def _primer_pairs(rng: Generator, size: int) -> Library:
    """Ten primer pairs, with each payload stored under two or three of them."""
    oligos = []
    for copies, length in (2, 100), (3, 106), (2, 112), (3, 118):
        payloads = _payloads(rng, -(-size // 10), length)
        for _ in range(copies):
            oligos += _between_primers(rng, payloads, 22)
    return Library(oligos[:size], 0.005)


def _rare_neighbours(rng: Generator, size: int) -> Library:
    """A fifth of the oligos have 3 to 6 reads, and share half their bases with one that has 25."""
    oligos, coverage = _payloads(rng, size, 140), np.full(size, 25)
    for rare in range(1, size, 5):
        oligos[rare] = oligos[rare - 1][:70] + oligos[rare][70:]
        coverage[rare] = rng.integers(3, 7)
    return Library(oligos, 0.002, coverage)


def _off_target(rng: Generator, size: int) -> Library:
    """Short payloads between 40-nt primers. A fifth of the reads are up to 2 kb of other DNA."""
    junk = [_bases(rng, length) for length in rng.integers(400, 2000, 3 * size)]
    return Library(_between_primers(rng, _payloads(rng, size, 64), 40), 0.005, junk=junk)


def _raw_nanopore(rng: Generator, size: int) -> Library:
    """6% errors, with stray bases and an adapter before each read, and part of another after it."""
    leading, trailing = _bases(rng, 28), _bases(rng, 14)

    def ligated(strand: str) -> str:
        stray, kept = rng.integers(len(trailing) + 1, size=2)
        return _bases(rng, stray) + leading + strand + trailing[:kept]

    return Library(_between_primers(rng, _payloads(rng, size, 130), 30), 0.06, molecule_of=ligated)


def _read_through(rng: Generator, size: int) -> Library:
    """Oligos of 90 nt are read for 160 cycles, through the adapter and on into a run of G."""
    beyond = _bases(rng, 55) + "G" * 15  # a two-colour instrument calls G when it sees nothing
    oligos = _between_primers(rng, _payloads(rng, size, 66), 12)
    return Library(oligos, 0.005, molecule_of=lambda strand: strand + beyond)


def _fragments(rng: Generator, size: int) -> Library:
    """A quarter of the reads lack up to 80 of their 150 nt, at one end or the other."""

    def broken(strand: str) -> str:
        if rng.random() >= 0.25:
            return strand
        missing = rng.integers(10, 81)
        return strand[missing:] if rng.random() < 0.5 else strand[:-missing]

    return Library(_between_primers(rng, _payloads(rng, size, 110)), 0.01, molecule_of=broken)


def _noisy(rng: Generator, size: int) -> Library:
    """Oligos of 110 nt, with 12% errors."""
    return Library(_payloads(rng, size, 110), 0.12, evenness=_FILTERED_EVENNESS)


def _very_noisy(rng: Generator, size: int) -> Library:
    """Oligos of 110 nt, with 18% errors."""
    return Library(_payloads(rng, size, 110), 0.18, evenness=_FILTERED_EVENNESS)


def _long_reads(rng: Generator, size: int) -> Library:
    """A twentieth as many templates, of 2 to 5 kb, with 5% errors."""
    return Library([_bases(rng, length) for length in rng.integers(2000, 5000, size // 20)], 0.05)


KINDS: dict[str, Callable[[Generator, int], Library]] = {
    "plain": _plain,
    "uneven": _uneven,
    "siblings": _siblings,
    "zero-padding": _zero_padding,
    "primer-pairs": _primer_pairs,
    "rare-neighbours": _rare_neighbours,
    "off-target": _off_target,
    "raw-nanopore": _raw_nanopore,
    "read-through": _read_through,
    "fragments": _fragments,
    "noisy": _noisy,
    "very-noisy": _very_noisy,
    "long-reads": _long_reads,
}
