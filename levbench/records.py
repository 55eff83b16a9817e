"""The files in a results folder: one plan, and a record for each job."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from levbench.arrays import decode
from levbench.errors import Damaged, UserError
from levbench.io.files import write_atomically

FORMAT = 1


class Stored(BaseModel):
    """A JSON file with a format version and a checksum."""

    format: int = FORMAT
    arrays: dict[str, str] = {}

    def array(self, name: str) -> np.ndarray:
        return decode(self.arrays[name])

    def save(self, path: Path) -> None:
        fields = self.model_dump(mode="json")
        fields["arrays"] = fields.pop("arrays")  # last, so that people can read the rest
        write_atomically(path, json.dumps(fields | {"checksum": _sum(fields)}, indent=1).encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > FORMAT:
                raise UserError(f"{path} comes from a newer levbench: upgrade to open it")
            if fields.pop("checksum") == _sum(fields):
                return cls.model_validate(fields)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError):
            pass
        raise Damaged(f"{path} is damaged: `levbench run` computes it again")


def _sum(fields: dict[str, Any]) -> str:
    return sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


class Fit(BaseModel):
    seconds: float
    hardware: str


class Record(Stored):
    """What one task measured on one cell, or why it could not."""

    key: str
    task: str
    method: str
    params: dict[str, Any] = {}
    dataset: str
    terms: dict[str, Any]
    status: Literal["ok", "failed", "timeout"]
    reason: str = ""
    notes: str = ""
    metrics: dict[str, float] = {}
    fit: Fit | None = None
    seconds: float = 0
    hardware: str = ""
    threads: int = 0
    versions: dict[str, str] = {}


class Cell(BaseModel):
    """One method with one seed, and the keys of its records."""

    method: str  # the selector, as the user wrote it
    name: str
    implementation: str = ""  # the method that it is a preset of, or its own name
    params: dict[str, Any] = {}
    seed: int
    record: str = ""  # empty for a rival, which is only timed
    timing: str = ""


class Data(BaseModel):
    name: str
    simulated: bool
    origin: str
    digest: str
    clusters: dict[str, int]
    sequences: int
    set_aside: dict[str, int]
    validation_pairs: int
    test_pairs: int
    oracle: dict[str, float]


class Plan(Stored):
    """What the latest run set out to do. Its arrays describe the test pairs."""

    suite: str
    title: str
    sections: list[str]
    command: str
    budget: str
    sequences: int
    seeds: int
    device: str
    hardware: list[str]
    data: Data
    cells: list[Cell]
    left_out: list[str]


class Folder:
    """A failure is kept under a name of its own, so that it never replaces a result."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_file = path / "plan.json"

    def file(self, key: str, failed: bool = False) -> Path:
        return self.path / f"{key}{'.failed' if failed else ''}.json"

    def save(self, record: Record) -> None:
        record.save(self.file(record.key, failed=record.status != "ok"))
        if record.status == "ok":
            self.file(record.key, failed=True).unlink(missing_ok=True)

    def load(self, key: str) -> Record | None:
        """The latest record with this key, if there is one. Raises `Damaged`."""
        for path in self.file(key, failed=True), self.file(key):
            if path.exists():
                return Record.load(path)
        return None

    def plan(self) -> Plan:
        if not self.plan_file.is_file():
            raise UserError(f"no results in {self.path}: name a folder made by `levbench run`")
        return Plan.load(self.plan_file)
