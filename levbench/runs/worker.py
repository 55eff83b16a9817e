"""The process that runs jobs, each in a fork of its own.

Forking spares each job the import of torch, and nothing that a job does outlives it. Jobs arrive
as lines of JSON on standard input. When that closes, because the run timed out, was interrupted or
was killed, this process ends its whole group.
"""

import json
import os
import select
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any

from levbench.arrays import encode
from levbench.contracts.plugin import create
from levbench.data import stored
from levbench.data.dataset import Dataset
from levbench.errors import UserError, one_line
from levbench.model import Model
from levbench.registry import Entry
from levbench.runs.fitting import Fitter, Terms, fit_key, identity, seed_everything
from levbench.runs.machine import probe, versions
from levbench.runs.sources import source_of
from levbench.tasks.task import Setting


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    requests = os.fdopen(os.dup(0))
    os.dup2(2, 1)  # what a method prints is progress, not a table
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def send(**message: Any) -> None:
        # The leading newline ends any message that a dying job left half written.
        print("\n" + json.dumps(message), file=replies, flush=True)

    last = monotonic()

    def progress(share: float) -> None:
        nonlocal last
        if monotonic() - last > 0.5:
            last = monotonic()
            send(progress=float(share))

    try:
        for line in requests:
            job = json.loads(line)
            for library in job["preload"]:
                import_module(library)
            if not (child := os.fork()):
                send(result=attempt(job, progress))
                sys.stdout.flush()
                os._exit(0)
            while not (ended := os.waitpid(child, os.WNOHANG))[0]:
                if select.select([requests], [], [], 0.02)[0]:
                    return
            send(exit=os.waitstatus_to_exitcode(ended[1]))
    except Exception:
        traceback.print_exc()
    finally:
        os.killpg(0, signal.SIGKILL)


def attempt(job: dict[str, Any], progress: Callable[[float], None]) -> dict[str, Any]:
    try:
        return {"status": "ok"} | perform(job, progress)
    except BaseException as error:
        return {"status": "failed", "reason": one_line(error)}


def perform(job: dict[str, Any], progress: Callable[[float], None]) -> dict[str, Any]:
    terms = Terms(**job["terms"])
    hardware = probe(terms.device).hardware
    dataset = stored.read(Path(job["data_file"]))
    task = import_module(f"levbench.tasks.{job['task']}")
    blank = create(Entry(**job["entry"]).load(), job["params"]) if job["entry"] else None
    found = fit_key(identity(blank), replace(terms, torch=version("torch"))) if blank else ""
    if (found, task_digest(job["task"])) != (job["fit_key"], job["task_digest"]):
        raise UserError("the source or torch here is not what the plan saw: align them and rerun")

    def fit(data: Dataset) -> Model:
        assert blank
        own = replace(terms, data=data.digest)
        model = Fitter(data, own, hardware, progress, job["force"], job["task"] == "save")(blank)
        seed_everything(terms.seed)
        return model

    setting = Setting(dataset, terms.subset, fit)
    result: dict[str, Any] = {"hardware": hardware, "versions": versions()}
    if blank:
        model = fit(dataset)
        measured = task.measure(model, setting)
        result["notes"] = model.about["notes"]
        result["fit"] = {"seconds": model.about["fit_s"], "hardware": model.about["hardware"]}
    else:
        measured = task.rival(job["name"], setting)
    result["metrics"] = {name: float(value) for name, value in measured.metrics.items()}
    result["arrays"] = {name: encode(array) for name, array in measured.arrays.items()}
    return result


def task_digest(task: str) -> str:
    return source_of(f"levbench.tasks.{task}").digest + source_of("levbench.runs.worker").digest


if __name__ == "__main__":
    serve()
