"""What a plan says of its data, and of how the run was asked for."""

import shlex
from pathlib import Path
from typing import Any

from levbench.arrays import encode
from levbench.data.dataset import Dataset
from levbench.errors import without_folders
from levbench.records import Data, Inputs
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


def inputs(options: Options, dataset: Dataset) -> Inputs:
    """The files that the run was given."""
    return Inputs(
        data=_shown(options.data if isinstance(options.data, str | Path) else dataset.name),
        references=_shown(options.references or ""),
        plugins=list(map(_shown, options.plugin)),
    )


def command(options: Options, dataset: Dataset) -> str:
    """The command that gives these results. No command can if the run was given objects."""
    given = inputs(options, dataset)
    values: dict[str, list[Any]] = {
        "suite": [_shown(options.suite)],
        "budget": [options.budget],
        "data": [dataset if isinstance(options.data, Dataset) else given.data],
        "references": [given.references],
        "seeds": [options.seeds and str(options.seeds)],
        "one-seed": [*options.one_seed],
        "plugin": given.plugins,
        "method": [*options.method],
        "task": [*options.task],
        "tool": [*options.tool],
        "index": [options.index],
    }
    chosen = [(option, value) for option in values for value in values[option] if value]
    words = [word for option, value in chosen for word in (f"--{option}", _word(value))]
    line = shlex.join(["levbench", "run", *words, *["--debug"] * options.debug])
    has_objects = not all(isinstance(value, str) for _, value in chosen)
    return f"{line} (from Python, with the objects in angle brackets)" if has_objects else line


def _word(value: Any) -> str:
    if isinstance(value, str):
        return without_folders(value)
    return f"<{getattr(value, 'name', '') if isinstance(value, type | Dataset) else value}>"


def _shown(path: str | Path) -> str:
    """An absolute path is cut down to its name."""
    # With no ./ before it, a folder named cnr would read as the built-in set.
    return f"./{Path(path).name}" if Path(path).is_absolute() else str(path)
