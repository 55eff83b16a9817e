"""The text of `levbench inspect`."""

from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from levbench.data.dataset import Clusters, Dataset
from levbench.data.load import load_dataset
from levbench.data.profile import FAR_OFF, Profile, profile, read_qualities
from levbench.data.raw import cuts_of
from levbench.data.reasons import CHIMERA, NO_REFERENCE, NOT_SAMPLED, TWO_REFERENCES
from levbench.io.locate import Sources
from levbench.io.reads import Reads, Unlabelled
from levbench.protocol import KIND_NAMES
from levbench.sequences import ALPHABET, N

_QUANTILES = {"least": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "most": 1}
_QUALITY_MARKS = 20, 30  # errors of one in a hundred and one in a thousand
_LINE_WIDTH = 100  # characters
_LONGEST_BAR = 50
_ROW_STARTS = (*range(11), 15, 20, 30, 50)  # the least distance in each row of the histogram


class _Words(NamedTuple):
    """What a data set's members and groups are called. Single sequences have no groups."""

    member: str
    group: str
    groups: str


def describe(
    data: Sources, references: str | Path | None = None, *, unclustered: bool = False
) -> str:
    """A data set's counts, lengths, set-aside reads and errors, or what unlabelled reads show."""
    try:
        return _describe_dataset(load_dataset(data, references, unclustered=unclustered))
    except Unlabelled as found:
        assert found.reads
        return _describe_reads(found.reads)


def _describe_reads(reads: Reads) -> str:
    codes, qualities = reads.sequences.codes, reads.qualities

    def share(of_bases: np.ndarray, digits: int = 1) -> str:
        return f"{np.count_nonzero(of_bases) / max(len(codes), 1):.{digits}%}"

    totals = [
        ["reads", f"{len(reads):,}"],
        ["bases", f"{len(codes):,}"],
        ["G or C", share((codes == ALPHABET.index("G")) | (codes == ALPHABET.index("C")))],
        ["N", share(codes == N, digits=3)],
    ]
    spreads = [_spread("read length (nt)", reads.sequences.lengths)]
    if len(codes) and (cuts := cuts_of(reads.sequences)) is not None:
        totals.append(["reads with adapters or ragged ends", f"{cuts.any(axis=0).mean():.1%}"])
        spreads += [
            _spread("trimmed from the start (nt)", cuts[0]),
            _spread("trimmed from the end (nt)", cuts[1]),
            _spread("length after trimming (nt)", reads.sequences.lengths - cuts.sum(axis=0)),
        ]
    note = "These reads have no qualities."
    if qualities is not None and len(qualities):
        totals += [[f"bases of quality {q} or more", share(qualities >= q)] for q in _QUALITY_MARKS]
        spreads.append(_spread("read quality (Phred)", read_qualities(reads.sequences, qualities)))
        note = "A read's quality is that of its bases' mean chance of error."
    note += (
        " Nothing says which of these reads belong together, so their errors are not measured. For"
        " those, add --references FILE, or inspect the table from `levbench cluster --sequences`."
        " If they have no clusters, as in an amplicon survey, add --unclustered."
    )
    tables = _table(totals, ["unlabelled reads", ""]), _table(spreads, ["", *_QUANTILES])
    return "\n\n".join([*tables, fill(note, _LINE_WIDTH)])


def _spread(name: str, values: np.ndarray) -> list[str]:
    quantiles = np.quantile(values, list(_QUANTILES.values()), method="nearest")
    return [name, *(f"{round(value, 1):,g}" for value in quantiles.tolist())]


def _describe_dataset(dataset: Dataset) -> str:
    kind = "simulated" if dataset.simulated else "real"
    sections = [
        fill(f"{dataset.name} ({kind}). {dataset.origin}", _LINE_WIDTH),
        _counts(dataset),
        _lengths_and_sizes(dataset),
        _set_aside(dataset),
        _pair_distances(dataset),
    ]
    if dataset.pairing == "clusters":  # only copies of one oligo have errors to measure
        errors = profile([dataset.train, dataset.validation, dataset.test])
        has_references = dataset.train.has_references
        anchor = "the reference" if has_references else "the cluster's most central read"
        sections += [
            f"Distance from each kept read to {anchor}\n{_histogram(errors.distances)}",
            _errors(errors),
        ]
    return "\n\n".join(sections)


def _words(dataset: Dataset) -> _Words:
    if dataset.pairing == "clusters":
        return _Words("read", "cluster", "clusters")
    if dataset.pairing == "given":
        return _Words("sequence", "component", "components")
    has_families = dataset.test.sizes.max() > 1
    return _Words("sequence", "family", "families") if has_families else _Words("sequence", "", "")


