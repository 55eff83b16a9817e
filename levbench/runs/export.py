"""`levbench fit`: one fit, made as on the leaderboard, and saved where the user asks."""

import sys
from contextlib import closing
from pathlib import Path

from levbench.data.dataset import Dataset
from levbench.data.load import files_of, load_dataset
from levbench.io.outputs import check_not_an_input, check_output, writing
from levbench.keys.opened import OpenedFiles
from levbench.model import read_model
from levbench.records import Result
from levbench.registry import Registry
from levbench.runs.budgets import budget_name, budget_named
from levbench.runs.fitting import FitConditions, model_path
from levbench.runs.job import Job
from levbench.runs.lineup import required
from levbench.runs.local import Local
from levbench.runs.machine import probe
from levbench.runs.plan import fit_job
from levbench.runs.progress import Progress
from levbench.runs.suite import defaults, load_suite

_TRAINS_AS = "leaderboard"  # the suite that gives each method its best, as a user would want it


def fit_model(
    selector: str,
    out: Path,
    *,
    data: str | None,
    references: Path | None,
    unclustered: bool,
    budget: str,
    seed: int,
    device: str,
    plugins: list[Path],
) -> Result:
    """Save the model if it can be fitted. The result says why if it cannot."""
    sequences, _, subset = budget_named(budget_name(budget))
    data = data or defaults()["data"]
    usual = load_suite(_TRAINS_AS)[1].usual_params
    with (opened := OpenedFiles()).watching():
        method = required(Registry(plugins), "method", selector, usual)
    inputs = [*files_of(data, references), *plugins, *opened.paths(method.code)]
    check_output(out, inputs, is_binary=True)
    machine = probe(device, set(method.code.libraries), uses_torch=method.code.uses_torch)
    if machine.warning:
        print(machine.warning, file=sys.stderr)
    dataset = load_dataset(data, references, unclustered=unclustered)
    conditions = FitConditions(dataset.digest, seed, sequences, subset, machine.device)
    job = fit_job(method, conditions, machine)
    with closing(Local(machine, jobs=1)) as local, Progress("Fitted", [job], slots=1) as progress:
        local.share(dataset)
        [(_, result)] = local.run([job], progress.advance, alone=True)
    if result.status == "ok":
        opened.inherit(result.files)  # some are known only now that the method has read them
        check_not_an_input(out, opened.paths(method.code))
        with writing(out) as file:
            file.write(_relabelled(job, dataset))
        print(f"Saved {method.label}, fitted on {dataset.name}, to {out}", file=sys.stderr)
    return result


def _relabelled(job: Job, dataset: Dataset) -> bytes:
    """The cached model, under the names that this user knows its method and data by."""
    saved = read_model(model_path(job.fit_key).read_bytes())
    saved.header["method"] = job.subject.name
    saved.header["about"]["dataset"] = dataset.name
    return saved.dumps()
