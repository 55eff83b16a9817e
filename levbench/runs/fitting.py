"""Fitting a method, or finding that very fit in the cache."""

import json
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from levbench.calibration import calibrate
from levbench.contracts.method import Method, Training
from levbench.contracts.plugin import create, implementation
from levbench.data.dataset import Dataset
from levbench.errors import UserError
from levbench.io.files import cache_dir, write_atomically
from levbench.model import Model, compare, embed_pairs, restore
from levbench.runs.sources import source_of


@dataclass(frozen=True)
class Terms:
    """What decides a fit, apart from the method."""

    data: str  # the data set's digest
    seed: int
    sequences: int
    subset: int | None
    device: str
    torch: str


def key_of(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def identity(method: Method) -> str:
    """A key for the method's code and parameters. Presets that come to the same thing share it."""
    cls = implementation(type(method))
    code = source_of(cls.__module__).digest, source_of(__name__).digest
    return key_of(cls.__qualname__, getattr(cls, "name", ""), method.parameter_values(), code)


def fit_key(method_identity: str, terms: Terms) -> str:
    return key_of(method_identity, asdict(terms) | {"device": terms.device.partition(":")[0]})


def model_path(key: str) -> Path:
    return cache_dir() / "models" / f"{key}.safetensors"


def seed_everything(seed: int) -> None:
    """Make even a method that draws from the global generators repeatable."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


@dataclass(frozen=True)
class Fitter:
    dataset: Dataset
    terms: Terms
    hardware: str
    progress: Callable[[float], None] = lambda share: None
    force: bool = False
    must_save: bool = False

    def __call__(self, blank: Method) -> Model:
        """The cached fit if there is one. A new one is cached if it survives saving."""
        path = model_path(fit_key(identity(blank), self.terms))
        if path.exists() and not self.force:
            with suppress(UserError):  # damaged, or its state was not the whole fit
                return restore(_new(blank), path.read_bytes(), self.terms.device)
        model = self.fit(blank)
        try:
            write_atomically(path, self.saved(model, blank))
        except Exception:  # a full disk, or a state that cannot be saved, costs a run only time
            if self.must_save:
                raise
        return model

    def fit(self, blank: Method) -> Model:
        """Fit a new instance, made after seeding in case its `__init__` draws random numbers."""
        data, terms, nested = self.dataset, self.terms, []
        pairs = data.validation_pairs.head(terms.subset)

        def fit_other(other: Method) -> Method:
            # Its fit counts at its recorded time, whether or not it came from the cache.
            asked = perf_counter()
            model = self(other)
            nested.append(model.about["fit_s"] - (perf_counter() - asked))
            seed_everything(terms.seed)
            return model.method

        training = Training(
            train=data.train,
            validation=data.validation,
            validation_pairs=pairs,
            width=data.width,
            seed=terms.seed,
            budget=terms.sequences,
            device=terms.device,
            progress=self.progress,
            fit=fit_other,
        )
        seed_everything(terms.seed)
        method = _new(blank)
        vars(method)["device"] = terms.device
        start = perf_counter()
        method.fit(training)
        seconds = perf_counter() - start + sum(nested)
        distance = compare(method, *embed_pairs(method, data.validation, pairs))
        about = {"fit_s": seconds, "hardware": self.hardware, "dataset": data.name} | asdict(terms)
        about["notes"] = str(method.notes() or "")
        about["length"] = int(np.median(data.validation.sequences.lengths))
        return Model(method, calibrate(distance, pairs.distance), about)

    def saved(self, model: Model, blank: Method) -> bytes:
        """The model's file, once a new instance is seen to load from it."""
        content = model.dumps()
        seed_everything(self.terms.seed + 1)  # or what `__init__` draws would pass for saved
        restore(_new(blank), content, self.terms.device)
        return content


def _new(method: Method) -> Method:
    return create(type(method), method.parameter_values())
