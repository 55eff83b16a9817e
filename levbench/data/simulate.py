"""A seeded model of synthesis and sequencing, set by default to DNA Fountain's figures."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from levbench.compiling import compiled
from levbench.data.dataset import Clusters
from levbench.errors import UserError
from levbench.sequences import N, Sequences, offsets_of

Rate = Annotated[float, Field(ge=0, le=0.2)]

COVERAGE_SIZE = 8  # of the negative binomial
MAX_BASES = 2_000_000_000
MIN_PAYLOAD = 20
# The DNA-Storalator's weights for deletions of 2 to 6 bases in the DNA Fountain study.
FOUNTAIN_LONG_WEIGHTS = (2.8e-4, 7.75e-5, 3.25e-5, 1e-6, 5.5e-8)


@dataclass(frozen=True)
class Simulation:
    """Rates are per base. The bounds are checked where a selector is parsed."""

    oligos: Annotated[int, Field(ge=1, le=MAX_BASES)] = 72_000
    length: Annotated[int, Field(ge=MIN_PAYLOAD, le=2000)] = 152  # primers included
    coverage: Annotated[float, Field(gt=0, le=100_000)] = 10  # mean reads per oligo
    substitution: Rate = 1.32e-3
    insertion: Rate = 5.81e-4
    deletion: Rate = 9.58e-4
    long_deletion: Rate = 2.33e-4
    # The mean of a geometric length from 2 up, in place of Fountain's weights.
    long_mean: Annotated[float, Field(ge=2, le=2000)] | None = None
    # The shape of a gamma factor of mean 1 on each read's rates: the higher, the more alike.
    quality: Annotated[float, Field(ge=0.01, le=1e9)] = 1
    n_rate: Rate = 1e-4
    primer: Annotated[int, Field(ge=0)] = 0  # shared bases at each end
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
    s, rng = simulation, np.random.default_rng(simulation.seed)
    references = rng.integers(4, size=(1, s.length), dtype=np.uint8).repeat(s.oligos, axis=0)
    _fill_payloads(rng, references, s.primer, s.length - s.primer)
    reads = rng.negative_binomial(
        COVERAGE_SIZE, COVERAGE_SIZE / (COVERAGE_SIZE + s.coverage), s.oligos
    )
    offsets = offsets_of(reads + 1)
    scales = rng.gamma(s.quality, 1 / s.quality, offsets[-1])
    limits = np.cumsum([s.substitution, s.insertion, s.deletion, s.long_deletion], dtype=float)
    # Room for an insertion at every base. Pages that are never written take no memory.
    codes = np.empty(offsets[-1] * 2 * s.length, np.uint8)
    ends = _sequence(rng, references, offsets, scales, limits, _long_cdf(s), s.n_rate * 1.0, codes)
    return Clusters(Sequences(codes[: ends[-1]], ends), offsets, has_references=True)


def _long_cdf(simulation: Simulation) -> np.ndarray:
    """Entry i is the chance that a long deletion takes at most i + 2 bases."""
    if simulation.long_mean is None:
        return np.cumsum(FOUNTAIN_LONG_WEIGHTS) / sum(FOUNTAIN_LONG_WEIGHTS)
    return 1 - (1 - 1 / (simulation.long_mean - 1)) ** np.arange(1, simulation.length)


@compiled()
def _fill_payloads(rng: np.random.Generator, oligos: np.ndarray, start: int, end: int) -> None:
    """Random bases under Fountain's screen: 45 to 55% GC, and no run longer than 3."""
    for oligo in oligos:
        gc = 0
        while not 45 * (end - start) <= 100 * gc <= 55 * (end - start):
            at, run, gc, last = start, 0, 0, -1
            while at < end:
                base = int(4 * rng.random())
                if base == last and run == 3:
                    continue
                run = run + 1 if base == last else 1
                gc += base == 1 or base == 2
                oligo[at] = last = base
                at += 1


@compiled()
def _sequence(
    rng: np.random.Generator,
    references: np.ndarray,
    offsets: np.ndarray,
    scales: np.ndarray,
    limits: np.ndarray,
    long_cdf: np.ndarray,
    n_rate: float,
    codes: np.ndarray,
) -> np.ndarray:
    """Writes every member into `codes`, and returns their offsets."""
    ends = np.zeros(offsets[-1] + 1, np.int64)
    out, length = 0, references.shape[1]
    for cluster, reference in enumerate(references):
        codes[out : out + length] = reference
        out += length
        ends[offsets[cluster] + 1] = out
        for member in range(offsets[cluster] + 1, offsets[cluster + 1]):
            scale = min(scales[member], 1 / max(limits[3], 1e-300))  # chances sum to 1 at most
            any_error, at = scale * limits[3], 0
            while at < length:
                draw = rng.random()
                if draw >= any_error:
                    codes[out] = reference[at]
                    out += 1
                elif draw < scale * limits[0]:
                    codes[out] = (reference[at] + 1 + int(3 * rng.random())) % 4
                    out += 1
                elif draw < scale * limits[1]:
                    codes[out], codes[out + 1] = int(4 * rng.random()), reference[at]
                    out += 2
                elif draw >= scale * limits[2]:
                    at += 1 + int(np.searchsorted(long_cdf, rng.random()))
                at += 1
            ends[member + 1] = out
            for _ in range(rng.poisson(n_rate * (out - ends[member]))):
                codes[ends[member] + int((out - ends[member]) * rng.random())] = N
    return ends
