"""A seeded model of synthesis and sequencing, set by default to DNA Fountain's figures."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from levbench.compiling import compiled
from levbench.data.clean import MAX_MEDIAN_LENGTH
from levbench.data.dataset import Clusters
from levbench.errors import UserError
from levbench.sequences import N, Sequences, offsets_of

Rate = Annotated[float, Field(ge=0, le=0.2)]

COVERAGE_SIZE = 8  # of the negative binomial of reads per oligo: the lower, the more uneven
MAX_BASES = 2_000_000_000  # so that a mistyped parameter is refused before it fills the memory
MIN_PAYLOAD = 20  # nt between the primers

# DNA Fountain's screen for oligos that are easy to synthesise and to sequence.
_LEAST_GC_PERCENT, _MOST_GC_PERCENT = 45, 55
_LONGEST_RUN = 3
_C, _G = 1, 2  # their codes

_TINY = 1e-300  # stands in for a rate of 0 as a divisor

# The weights of deletions of 2 to 6 bases in DNA Fountain's reads. docs/data.md gives the source.
FOUNTAIN_LONG_WEIGHTS = (2.8e-4, 7.75e-5, 3.25e-5, 1e-6, 5.5e-8)


@dataclass(frozen=True)
class Simulation:
    """The parameters of `fountain-sim`. Their bounds are checked where a selector is parsed.

    Attributes:
        oligos: The number of references.
        length: Their length in nt, primers included.
        coverage: The mean number of reads of an oligo.
        substitution: The chance of a substitution at each base.
        insertion: The chance of an insertion before each base.
        deletion: The chance that a base is deleted alone.
        long_deletion: The chance that a deletion of two or more bases starts at each base.
        long_mean: If set, the lengths of long deletions are geometric from 2 up, with this mean.
        quality: The shape of a gamma factor of mean 1 on each read's rates. The higher it is,
            the more alike the reads are.
        n_rate: The chance that a base is read as N.
        primer: The number of bases at each end that all the oligos share.
        seed: The seed of every random choice.

    Raises:
        UserError: The primers leave too little between them, or there would be too many bases.
    """

    oligos: Annotated[int, Field(ge=1, le=MAX_BASES)] = 72_000
    length: Annotated[int, Field(ge=MIN_PAYLOAD, le=MAX_MEDIAN_LENGTH)] = 152
    coverage: Annotated[float, Field(gt=0, le=100_000)] = 10
    substitution: Rate = 1.32e-3
    insertion: Rate = 5.81e-4
    deletion: Rate = 9.58e-4
    long_deletion: Rate = 2.33e-4
    long_mean: Annotated[float, Field(ge=2, le=MAX_MEDIAN_LENGTH)] | None = None
    quality: Annotated[float, Field(ge=0.01, le=1e9)] = 1
    n_rate: Rate = 1e-4
    primer: Annotated[int, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0)] = 0

    def __post_init__(self) -> None:
        if self.length - 2 * self.primer < MIN_PAYLOAD:
            raise UserError(
                f"primer={self.primer} leaves under {MIN_PAYLOAD} of length={self.length} nt "
                "between the primers: shorten the primer or raise the length"
            )
        if self.oligos * (self.coverage + 1) * self.length > MAX_BASES:
            raise UserError(
                f"the simulation would hold over {MAX_BASES:,} bases: lower oligos or coverage"
            )


def simulate(simulation: Simulation) -> Clusters:
    """One cluster per oligo: the reference, then its reads, of which there may be none."""
    rng = np.random.default_rng(simulation.seed)
    oligos, length, primer = simulation.oligos, simulation.length, simulation.primer
    # Every oligo starts as a copy of one random sequence, whose ends remain as the primers.
    references = rng.integers(4, size=(1, length), dtype=np.uint8).repeat(oligos, axis=0)
    _fill_payloads(rng, references, primer, length - primer)

    success_chance = COVERAGE_SIZE / (COVERAGE_SIZE + simulation.coverage)
    read_counts = rng.negative_binomial(COVERAGE_SIZE, success_chance, oligos)
    cluster_offsets = offsets_of(read_counts + 1)  # the reference is a member too
    members = cluster_offsets[-1]
    rate_factors = rng.gamma(simulation.quality, 1 / simulation.quality, members)
    rates = [
        simulation.substitution,
        simulation.insertion,
        simulation.deletion,
        simulation.long_deletion,
    ]
    # There is room for an insertion at every base. Pages that are never written take no memory.
    codes = np.empty(members * 2 * length, np.uint8)
    offsets = _write_members(
        rng,
        references,
        cluster_offsets,
        rate_factors,
        np.cumsum(rates, dtype=float),
        _long_deletion_cdf(simulation),
        float(simulation.n_rate),
        codes,
    )
    return Clusters(Sequences(codes[: offsets[-1]], offsets), cluster_offsets, has_references=True)


def _long_deletion_cdf(simulation: Simulation) -> np.ndarray:
    """Entry i is the chance that a long deletion takes at most i + 2 bases."""
    if simulation.long_mean is None:
        return np.cumsum(FOUNTAIN_LONG_WEIGHTS) / sum(FOUNTAIN_LONG_WEIGHTS)
    chance_to_go_on = 1 - 1 / (simulation.long_mean - 1)
    return 1 - chance_to_go_on ** np.arange(1, simulation.length)


@compiled()
def _fill_payloads(rng: np.random.Generator, oligos: np.ndarray, start: int, end: int) -> None:
    """Draw each oligo's bases from `start` to `end`, until they pass Fountain's screen."""
    size = end - start
    for oligo in oligos:
        gc_count = 0
        while not _LEAST_GC_PERCENT * size <= 100 * gc_count <= _MOST_GC_PERCENT * size:
            at, run, gc_count, previous = start, 0, 0, -1
            while at < end:
                base = int(4 * rng.random())
                if base == previous and run == _LONGEST_RUN:
                    continue
                run = run + 1 if base == previous else 1
                gc_count += base in (_C, _G)
                oligo[at] = previous = base
                at += 1


@compiled()
def _write_members(
    rng: np.random.Generator,
    references: np.ndarray,
    cluster_offsets: np.ndarray,
    rate_factors: np.ndarray,
    cumulative_rates: np.ndarray,
    long_deletion_cdf: np.ndarray,
    n_rate: float,
    codes: np.ndarray,
) -> np.ndarray:
    """Write each reference and then its reads into `codes`, and return their offsets there."""
    up_to_substitution, up_to_insertion, up_to_deletion, any_error = cumulative_rates
    largest_factor = 1 / max(any_error, _TINY)  # at which every base has an error
    offsets = np.zeros(cluster_offsets[-1] + 1, np.int64)
    written, length = 0, references.shape[1]
    for cluster, reference in enumerate(references):
        codes[written : written + length] = reference
        written += length
        offsets[cluster_offsets[cluster] + 1] = written
        for member in range(cluster_offsets[cluster] + 1, cluster_offsets[cluster + 1]):
            factor = min(rate_factors[member], largest_factor)
            at = 0
            while at < length:
                draw = rng.random()
                if draw >= factor * any_error:
                    codes[written] = reference[at]
                    written += 1
                elif draw < factor * up_to_substitution:
                    codes[written] = (reference[at] + 1 + int(3 * rng.random())) % 4  # any other
                    written += 1
                elif draw < factor * up_to_insertion:
                    codes[written], codes[written + 1] = int(4 * rng.random()), reference[at]
                    written += 2
                elif draw < factor * up_to_deletion:
                    pass
                else:  # a long deletion takes this base and at least one more
                    at += 1 + int(np.searchsorted(long_deletion_cdf, rng.random()))
                at += 1
            offsets[member + 1] = written
            read_length = written - offsets[member]
            for _ in range(rng.poisson(n_rate * read_length)):
                codes[offsets[member] + int(read_length * rng.random())] = N
    return offsets
