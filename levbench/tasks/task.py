"""What every task is given, and what it gives back.

A task is a module with `measure(model, setting)`. If it has rows that use no embedding, it also
has `rival(name, setting)`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from levbench.data.dataset import Dataset

if TYPE_CHECKING:
    from levbench.model import Model


class Setting(NamedTuple):
    dataset: Dataset
    subset: int | None  # where set, the task only shows that it runs
    refit: "Callable[[Dataset], Model]"  # the same method on the same terms, on other data


@dataclass
class Measurement:
    metrics: dict[str, float] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start
