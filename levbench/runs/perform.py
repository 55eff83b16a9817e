"""Doing one job in this process."""

from bdb import BdbQuit
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from traceback import walk_tb
from typing import Any

import numpy as np

from levbench.arrays import encode
from levbench.contracts.index import Index, Space
from levbench.contracts.task import Context, Measurement
from levbench.data import stored
from levbench.data.dataset import Dataset
from levbench.errors import Skip, UserError, one_line, whole_traceback
from levbench.keys import PROTOCOL_VERSION
from levbench.keys.code import versions_of
from levbench.keys.opened import OpenedFiles
from levbench.model import Model
from levbench.records import Fit, Result
from levbench.runs.choice import ByName
from levbench.runs.fitting import Fitter, seed_everything
from levbench.runs.job import Job

_ALWAYS_RECORDED = ("levbench", "numba", "numpy", "python", "rapidfuzz", "torch")


def perform(job: Job, progress: Callable[[float], None]) -> Result:
    """The job's result, or how it failed. Only the user's own interruption is raised."""
    try:
        return _Performance(job, progress).result()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if not _is_quitting_debugger(error):
            return result_of_error(error)
        if job.conditions.debug:
            raise KeyboardInterrupt from None
        return Result(status="failed", reason="it reached a breakpoint: add --debug to stop there")


def _is_quitting_debugger(error: BaseException) -> bool:
    """pdb quits when it is told to, or has no input. At a `breakpoint()` it does so by exiting."""
    *_, (innermost, _) = walk_tb(error.__traceback__)
    is_exit_of_pdb = isinstance(error, SystemExit) and innermost.f_globals.get("__name__") == "pdb"
    return is_exit_of_pdb or isinstance(error, BdbQuit)


def result_of_error(error: BaseException) -> Result:
    """A skip with its reason, or a failure with its traceback."""
    if isinstance(error, Skip):
        return Result(status="skipped", reason=one_line(error))
    return Result(status="failed", reason=one_line(error), traceback=whole_traceback(error))


class _Performance:
    def __init__(self, job: Job, progress: Callable[[float], None]) -> None:
        self.job, self.progress = job, progress
        self.plugins = dict(job.plugins)
        self.opened_by_job, self.opened_by_fit = OpenedFiles(), OpenedFiles()
        self.indexes_built: list[tuple[int, str]] = []  # the size and description of each

    def result(self) -> Result:
        job = self.job
        dataset = stored.read(Path(job.data_file))
        for library in job.subject.code.slow_libraries:
            import_module(library)  # so that torch is there to be seeded
        result = Result(status="ok", hardware=job.hardware)
        result.versions = versions_of({*_ALWAYS_RECORDED, *job.versions})
        conditions = job.conditions
        context = Context(
            dataset,
            conditions.subset,
            conditions.seed,
            self.fit,
            self.new_index,
            conditions.sequences,
        )
        with self.opened_by_job.watching():
            self.load_plugins()
            measure = self.measure_method if "method" in job.plugins else self.measure_tool
            measured = measure(context, result)
        if not isinstance(measured, Measurement):
            raise UserError(f"the task gave {type(measured).__name__}: return a Measurement")

        result.metrics |= {name: float(value) for name, value in measured.metrics.items()}
        result.arrays = {name: encode(array) for name, array in measured.arrays.items()}
        result.settings = measured.settings
        _, largest_index = max(self.indexes_built, default=(0, ""))  # the rest were warm-ups
        result.index = measured.index or largest_index
        code = {kind: choice.code for kind, choice in self.plugins.items()}
        result.files = self.opened_by_job.digests(code)
        return result

    def load_plugins(self) -> None:
        """Import each, and see that it is what the plan saw. Its files may lie elsewhere here."""
        job = self.job
        for kind, choice in job.plugins.items():
            with ExitStack() as stack:
                if kind == "method":  # its module may read weights as it is imported
                    stack.enter_context(self.opened_by_fit.watching())
                plugin = choice.create()
            if isinstance(choice.origin, ByName):
                self.plugins[kind] = replace(choice, code=choice.origin.code(plugin))
            if self.plugins[kind].code != choice.code:
                raise UserError(f"the code of {choice.name} is not what the plan saw: run again")
        if (PROTOCOL_VERSION, versions_of(job.versions)) != (job.protocol, job.versions):
            raise UserError(
                "levbench or a library is not the version that the plan saw: align them"
            )

    def measure_method(self, context: Context, result: Result) -> Measurement:
        model = self.fit(context.dataset)
        result.notes, result.chosen = model.about["notes"], model.about["chosen"]
        if hardware := model.about["hardware"]:  # a saved model has no fit in this run
            result.fit = Fit(
                seconds=model.about["fit_s"], hardware=hardware, run=model.about["run"]
            )
        if "task" not in self.plugins:
            return Measurement()
        return self.plugins["task"].create().measure(model, context)

    def measure_tool(self, context: Context, result: Result) -> Measurement:
        seed_everything(context.seed)
        tool = self.plugins["tool"].create()
        result.versions[tool.name] = str(tool.version())
        if result.versions[tool.name] != self.job.tool_version:
            raise UserError(f"{tool.name} is not the version that the plan saw: align them")
        given = tool.parameter_values()
        measured = self.plugins["task"].create().measure_tool(tool, context)
        changed = {k: v for k, v in tool.parameter_values().items() if v != given[k]}
        result.chosen = {name: np.asarray(value).item() for name, value in changed.items()}
        result.metrics = {
            k: float(v) for k, v in result.chosen.items() if isinstance(v, int | float)
        }
        result.notes = str(tool.notes() or "")
        return measured

    def fit(self, dataset: Dataset) -> Model:
        job = self.job
        fitter = Fitter(
            dataset,
            replace(job.conditions, data=dataset.digest),
            job.hardware,
            job.run,
            self.progress,
            refit=job.refit,
            must_save="task" not in job.plugins,
            opened=self.opened_by_fit,
        )
        model = fitter.fitted(self.plugins["method"])
        self.opened_by_job.inherit(model.about["files"])
        seed_everything(job.conditions.seed)
        return model

    def new_index(self) -> Any:
        if "index" not in self.plugins:
            raise UserError("this task asks for an index: give it the line `uses_index = True`")
        return _RecordedIndex(self.plugins["index"].create(), self.indexes_built)


class _RecordedIndex:
    """Acts as an index, and notes what that says it is whenever it has been built."""

    def __init__(self, index: Index, built: list[tuple[int, str]]) -> None:
        self._index, self._built = index, built

    def build(self, items: np.ndarray, space: Space) -> None:
        self._index.build(items, space)
        self._built.append((len(items), self._index.description()))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._index, name)
