"""Fitting a method, or finding that very fit in the cache."""

import random
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from levbench.contracts.method import Method, Training
from levbench.data.dataset import Dataset
from levbench.errors import UserError
from levbench.io.files import cache_dir, write_atomically
from levbench.keys import PROTOCOL_VERSION, key_of
from levbench.keys.code import Code, versions_of
from levbench.keys.opened import OpenedFiles, still_hold
from levbench.model import Model, read_model, restore
from levbench.runs.choice import Choice, in_memory
from levbench.runs.clock import working_seconds
from levbench.runs.saved import Saved
from levbench.scoring import compare_pairs


@dataclass(frozen=True)
class FitConditions:
    """What decides a fit, apart from the method."""

    data: str  # the data set's digest
    seed: int
    sequences: int  # the training budget
    subset: int | None = None  # calibrate on only this many validation pairs
    device: str = "cpu"
    debug: bool = False  # its times may include a pause at a breakpoint, so it is kept apart


def fit_key(code: Code, conditions: FitConditions, versions: dict[str, str]) -> str:
    """The key of a fit in the cache. Which of several GPUs it ran on makes no difference."""
    device_kind = conditions.device.partition(":")[0]
    return key_of(
        PROTOCOL_VERSION, code.key(versions), asdict(conditions) | {"device": device_kind}
    )


def model_path(key: str) -> Path:
    """Where the cache keeps the fit with this key."""
    return cache_dir() / "models" / f"{key}.safetensors"


def seed_everything(seed: int) -> None:
    """Make even a method that draws from the global generators repeatable."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


@dataclass(frozen=True)
class Fitter:
    """Fits methods to one data set under one set of conditions."""

    dataset: Dataset
    conditions: FitConditions
    hardware: str = ""
    run: str = ""  # which run this is, for telling its times from another's
    progress: Callable[[float], None] = lambda share: None
    refit: bool = False  # even what is in the cache
    must_save: bool = False  # a model that cannot be cached is then an error
    opened: OpenedFiles = field(default_factory=OpenedFiles)

    def fitted(self, choice: Choice) -> Model:
        """The cached fit if there is one. A new one is cached if it survives saving."""
        if isinstance(choice.origin, Saved):
            return self._recalibrated(choice.create(), choice.origin.content)
        versions = versions_of(choice.code.libraries)
        path = model_path(fit_key(choice.code, self.conditions, versions))
        if not self.refit and (model := self._cached(choice, path)):
            return model
        with self.opened.watching():
            model = self.fit(choice.create)
        model.about["versions"] = versions
        model.about["files"] = self.opened.digests({"method": choice.code})
        try:
            write_atomically(path, self.saved(model, choice.create))
        except Exception:  # a full disk, or a state that cannot be saved, costs a run only time
            if self.must_save:
                raise
        return model

    def fit(self, new_method: Callable[[], Method]) -> Model:
        """Fit a new instance, made after seeding in case its `__init__` draws random numbers."""
        data, conditions = self.dataset, self.conditions
        pairs = data.validation_pairs.head(conditions.subset)
        seconds_saved = 0.0

        def fit_other(other: Method) -> Method:
            # Its fit counts at its recorded time, whether or not it came from the cache.
            nonlocal seconds_saved
            asked = working_seconds()
            model = self.fitted(in_memory("method", other))
            seconds_saved += model.about["fit_s"] - (working_seconds() - asked)
            seed_everything(conditions.seed)
            return model.method

        training = Training(
            train=data.train,
            validation=data.validation,
            validation_pairs=pairs,
            width=data.width,
            seed=conditions.seed,
            budget=conditions.sequences,
            device=conditions.device,
            progress=self.progress,
            fit=fit_other,
            validation_graded=data.validation_graded.head(conditions.subset),
            pairing=data.pairing,
        )
        seed_everything(conditions.seed)
        method = new_method()
        vars(method)["device"] = conditions.device
        start = working_seconds()
        method.fit(training)
        seconds = working_seconds() - start + seconds_saved

        curve = method.training_curve()
        about = asdict(conditions) | {
            "fit_s": seconds,
            "hardware": self.hardware,
            "run": self.run,
            "dataset": data.name,
            "notes": str(method.notes() or ""),
            "chosen": {key: np.asarray(value).item() for key, value in method.choices().items()},
            "curve": None if curve is None else np.asarray(curve, float).tolist(),
            "length": int(np.median(data.validation.sequences.lengths)),
        }
        return Model(method, self.calibration_of(method), about)

    def calibration_of(self, method: Method) -> np.ndarray:
        """The one map from a method's distance to edits, from all three kinds of pair."""
        data, subset = self.dataset, self.conditions.subset
        pairs, graded = data.validation_pairs.head(subset), data.validation_graded.head(subset)
        return compare_pairs(method, data.validation, pairs, graded).cuts()

    def saved(self, model: Model, new_method: Callable[[], Method]) -> bytes:
        """The model's file, once a new instance is seen to load from it."""
        content = model.dumps()
        seed_everything(self.conditions.seed + 1)  # or what `__init__` draws would pass for saved
        restore(new_method(), read_model(content), self.conditions.device)
        return content

    def _recalibrated(self, unfitted: Method, content: bytes) -> Model:
        """A saved model is not fitted again, but is calibrated on this data as every row is."""
        model = restore(unfitted, read_model(content), self.conditions.device)
        model.cuts = self.calibration_of(model.method)
        origin = (
            f"A saved {unfitted.name} model, fitted on {model.about['dataset']} with a budget of "
            f"{model.about['sequences']:,} sequences, and calibrated here."
        )
        model.about = {"chosen": {}, "run": ""} | model.about | {"files": {}, "hardware": ""}
        model.about["notes"] = f"{origin} {model.about['notes']}".strip()
        return model

    def _cached(self, choice: Choice, path: Path) -> Model | None:
        # A model may be missing or damaged, or its state may not have been the whole fit.
        with suppress(OSError, UserError):
            saved = read_model(path.read_bytes())
            files = saved.header["about"]["files"]
            if still_hold(files, {"method": choice.code}):
                self.opened.inherit(files)
                return restore(choice.create(), saved, self.conditions.device)
        return None
