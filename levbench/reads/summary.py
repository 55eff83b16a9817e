"""What a run of `cluster` or `assign` did to the reads, and what is doubtful about it."""

from __future__ import annotations

from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from levbench.reads.matches import CHIMERIC, TIED

if TYPE_CHECKING:
    from levbench.reads.clustering import Clustered
    from levbench.reads.spans import Spans

_LINE_WIDTH = 100
_SAMPLED_READS, _SAMPLED_BASES = 2000, 1_000_000
_BASES_AT_ONCE = 4_000_000
_FEWEST_READS = 3  # in a cluster, for its centre to be nearer to the oligo than its reads are
_SIMILAR_LENGTH = 0.1  # a read that is further from its centre's length is a fragment

_NOISY_RATE = 0.1  # edits for each base
_MOSTLY, _MANY, _SOME = 0.5, 0.2, 0.05  # shares that are worth a warning
_HUGE_SHARE, _HUGE_TIMES = 0.05, 100  # of the reads, and times the median of the other clusters
_THIN_COVERAGE = 5  # reads for each reference, below which chance alone leaves some with none


@dataclass(frozen=True)
class Summary:
    """An account of a run. Printing it gives the text that the command shows.

    Attributes:
        facts: What was found, as text, under a short label for each.
        warnings: A sentence or two on each thing that is doubtful.
    """

    facts: dict[str, str]
    warnings: list[str]

    def __str__(self) -> str:
        width = max(map(len, self.facts)) + 2
        lines = [f"{label + ':':{width}} {text}" for label, text in self.facts.items()]
        warnings = [fill(f"Warning: {each}", _LINE_WIDTH) for each in self.warnings]
        return "\n\n".join(["\n".join(lines), *warnings])

    __repr__ = __str__


def clustering_summary(clustered: Clustered, sizes: np.ndarray) -> Summary:
    """It takes a sample of the reads for the error rate, and counts all of them for the rest."""
    reads, lone, largest = len(clustered.labels), int((sizes == 1).sum()), int(sizes.argmax())
    cuts, shared, rate = clustered.cuts, sizes[sizes > 1], _error_rate(clustered, sizes)
    facts = {
        "Reads": f"{reads:,}",
        "Trimmed": _trimmed(int(cuts.any(axis=0).sum()), reads, *cuts.sum(axis=1)),
        "Reverse strand": _share(int(clustered.reads.turned.sum()), reads),
        "Error rate": _rate(rate) if rate is not None else "not known, with so few reads a cluster",
        "Clusters": f"{len(sizes):,}",
        "Lone reads": _share(lone, reads),
    }
    if len(shared):
        facts |= {
            "Other clusters": f"{len(shared):,}",
            "Their size": _spread(shared, "reads"),
            "Their length": _spread(clustered.centres.lengths[sizes > 1], "nt"),
            "Largest": f"cluster {largest}, with {_share(sizes[largest], reads)}",
        }

    warnings = _noise_warning(rate)
    if reads > 1 and lone > _MOSTLY * reads:
        has_threshold = clustered.noise.threshold >= 0
        cause = "--threshold may be too low" if has_threshold else "The coverage may be low"
        warnings.append(
            f"most reads are alone in their cluster. {cause}, or the reads may be very noisy or "
            "not copies of oligos."
        )
    others = np.delete(sizes, largest)
    if len(others) and sizes[largest] > max(_HUGE_SHARE * reads, _HUGE_TIMES * np.median(others)):
        warnings.append(
            f"cluster {largest} is far larger than the others. It may be a contaminant or a primer "
            "dimer, or hold several oligos that are nearly the same."
        )
    if not len(others) and reads > 1:
        warnings.append("all the reads are in one cluster.")
    return Summary(facts, warnings)


