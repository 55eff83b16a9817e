"""The conformance test behind `levbench check`."""

from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np

from levbench.data.load import load_dataset
from levbench.errors import one_line
from levbench.model import Model, alike, compare, native_estimate
from levbench.registry import Registry
from levbench.runs.budgets import BUDGETS
from levbench.runs.choice import Choice
from levbench.runs.fitting import FitConditions, Fitter
from levbench.runs.lineup import required


def check_method(selector: str, plugins: Iterable[str | Path] = ()) -> dict[str, str]:
    """What is wrong under each heading of the contract, or "" where nothing is."""
    trial = _Trial(required(Registry(plugins), "method", selector))
    checks: dict[str, Callable[[], object]] = {
        "fits, and gives finite arrays of the right shapes": trial.shapes,
        "its distance is symmetric, and least between a read and itself": trial.symmetry,
        "the same seed gives the same result": trial.seed,
        "batch size and order change nothing": trial.batching,
        "takes N and reads of uneven length": trial.odd_reads,
        "survives saving and loading": trial.saving,
    }
    problems = {}
    for name, check in checks.items():
        try:
            check()
            problems[name] = ""
        except _Broken as error:
            problems[name] = str(error)
        except Exception as error:
            problems[name] = one_line(error)
        if problems[name] and check == trial.shapes:
            break  # every other check would fail for the same reason
    return problems


class _Broken(Exception):
    pass


class _Trial:
    def __init__(self, choice: Choice) -> None:
        self.new_method = choice.create
        for library in choice.code.slow_libraries:
            import_module(library)  # as a worker does, so that torch is there to be seeded
        data, smoke = load_dataset("fountain-sim[oligos=300,substitution=0.02]"), BUDGETS["smoke"]
        conditions = FitConditions(data.digest, 0, smoke.sequences, smoke.subset)
        self.fitter = Fitter(data, conditions, refit=True)
        self.reads = data.test.sequences[:120:3].tolist()

    @cached_property
    def model(self) -> Model:
        return self.fitter.fit(self.new_method)

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.model.embed(self.reads)

    def distance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return compare(self.model.method, u, v)

    def shapes(self) -> None:
        native_estimate(self.model.method, self.distance(self.vectors, self.vectors[::-1]))

    def symmetry(self) -> None:
        u, v = self.vectors, np.roll(self.vectors, 1, axis=0)
        _same(self.distance(u, v), self.distance(v, u), "distance(u, v) is not distance(v, u)")
        if (self.distance(u, u) > self.distance(u, v) + 1e-3).any():
            raise _Broken("a read is further from itself than from another: is it a similarity?")

    def seed(self) -> None:
        again = self.fitter.fit(self.new_method).embed(self.reads)
        _same(self.vectors, again, "two fits differ: draw random numbers from training.seed")

    def batching(self) -> None:
        singly = np.concatenate([self.model.embed([read]) for read in self.reads[:8]])
        _same(self.vectors[:8], singly, "a read's vector depends on the reads beside it")
        _same(self.vectors, self.model.embed(self.reads[::-1])[::-1], "order changes the vectors")
        u, v = self.vectors, self.vectors[::-1]
        _same(self.distance(u, v)[:3], self.distance(u[:3], v[:3]), "other pairs sway a distance")

    def odd_reads(self) -> None:
        read, width = self.reads[0], self.fitter.dataset.width
        odd = [f"N{read[1:-1]}N", "N" * len(read), read[: len(read) * 3 // 4], (read * 2)[:width]]
        vectors = self.model.embed([read, *odd])
        _same(self.vectors[:1], vectors[:1], "a read's vector depends on the lengths beside it")
        self.distance(vectors, vectors[::-1])

    def saving(self) -> None:
        self.fitter.saved(self.model, self.new_method)


def _same(a: np.ndarray, b: np.ndarray, problem: str) -> None:
    if not alike(a, b):
        raise _Broken(problem)