def _table(rows: list[list[str]], headers: list[str]) -> str:
    align = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, disable_numparse=True, colalign=align)


def _read_lengths(clusters: Clusters) -> np.ndarray:
    """The length of each member that is not a reference."""
    lengths = clusters.sequences.lengths
    return np.delete(lengths, clusters.offsets[:-1]) if clusters.has_references else lengths


def _counts(dataset: Dataset) -> str:
    words = _words(dataset)
    parts = dataset.train, dataset.validation, dataset.test
    columns = {words.groups: [len(part) for part in parts]} if words.groups else {}
    columns |= {
        f"{words.member}s": [len(_read_lengths(part)) for part in parts],
        "pairs": [0, len(dataset.validation_pairs), len(dataset.test_pairs)],
        "graded pairs": [0, len(dataset.validation_graded), len(dataset.test_graded)],
    }
    by_split = zip(*([*counts, sum(counts)] for counts in columns.values()), strict=True)
    rows = [
        [name, *(f"{n:,}" if n else "" for n in counts)]
        for name, counts in zip(("train", "validation", "test", "all"), by_split, strict=True)
    ]
    return _table(rows, ["split", *columns])


def _pair_distances(dataset: Dataset) -> str:
    pairs, (near, far) = dataset.test_pairs, KIND_NAMES[dataset.pairing]
    kinds = {
        near: pairs.distance[pairs.homologous],
        far: pairs.distance[~pairs.homologous],
        "graded": dataset.test_graded.distance,
    }
    rows = [[*_spread(kind, edits), f"{len(edits):,}"] for kind, edits in kinds.items()]
    return _table(rows, ["distance of test pairs", *_QUANTILES, "pairs"])


def _lengths_and_sizes(dataset: Dataset) -> str:
    parts = dataset.train, dataset.validation, dataset.test
    has_references = dataset.train.has_references
    lengths = np.concatenate([_read_lengths(part) for part in parts])
    sizes = np.concatenate([part.sizes for part in parts]) - int(has_references)
    words = _words(dataset)
    spreads = {f"{words.member} length (nt)": lengths}
    if words.group:
        spreads[f"{words.member}s in a {words.group}"] = sizes
    rows = [
        [name, f"{values.min():,}", f"{np.median(values):,g}", f"{values.max():,}"]
        for name, values in spreads.items()
    ]
    text = _table(rows, ["", "least", "median", "most"])
    text += f"\n\nNetworks take inputs of {dataset.width} nt."
    if has_references:
        lost = dataset.set_aside
        total = len(lengths) + sum(lost.values()) - lost.get(NOT_SAMPLED, 0)
        found = total - sum(lost.get(why, 0) for why in (NO_REFERENCE, TWO_REFERENCES, CHIMERA))
        text += f"\n{found:,} of {total:,} reads ({found / total:.2%}) found a reference."
    return text


def _set_aside(dataset: Dataset) -> str:
    rows = [[reason, f"{count:,}"] for reason, count in dataset.set_aside.items()]
    unit = "pair" if dataset.pairing == "given" else _words(dataset).member
    return _table(rows, ["set aside", f"{unit}s"]) if rows else f"No {unit} was set aside."


def _histogram(distances: np.ndarray) -> str:
    bounds = [low for low in _ROW_STARTS if low <= distances.max()] + [distances.max() + 1]
    counts = np.histogram(distances, bounds)[0]
    rows = [
        [
            f"{low}" if high == low + 1 else f"{low}-{high - 1}",
            f"{count:,}",
            f"{count / len(distances):.1%}",
            "#" * round(_LONGEST_BAR * count / counts.max()),
        ]
        for low, high, count in zip(bounds, bounds[1:], counts, strict=False)
    ]
    align = ["left", "right", "right", "left"]
    return tabulate(rows, ["distance", "reads", "share", ""], disable_numparse=True, colalign=align)


def _errors(errors: Profile) -> str:
    rows = [
        ["mean distance", f"{errors.distances.mean():.2f}"],
        ["variance of the distance", f"{errors.distances.var():.2f}"],
        ["substitutions per base", f"{errors.substitution:.3%}"],
        ["insertions per base", f"{errors.insertion:.3%}"],
        ["deletions per base", f"{errors.deletion:.3%}"],
        [f"reads {FAR_OFF} nt or more off in length", f"{errors.far_off:.2%}"],
    ]
    return _table(rows, ["errors", ""])