def edits_to_centres(reads: Spans, labels: np.ndarray, centres: Spans) -> np.ndarray:
    """The Levenshtein distance from each read to the centre that its label names."""
    edits = np.empty(reads.size, np.int32)
    step = max(reads.size * _BASES_AT_ONCE // max(int(reads.lengths.sum()), 1), 1)
    for start in range(0, reads.size, step):
        part = slice(start, start + step)
        pairs = (
            each.sequences().tolist() for each in (reads.take(part), centres.take(labels[part]))
        )
        edits[part] = cpdist(*pairs, scorer=Levenshtein.distance, score_hint=1)
    return edits


def _error_rate(clustered: Clustered, sizes: np.ndarray) -> float | None:
    sample = np.arange(0, len(clustered.labels), len(clustered.labels) // _SAMPLED_READS + 1)
    labels = clustered.labels[sample]
    lengths, own = clustered.reads.lengths[sample], clustered.centres.lengths[labels]
    is_fit = (sizes[labels] >= _FEWEST_READS) & (abs(lengths - own) < _SIMILAR_LENGTH * own)
    is_fit &= np.cumsum(lengths * is_fit) <= _SAMPLED_BASES
    if not is_fit.any():
        return None
    reads = clustered.reads.take(sample[is_fit])
    return edits_to_centres(reads, labels[is_fit], clustered.centres).sum() / own[is_fit].sum()


@dataclass
class AssignmentTotals:
    """Counts of reads by outcome. From `turned` on, they are of the assigned reads alone."""

    reads: int = 0
    tied: int = 0
    chimeric: int = 0
    assigned: int = 0
    turned: int = 0
    partial: int = 0
    trimmed: int = 0
    cut_from_start: int = 0
    cut_from_end: int = 0
    bases: int = 0
    edits: int = 0

    def add(self, matches: np.ndarray, lengths: np.ndarray) -> None:
        """Count a `MATCH` for each of some reads of these lengths."""
        outcomes = matches["reference"]
        self.reads += len(outcomes)
        self.tied += np.sum(outcomes == TIED)
        self.chimeric += np.sum(outcomes == CHIMERIC)
        matches, lengths = matches[outcomes >= 0], lengths[outcomes >= 0]
        self.assigned += len(matches)
        self.turned += np.sum(matches["turned"])
        self.partial += np.sum(matches["missing_start"] + matches["missing_end"] > 0)
        self.trimmed += np.sum(matches["end"] - matches["start"] < lengths)
        self.cut_from_start += np.sum(matches["start"])
        self.cut_from_end += np.sum(lengths - matches["end"])
        self.bases += np.sum(matches["end"] - matches["start"])
        self.edits += np.sum(matches["distance"])


def assignment_summary(
    totals: AssignmentTotals, coverage: np.ndarray, is_repeat: np.ndarray
) -> Summary:
    """A reference that repeats an earlier one has no reads, but is no dropout."""
    reads, assigned, repeats = totals.reads, totals.assigned, int(is_repeat.sum())
    coverage = coverage[~is_repeat]
    dropouts = int((coverage == 0).sum())
    unmatched = reads - assigned - totals.tied - totals.chimeric
    facts = {
        "Reads": f"{reads:,}",
        "Assigned": _share(assigned, reads),
        "Like no reference": _share(unmatched, reads),
        "Tied between two": _share(totals.tied, reads),
        "Chimeras": _share(totals.chimeric, reads),
    }
    rate = totals.edits / totals.bases if assigned else None
    if rate is not None:
        facts |= {
            "Trimmed": _trimmed(
                totals.trimmed, assigned, totals.cut_from_start, totals.cut_from_end
            ),
            "Cover only a part": _share(totals.partial, assigned),
            "Reverse strand": _share(totals.turned, assigned),
            "Error rate": _rate(rate),
        }
    facts |= {
        "References": f"{len(is_repeat):,}",
        "Coverage": _spread(coverage, "reads"),
        "Mean coverage": f"{coverage.mean():,.1f}",
        "Highest coverage": f"{coverage.max():,}",
        "Dropouts": _share(dropouts, len(coverage), "reference"),
    }

    warnings = _noise_warning(rate)
    if unmatched > _MANY * reads:
        warnings.append(
            f"{unmatched / reads:.0%} of the reads are like no reference. They may be off target, "
            "or the references may be incomplete or those of another pool."
        )
    if totals.tied > _SOME * reads:
        warnings.append(
            "many reads fit two references equally well. They may lack the part that tells the "
            "references apart, such as the primers."
        )
    if totals.chimeric > _SOME * reads:
        warnings.append("many reads join parts of two references, as after too many PCR cycles.")
    if dropouts > _SOME * len(coverage):
        is_thin = coverage.mean() < _THIN_COVERAGE
        cause = "With so few reads, some are missed by chance." if is_thin else ""
        warnings.append(f"{dropouts / len(coverage):.0%} of the references have no read. {cause}")
    if repeats:
        warnings.append(
            f"some references ({repeats:,}) have the sequence of an earlier one, on either strand. "
            "The first with each sequence gets the reads, and the others do not count as dropouts."
        )
    return Summary(facts, warnings)


def _trimmed(count: int, reads: int, from_start: int, from_end: int) -> str:
    if not count:
        return "nothing"
    start, end = from_start / count, from_end / count
    return (
        f"{_share(count, reads)}, by a mean of {start:.0f} nt at the start and {end:.0f} at the end"
    )


def _noise_warning(rate: float | None) -> list[str]:
    if rate is None or rate < _NOISY_RATE:
        return []
    return ["the reads are very noisy, so the worst of them may have been left out."]


def _rate(rate: float) -> str:
    return f"{rate:.2%} of bases"


def _share(count: int, total: int, noun: str = "read") -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)} ({count / total:.1%})"


def _spread(values: np.ndarray, unit: str) -> str:
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest")
    return f"median {median:,} {unit} (5% to 95%: {low:,} to {high:,})"
