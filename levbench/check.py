"""The conformance test behind `levbench check`."""

from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np

from levbench.data.load import load_dataset
from levbench.errors import one_line
from levbench.model import Model, alike, compare, compare_all, native_estimate, require_agreement
from levbench.registry import Registry
from levbench.runs.budgets import BUDGETS
from levbench.runs.choice import Choice
from levbench.runs.fitting import FitConditions, Fitter
from levbench.runs.lineup import required

_DATA = "fountain-sim[oligos=300,substitution=0.02]"  # small, so that a check is quick
_SAMPLE = slice(0, 120, 3)  # of the test reads: 40, spread over several clusters
_SINGLE_READS = 8  # that are also embedded one at a time
_FEW_PAIRS = 3  # that are also compared without the rest
_ROUNDING = 1e-3  # by which a read's distance to itself may exceed that to another


def check_method(selector: str, plugins: Iterable[str | Path] = ()) -> dict[str, str]:
    """Fit a method on a little simulated data, and test it against the contract of `Method`.

    Args:
        selector: The method's name, with any parameters.
        plugins: The files that define it, if it is not installed.

    Returns:
        What is wrong under each heading of the contract, or "" where nothing is. If the first
        check fails, it is the only entry.
    """
    trial = _Trial(required(Registry(plugins), "method", selector))
    checks: dict[str, Callable[[], object]] = {
        "fits, and gives finite arrays of the right shapes": trial.check_shapes,
        "its distance is symmetric, and least between a read and itself": trial.check_symmetry,
        "the same seed gives the same result": trial.check_seed,
        "batch size and order change nothing": trial.check_batching,
        "takes N and reads of uneven length": trial.check_odd_reads,
        "survives saving and loading": trial.check_saving,
    }
    problems = {}
    for name, check in checks.items():
        problems[name] = _problem_of(check)
        if problems[name] and check == trial.check_shapes:
            break  # every other check would fail for the same reason
    return problems


def _problem_of(check: Callable[[], object]) -> str:
    try:
        check()
    except _ContractError as error:
        return str(error)
    except Exception as error:
        return one_line(error)
    return ""


class _ContractError(Exception):
    """The method ran, but broke the contract in the way that the message says."""


class _Trial:
    """The checks of one method. They share one fit, and each raises if it finds a fault."""

    def __init__(self, choice: Choice) -> None:
        self.new_method = choice.create
        for library in choice.code.slow_libraries:
            import_module(library)  # as a worker does, so that torch is there to be seeded
        data, smoke = load_dataset(_DATA), BUDGETS["smoke"]
        conditions = FitConditions(data.digest, 0, smoke.sequences, smoke.subset)
        self.fitter = Fitter(data, conditions, refit=True)
        self.reads = data.test.sequences[_SAMPLE].tolist()

    @cached_property
    def model(self) -> Model:
        return self.fitter.fit(self.new_method)

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.model.embed(self.reads)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return compare(self.model.method, u, v)

    def check_shapes(self) -> None:
        native_estimate(self.model.method, self.distance(self.vectors, self.vectors[::-1]))

    def check_symmetry(self) -> None:
        u, v = self.vectors, np.roll(self.vectors, 1, axis=0)
        _require_alike(
            self.distance(u, v), self.distance(v, u), "distance(u, v) is not distance(v, u)"
        )
        if (self.distance(u, u) > self.distance(u, v) + _ROUNDING).any():
            raise _ContractError(
                "a read is further from itself than from another: is it a similarity?"
            )
        fewer = v[:-_FEW_PAIRS]  # so that a transposed answer has the wrong shape
        require_agreement(self.model.method, u, fewer, compare_all(self.model.method, u, fewer))

    def check_seed(self) -> None:
        again = self.fitter.fit(self.new_method).embed(self.reads)
        _require_alike(
            self.vectors, again, "two fits differ: draw random numbers from training.seed"
        )

    def check_batching(self) -> None:
        singly = np.concatenate([self.model.embed([read]) for read in self.reads[:_SINGLE_READS]])
        _require_alike(
            self.vectors[:_SINGLE_READS], singly, "a read's vector depends on the reads beside it"
        )
        _require_alike(
            self.vectors, self.model.embed(self.reads[::-1])[::-1], "order changes the vectors"
        )
        u, v = self.vectors, self.vectors[::-1]
        alone = self.distance(u[:_FEW_PAIRS], v[:_FEW_PAIRS])
        _require_alike(self.distance(u, v)[:_FEW_PAIRS], alone, "other pairs sway a distance")

    def check_odd_reads(self) -> None:
        read, width = self.reads[0], self.fitter.dataset.width
        n_at_ends, all_n = f"N{read[1:-1]}N", "N" * len(read)
        short, longest = read[: len(read) * 3 // 4], (read * 2)[:width]
        vectors = self.model.embed([read, n_at_ends, all_n, short, longest])
        _require_alike(
            self.vectors[:1], vectors[:1], "a read's vector depends on the lengths beside it"
        )
        self.distance(vectors, vectors[::-1])

    def check_saving(self) -> None:
        self.fitter.saved(self.model, self.new_method)


def _require_alike(a: np.ndarray, b: np.ndarray, problem: str) -> None:
    if not alike(a, b):
        raise _ContractError(problem)
