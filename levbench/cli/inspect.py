"""The text of `levbench inspect`."""

from pathlib import Path
from textwrap import fill

import numpy as np
from tabulate import tabulate

from levbench.data.dataset import Clusters, Dataset
from levbench.data.load import load_dataset
from levbench.data.profile import FAR_OFF, Profile, profile, read_qualities
from levbench.data.reasons import NO_REFERENCE, NOT_SAMPLED, TWO_REFERENCES
from levbench.io.locate import Sources
from levbench.io.reads import Reads, Unlabelled
from levbench.sequences import ALPHABET, N

_QUANTILES = {"least": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "most": 1}
_QUALITY_MARKS = 20, 30  # errors of one in a hundred and one in a thousand
_LINE_WIDTH = 100  # characters
_LONGEST_BAR = 50
_ROW_STARTS = (*range(11), 15, 20, 30, 50)  # the least distance in each row of the histogram


def describe(data: Sources, references: str | Path | None = None) -> str:
    """A data set's counts, lengths, set-aside reads and errors, or what unlabelled reads show."""
    try:
        return _describe_dataset(load_dataset(data, references))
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
    note = "These reads have no qualities."
    if qualities is not None and len(qualities):
        totals += [[f"bases of quality {q} or more", share(qualities >= q)] for q in _QUALITY_MARKS]
        spreads.append(_spread("read quality (Phred)", read_qualities(reads.sequences, qualities)))
        note = "A read's quality is that of its bases' mean chance of error."
    note += (
        " Nothing says which of these reads belong together, so their errors are not measured. For"
        " those, add --references FILE, or inspect the table from `levbench cluster --sequences`."
    )
    tables = _table(totals, ["unlabelled reads", ""]), _table(spreads, ["", *_QUANTILES])
    return "\n\n".join([*tables, fill(note, _LINE_WIDTH)])


def _spread(name: str, values: np.ndarray) -> list[str]:
    quantiles = np.quantile(values, list(_QUANTILES.values()), method="nearest")
    return [name, *(f"{round(value, 1):,g}" for value in quantiles.tolist())]


def _describe_dataset(dataset: Dataset) -> str:
    errors = profile([dataset.train, dataset.validation, dataset.test])
    kind = "simulated" if dataset.simulated else "real"
    anchor = "the reference" if dataset.train.has_references else "the cluster's most central read"
    sections = [
        fill(f"{dataset.name} ({kind}). {dataset.origin}", _LINE_WIDTH),
        _counts(dataset),
        _lengths_and_sizes(dataset),
        _set_aside(dataset),
        f"Distance from each kept read to {anchor}\n{_histogram(errors.distances)}",
        _errors(errors),
    ]
    return "\n\n".join(sections)


def _table(rows: list[list[str]], headers: list[str]) -> str:
    align = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, disable_numparse=True, colalign=align)


def _read_lengths(clusters: Clusters) -> np.ndarray:
    """The length of each member that is not a reference."""
    lengths = clusters.sequences.lengths
    return np.delete(lengths, clusters.offsets[:-1]) if clusters.has_references else lengths


def _counts(dataset: Dataset) -> str:
    counts = {
        name: np.array([len(part), len(_read_lengths(part)), pairs])
        for name, part, pairs in (
            ("train", dataset.train, 0),
            ("validation", dataset.validation, len(dataset.validation_pairs)),
            ("test", dataset.test, len(dataset.test_pairs)),
        )
    }
    counts["all"] = np.sum(list(counts.values()), axis=0)
    rows = [[name, *(f"{n:,}" if n else "" for n in row)] for name, row in counts.items()]
    return _table(rows, ["split", "clusters", "reads", "pairs"])


def _lengths_and_sizes(dataset: Dataset) -> str:
    parts = dataset.train, dataset.validation, dataset.test
    has_references = dataset.train.has_references
    lengths = np.concatenate([_read_lengths(part) for part in parts])
    sizes = np.concatenate([part.sizes for part in parts]) - int(has_references)
    rows = [
        [name, f"{values.min():,}", f"{np.median(values):,g}", f"{values.max():,}"]
        for name, values in (("read length (nt)", lengths), ("reads in a cluster", sizes))
    ]
    text = _table(rows, ["", "least", "median", "most"])
    text += f"\n\nNetworks take inputs of {dataset.width} nt."
    if has_references:
        lost = dataset.set_aside
        total = len(lengths) + sum(lost.values()) - lost.get(NOT_SAMPLED, 0)
        found = total - lost.get(NO_REFERENCE, 0) - lost.get(TWO_REFERENCES, 0)
        text += f"\n{found:,} of {total:,} reads ({found / total:.2%}) found a reference."
    return text


def _set_aside(dataset: Dataset) -> str:
    rows = [[reason, f"{count:,}"] for reason, count in dataset.set_aside.items()]
    return _table(rows, ["set aside", "reads"]) if rows else "No read was set aside."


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
