"""Every installed method: a new one joins by its entry point."""

from pathlib import Path

import numba  # noqa: F401 (imported here, once, for all the processes that asv forks)
import torch  # noqa: F401

from levbench import Context, load_dataset, load_model
from levbench.data import stored
from levbench.data.pools import simulate_pool
from levbench.model import Model, compare
from levbench.registry import Registry
from levbench.runs.fitting import FitConditions, Fitter
from levbench.selector import Selector
from levbench.tasks.error import ErrorTask

from . import Brief

_REGISTRY = Registry()
METHODS = _REGISTRY.names("method")
_DATA = Path("data.safetensors")
_PAIRS = 2000


def _fit(name: str, sequences: int, pairs: int) -> Model:
    data = stored.read(_DATA)
    fitter = Fitter(data, FitConditions(data.digest, 0, sequences, pairs))
    return fitter.fit(lambda: _REGISTRY.create("method", Selector(name)))


class _Fitted(Brief):
    def setup_cache(self) -> dict[str, dict[str, float]]:
        """A short fixed run of each method. It leaves the models, and returns their errors."""
        data = load_dataset("fountain-sim[oligos=4000]")
        _DATA.write_bytes(stored.dumps(data))
        errors = {}
        for name in METHODS:
            model = _fit(name, 10_000, _PAIRS)
            Path(f"{name}.model").write_bytes(model.dumps())
            context = Context(data, _PAIRS, 0, None, None)  # type: ignore[arg-type]
            errors[name] = ErrorTask().measure(model, context).metrics
        return errors


class Errors(_Fitted):
    """Native where a method has its own estimate, and calibrated otherwise."""

    params, param_names, unit = METHODS, ("method",), "edits"

    def track_ae_g(self, errors: dict, name: str) -> float:
        return float(errors[name].get("ae_g", errors[name]["ae_g_cal"]))

    def track_ae_h(self, errors: dict, name: str) -> float:
        return float(errors[name].get("ae_h", errors[name]["ae_h_cal"]))


class Fit(_Fitted):
    params, param_names = (METHODS, (400, 1600)), ("method", "sequences")

    def setup(self, _: dict, name: str, sequences: int) -> None:
        load_model(f"{name}.model").embed(["ACGT"])  # imports and compiles

    def time_fit(self, _: dict, name: str, sequences: int) -> None:
        _fit(name, sequences, 20)

    peakmem_fit = time_fit


class Embed(_Fitted):
    params, param_names = (METHODS, (10, 4000)), ("method", "reads")

    def setup(self, _: dict, name: str, reads: int) -> None:
        self.model = load_model(f"{name}.model")
        self.reads = stored.read(_DATA).train.sequences[: 5 * reads : 5].tolist()
        self.model.embed(self.reads[:2])

    def time_embed(self, _: dict, name: str, reads: int) -> None:
        self.model.embed(self.reads)

    peakmem_embed = time_embed


class Distance(_Fitted):
    params, param_names = (METHODS, (100, 20_000)), ("method", "pairs")

    def setup(self, _: dict, name: str, pairs: int) -> None:
        model = load_model(f"{name}.model")
        vectors = model.embed(stored.read(_DATA).train.sequences[:200])
        self.method = model.method
        self.u, self.v = (
            half.repeat(pairs // 100, axis=0) for half in (vectors[:100], vectors[100:])
        )
        compare(self.method, self.u[:2], self.v[:2])

    def time_distance(self, _: dict, name: str, pairs: int) -> None:
        compare(self.method, self.u, self.v)

    peakmem_distance = time_distance


class Search(_Fitted):
    params, param_names = (("gridsketch",), (100, 10_000)), ("method", "references")

    def setup(self, _: dict, name: str, references: int) -> None:
        self.model = load_model(f"{name}.model")
        reads, _truth, self.references = simulate_pool("noisy", references)
        self.queries = reads[: references // 5]
        self.model.search(self.queries[:2], self.references[:2])

    def time_search(self, _: dict, name: str, references: int) -> None:
        self.model.search(self.queries, self.references)

    peakmem_search = time_search
