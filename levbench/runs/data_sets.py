"""The data sets of a run, from its `--data`, `--references` and `--unclustered`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from levbench.data.dataset import Dataset
from levbench.data.load import files_of, load_dataset
from levbench.data.stored import digest_of
from levbench.errors import UserError
from levbench.io.reads import Unlabelled
from levbench.runs.options import Options

Source = str | Path | Dataset
References = str | Path | None


class GivenData(NamedTuple):
    """A data set, with how it was asked for."""

    dataset: Dataset
    source: Source
    references: References


def data_files(options: Options, default: str) -> list[Path]:
    """Every file of the user's that the run's data is read from."""
    files = []
    for source, references in _sources(options, default):
        files += [] if isinstance(source, Dataset) else files_of(source, references)
    return files


def load_data_sets(options: Options, default: str) -> dict[str, GivenData]:
    """Each data set by a name of its own. Two files of one name become `name` and `name#2`."""
    sources = _sources(options, default)
    loaded: dict[str, GivenData] = {}
    for source, references in sources:
        dataset = _load(source, references, options.unclustered, is_alone=len(sources) == 1)
        for other in (name for name in loaded if loaded[name].dataset.digest == dataset.digest):
            raise UserError(f"{other} and {dataset.name} hold the same reads: give them once")
        name, count = dataset.name, 1
        while name in loaded:
            count += 1
            name = f"{dataset.name}#{count}"
        loaded[name] = GivenData(replace(dataset, name=name), source, references)
    return loaded


def _sources(options: Options, default: str) -> list[tuple[Source, References]]:
    """One `--references` serves every file or folder, and several serve one each, in order."""
    data, references = list(options.data) or [default], list(options.references)
    local = [i for i, each in enumerate(data) if _is_local(each)]
    if not references:
        return [(each, None) for each in data]
    if not local:
        raise UserError("this data has its own references: leave out --references")
    if len(references) not in (1, len(local)):
        raise UserError("give --references once, or once for each file or folder in --data")
    paired = dict(zip(local, references * len(local), strict=False))
    return [(each, paired.get(i)) for i, each in enumerate(data)]


def _is_local(source: Source) -> bool:
    return not isinstance(source, Dataset) and bool(files_of(source))


def _load(source: Source, references: References, unclustered: bool, *, is_alone: bool) -> Dataset:
    if isinstance(source, Dataset):  # which may have been altered since it was given its digest
        return replace(source, digest=digest_of(source))
    if unclustered and not is_alone:  # it is meant for those that have no clusters to give
        with suppress(Unlabelled):
            return load_dataset(source, references)
    return load_dataset(source, references, unclustered=unclustered)
