"""`levbench fit`: one fit, made exactly as a cell's is, and saved where the user asks."""

import sys
from contextlib import closing
from pathlib import Path

from levbench.data.load import load_dataset
from levbench.errors import UserError
from levbench.io.files import replacing
from levbench.model import relabel
from levbench.registry import Registry
from levbench.runs.budgets import BUDGETS
from levbench.runs.fitting import model_path
from levbench.runs.local import Local
from levbench.runs.options import Options
from levbench.runs.plan import job_for, terms_of
from levbench.runs.progress import Progress
from levbench.runs.rows import resolve
from levbench.runs.worker import task_digest
from levbench.selector import Selector


def fit_model(options: Options, seed: int, out: Path) -> str | None:
    """Save the model, or say why it could not be fitted."""
    row = resolve(Registry(options.plugin), Selector.parse(options.method[0]))
    if row.broken:
        raise UserError(row.broken)
    with closing(Local(options.device, 1)) as local:
        dataset = load_dataset(options.data or "fountain-sim", options.references)
        terms = terms_of(dataset, BUDGETS[options.budget], local.machines[0], seed)
        job = job_for(row, terms, "save", None, task_digest("save"))
        local.share(dataset)
        with Progress("Fitted", [job], 1) as progress:
            [(_, result)] = local.run([job], progress.advance, alone=True)
    if result["status"] != "ok":
        return result["reason"]
    with replacing(out) as file:
        file.write(relabel(model_path(job.fit_key).read_bytes(), row.name, dataset.name))
    print(f"Saved {row.label}, fitted on {dataset.name}, to {out}", file=sys.stderr)
    return None
