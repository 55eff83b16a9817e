"""A data set from the user's files: clustered reads, unclustered sequences or given pairs."""

from levbench.data.columns import Columns
from levbench.data.dataset import Dataset
from levbench.data.local import read_clusters
from levbench.data.raw import trim_labelled
from levbench.data.reasons import NO_CLUSTER, NO_FAMILY
from levbench.data.split import make_dataset
from levbench.data.unclustered import make_unclustered
from levbench.errors import UserError
from levbench.io.inputs import Input
from levbench.io.layouts import layout_of, reads_in, table_in
from levbench.io.tables import Table
from levbench.reads.strands import canonical

_READS = "Reads from local files, supplied by the user."
_RAW_READS = f"{_READS} Their adapters and ragged ends were trimmed."
_SEQUENCES = "Unclustered sequences from local files, supplied by the user."
_PAIRS = "Pairs from a local table, supplied by the user."


def prepare(files: list[Input], references: Input | None, unclustered: bool) -> Dataset:
    """Read, clean and split files of any layout."""
    name = files[0].name
    deciding = {"split", "family", "cluster"} if unclustered else {"split", "second"}
    table = _table_with(deciding, files)
    if unclustered and table:
        return _from_unclustered_table(Columns(table), name)
    if unclustered:
        return make_unclustered(
            reads_in(files, qualities=False).sequences, name=name, origin=_SEQUENCES
        )
    if table is None:
        clusters, set_aside, was_raw = read_clusters(files, references)
        origin = _RAW_READS if was_raw else _READS
        return make_dataset(clusters, name=name, origin=origin, set_aside=set_aside)

    if references:
        raise UserError(f"{name}: this table has its own splits or pairs: leave out --references")
    if table.has_pairs:
        return _from_pair_table(Columns(table), name)
    if "cluster" not in table.columns:
        raise UserError(
            f"{name}: this table has a 'split' column but no 'cluster' column: add one, or add "
            "--unclustered if the sequences have no clusters"
        )
    return _from_split_clusters(Columns(table), name)


def _table_with(columns: set[str], files: list[Input]) -> Table | None:
    """The table that has any of these columns, which must then be the only file."""
    for file in files:
        table = table_in(file, layout_of(file))
        if table and columns & table.columns.keys():
            if len(files) > 1:
                raise UserError(f"{file} has labels, splits or pairs of its own: give it alone")
            return table
    return None


def _from_split_clusters(columns: Columns, name: str) -> Dataset:
    reads, labelled = columns.sequences, _labelled(columns, "cluster")
    splits = columns.splits(row for row, _ in labelled)
    assert splits
    columns.refuse_two_splits(splits, labelled, "cluster")
    columns.refuse_two_splits(splits, ((row, canonical(reads[row])) for row in splits), "sequence")
    members: dict[str, list[str]] = {}
    for row, label in labelled:
        members.setdefault(label, []).append(reads[row])
    split_of = {label: splits[row] for row, label in labelled}
    clusters = [("", each) for each in members.values()]
    trimmed = trim_labelled(clusters)
    return make_dataset(
        trimmed or clusters,
        splits=[split_of[label] for label in members],
        name=name,
        origin=_RAW_READS if trimmed else _READS,
        set_aside={NO_CLUSTER: len(reads) - len(labelled)},
    )


def _from_unclustered_table(columns: Columns, name: str) -> Dataset:
    sequences = columns.sequences
    column = next((each for each in ("family", "cluster") if each in columns.table.columns), None)
    labelled = _labelled(columns, column) if column else []
    rows = [row for row, _ in labelled] if column else range(len(sequences))
    if splits := columns.splits(rows):
        columns.refuse_two_splits(splits, labelled, "family")
        columns.refuse_two_splits(splits, ((row, sequences[row]) for row in rows), "sequence")
    return make_unclustered(
        [sequences[row] for row in rows],
        families=[label for _, label in labelled] if column else None,
        splits=list(splits.values()) if splits else None,
        name=name,
        origin=_SEQUENCES,
        set_aside={NO_FAMILY: len(sequences) - len(rows)},
    )


def _from_pair_table(columns: Columns, name: str) -> Dataset:
    from levbench.data.given import make_given  # SciPy's graphs are slow to import

    pairs = columns.checked_pairs()
    if splits := columns.splits(range(len(columns.sequences))):
        columns.refuse_two_splits(splits, enumerate(columns.sequences), "sequence")
    split_of_pairs = list(splits.values())[::2] if splits else None
    return make_given(pairs, split_of_pairs, name=name, origin=_PAIRS)


def _labelled(columns: Columns, column: str) -> list[tuple[int, str]]:
    if labelled := columns.labelled_by(column):
        return labelled
    raise UserError(f"{columns.table.file}: no row has a {column}: fill in its {column!r} column")
