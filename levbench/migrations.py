"""Reading plans and records of older formats. The files themselves are never changed."""

import json
import shlex
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

Fields = dict[str, Any]

_TUNED_IN_FORMAT_1 = ("cutoff", "identity")  # a tool's settings, which stood among its metrics


def upgraded(fields: Fields, path: Path) -> Fields:
    """The fields of the plan or record at `path`, as the present format has them."""
    if fields["format"] == 1:
        fields = _plan_from_1(fields, path.parent) if "cells" in fields else _record_from_1(fields)
    return fields


def _record_from_1(record: Fields) -> Fields:
    metrics = record["metrics"]
    chosen = {name: metrics[name] for name in _TUNED_IN_FORMAT_1 if name in metrics}
    timed = record["key"].startswith("timings/")
    return record | {"format": 2, "conditions": record["terms"], "chosen": chosen, "timed": timed}


def _plan_from_1(plan: Fields, folder: Path) -> Fields:
    """A cell had a `record` unless it was a tool, and a `timing` unless nothing was timed."""
    tasks = {
        slot: _task_of([cell[slot] for cell in plan["cells"]], folder) or usual
        for slot, usual in (("record", "error"), ("timing", "embedding"))
        if any(cell[slot] for cell in plan["cells"])
    }
    cells = [
        cell
        | {"kind": "method" if cell["record"] else "tool"}
        | {"records": {task: cell[slot] for slot, task in tasks.items() if cell[slot]}}
        for cell in plan["cells"]
    ]
    options = list(pairwise(shlex.split(plan["command"])))
    inputs = {
        "data": dict(options).get("--data", plan["data"]["name"]),
        "references": dict(options).get("--references", ""),
        "plugins": [value for option, value in options if option == "--plugin"],
    }
    without_params: Fields = {task: {} for task in tasks.values()}
    return plan | {"format": 2, "cells": cells, "tasks": without_params, "inputs": inputs}


def _task_of(keys: list[str], folder: Path) -> str | None:
    """Only its records said which task a run had, and an unfinished run may have none."""
    for key in filter(None, keys):
        for name in f"{key}.json", f"{key}.failed.json":
            with suppress(OSError, ValueError, KeyError, TypeError):
                return json.loads((folder / name).read_bytes())["task"]
    return None
