"""What a plan says of its data, and of how the run was asked for."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from levbench.arrays import encode
from levbench.contracts.plugin import Plugin
from levbench.data.dataset import Dataset
from levbench.errors import without_folders
from levbench.records import Data, Inputs
from levbench.runs.data_sets import GivenData
from levbench.runs.options import Options
from levbench.scoring import absolute_errors, oracle


def data(dataset: Dataset, subset: int | None) -> tuple[Data, dict[str, str]]:
    """Its counts, and arrays about the test pairs, from which reports draw their intervals."""
    validation, test = dataset.validation_pairs.head(subset), dataset.test_pairs.head(subset)
    graded = dataset.test_graded.head(subset)
    splits = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
    answers, cluster = oracle(validation, test), dataset.test.labels
    counts = Data(
        name=dataset.name,
        simulated=dataset.simulated,
        origin=dataset.origin,
        digest=dataset.digest,
        clusters={name: len(split) for name, split in splits.items()},
        sequences=sum(len(split.sequences) for split in splits.values()),
        set_aside=dataset.set_aside,
        validation_pairs=len(validation),
        test_pairs=len(test),
        graded_pairs=len(graded),
        pairing=dataset.pairing,
        oracle=absolute_errors(answers, test),
    )
    arrays = {
        "distance": test.distance,
        "homologous": test.homologous,
        "left_cluster": cluster[test.left],
        "right_cluster": cluster[test.right],
        "oracle": answers,
        "graded_distance": graded.distance,
        "graded_cluster": cluster[graded.source],
    }
    return counts, {name: encode(array) for name, array in arrays.items()}


def inputs(options: Options, given: GivenData) -> Inputs:
    """The files that the run on one data set was given."""
    source = given.dataset.name if isinstance(given.source, Dataset) else given.source
    plugins = list(map(_shown, options.plugin))
    return Inputs(data=_shown(source), references=_shown(given.references or ""), plugins=plugins)


def command(options: Options, default_data: str) -> str:
    """The command that gives these results. No command can if the run was given objects."""
    paths = {"data": options.data or [default_data], "references": options.references}
    paths |= {"with": options.with_, "plugin": options.plugin}
    values: dict[str, Sequence[Any]] = {
        "suite": [_shown(options.suite)],
        "budget": [options.budget],
        **{option: [_shown(each) for each in given] for option, given in paths.items()},
        "seeds": [options.seeds and str(options.seeds)],
        "one-seed": options.one_seed,
        "method": [_shown(each) if isinstance(each, Path) else each for each in options.method],
        "task": options.task,
        "tool": options.tool,
        "index": [options.index],
    }
    chosen = [(option, value) for option in values for value in values[option] if value]
    words = [word for option, value in chosen for word in (f"--{option}", _word(value))]
    flags = ["--unclustered"] * options.unclustered + ["--debug"] * options.debug
    line = shlex.join(["levbench", "run", *words, *flags])
    has_objects = not all(isinstance(value, str) for _, value in chosen)
    return f"{line} (from Python, with the objects in angle brackets)" if has_objects else line


def _word(value: Any) -> str:
    if isinstance(value, str):
        return without_folders(value)
    plugin = getattr(value, "method", value)  # a model's
    return without_folders(f"<{plugin if isinstance(plugin, Plugin) else plugin.name}>")


def _shown(path: Any) -> Any:
    """An absolute path is cut down to its name."""
    if isinstance(path, Dataset):
        return path
    # With no ./ before it, a folder named cnr would read as the built-in set.
    return f"./{Path(path).name}" if Path(path).is_absolute() else str(path)
