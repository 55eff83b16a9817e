"""The files in a results folder: one plan, and a record for each job."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from levbench import migrations
from levbench.arrays import decode
from levbench.errors import Damaged, UserError
from levbench.io.files import write_atomically
from levbench.protocol import Pairing

FORMAT = 2
ESTIMATE_BITS = (
    9  # kept of each pair's estimate: they are most of a record, and its means are exact
)

Status = Literal["ok", "skipped", "failed", "timeout"]


class Stored(BaseModel):
    """A JSON file with a format version and a checksum."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format: int = FORMAT
    arrays: dict[str, str] = {}

    def array(self, name: str) -> np.ndarray:
        """One of its arrays, decoded."""
        return decode(self.arrays[name])

    def save(self, path: Path) -> None:
        """Write the file whole or not at all."""
        fields = self.model_dump(mode="json")
        fields["arrays"] = fields.pop("arrays")  # last, so that people can read the rest
        fields["checksum"] = _checksum(fields)
        write_atomically(path, json.dumps(fields, indent=1).encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file of this format or an older one. Raises `Damaged`."""
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > FORMAT:
                raise UserError(f"{path} comes from a newer levbench: upgrade to open it")
            if fields.pop("checksum") == _checksum(fields):
                return cls.model_validate(migrations.upgraded(fields, path))
        except json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError:
            pass
        raise Damaged(f"{path} is damaged: `levbench run` computes it again")


def _checksum(fields: dict[str, Any]) -> str:
    return sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


class Fit(BaseModel):
    """How long a fit took, and on what. It may have come from the cache."""

    seconds: float
    hardware: str
    run: str = ""  # see `Record.run`


class Result(BaseModel):
    """What a job gives back: its measurement, or why there is none."""

    status: Status
    reason: str = ""
    notes: str = ""  # from the method or tool
    metrics: dict[str, float] = {}
    arrays: dict[str, str] = {}
    chosen: dict[str, Any] = {}  # the parameters that the plugin set for itself on validation
    settings: dict[str, str] = {}  # named texts from the task, such as what validation chose
    index: str = ""  # the one that was used, if the task uses one
    fit: Fit | None = None
    seconds: float = 0
    hardware: str = ""
    worker: str = ""  # the Dask worker that ran it
    threads: int = 0
    versions: dict[str, str] = {}  # of libraries, and of the tool
    files: dict[str, str] = {}  # a digest of each file that its plugins read
    traceback: str = ""

    @property
    def failed(self) -> bool:
        """Whether something went wrong. A skip is no failure."""
        return self.status in ("failed", "timeout")


class Record(Stored, Result):
    """A job's result, with what the job was."""

    key: str
    task: str
    task_params: dict[str, Any] = {}
    run: str = ""  # when the run that made it began, which tells the times of two runs apart
    timed: bool = False  # whether it ran with nothing beside it
    method: str  # or tool
    params: dict[str, Any] = {}
    dataset: str
    conditions: dict[str, Any]

    @property
    def traceback_file(self) -> str:
        """Where in its folder the traceback also stands as plain text, if there is one."""
        return f"{self.key}.traceback.txt"


class Cell(BaseModel):
    """One method with one seed, or one tool, and the keys of its records."""

    method: str  # its label: the selector as the user wrote it
    name: str
    kind: Literal["method", "tool"] = "method"
    implementation: str = ""  # the method that it is a preset of, or its own name
    params: dict[str, Any] = {}
    seed: int
    records: dict[str, str]  # by task, in the order that they run
    summary: str = ""  # the first line of its docstring
    citation: str = ""
    is_users: bool = False  # whether it came from a plugin file, an object or `--method`
    borrowed_from: str = ""  # the name of the results folder, if it came by `--with`
    borrowed_sequences: int = 0  # that folder's training budget
    same_pairs: bool = True  # as the plan's, and under the same protocol

    @property
    def record(self) -> str:
        """The key of its first record, which for a method holds the errors."""
        return next(iter(self.records.values()))


class Data(BaseModel):
    """What a report says of the data set."""

    name: str
    simulated: bool
    origin: str
    digest: str
    clusters: dict[str, int]
    sequences: int
    set_aside: dict[str, int]
    validation_pairs: int
    test_pairs: int
    graded_pairs: int = 0  # in each of validation and test
    pairing: Pairing = "clusters"
    oracle: dict[str, float]


class Inputs(BaseModel):
    """The files that a run was given, as another command would name them."""

    data: str
    references: str = ""
    plugins: list[str] = []

    def options(self) -> list[str]:
        """The same as words of a command line."""
        words = ["--data", self.data]
        words += ["--references", self.references] if self.references else []
        return words + [word for file in self.plugins for word in ("--plugin", file)]


class Plan(Stored):
    """What the latest run set out to do. Its arrays describe the test pairs."""

    suite: str
    title: str
    tasks: dict[str, dict[str, Any]]  # each one's parameters, by name
    sections: list[str]
    command: str
    inputs: Inputs
    budget: str
    sequences: int
    seeds: int
    device: str
    hardware: list[str]
    data: Data
    cells: list[Cell]
    left_out: list[str]
    protocol: int = 1
    others: list[Plan] = []  # the same run on each further data set


class Folder:
    """A results folder. `plan()` gives its cells, and `load(key)` one of their records."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_file = path / "plan.json"

    def plan(self) -> Plan:
        """The plan of the latest run into this folder."""
        if not self.plan_file.is_file():
            raise UserError(f"no results in {self.path}: name a folder made by `levbench run`")
        return Plan.load(self.plan_file)

    def plans(self) -> list[Plan]:
        """The same as one plan for each of the run's data sets."""
        plan = self.plan()
        return [plan.model_copy(update={"others": []}), *plan.others]

    def save_plans(self, plans: list[Plan]) -> None:
        plans[0].model_copy(update={"others": plans[1:]}).save(self.plan_file)

    def load(self, key: str) -> Record | None:
        """The latest record with this key, if there is one. Raises `Damaged`."""
        for status in "failed", "skipped", "ok":
            if (path := self.file(key, status)).exists():
                return Record.load(path)
        return None

    def file(self, key: str, status: str = "ok") -> Path:
        """A failure or a skip has a name of its own, so that it never replaces a result."""
        return self.path / (f"{key}.json" if status == "ok" else f"{key}.{status}.json")

    def save(self, record: Record) -> None:
        """Store a record, and clear away any earlier failure or skip of the same job."""
        traceback_file = self.path / record.traceback_file
        if record.traceback:
            write_atomically(traceback_file, record.traceback.encode(errors="replace"))
        else:
            traceback_file.unlink(missing_ok=True)
        status = "failed" if record.failed else record.status
        record.save(self.file(record.key, status))
        for earlier in {"failed", "skipped"} - {status}:
            self.file(record.key, earlier).unlink(missing_ok=True)

    def set_aside(self, record: Record) -> None:
        """Keep an outdated record under a name that no plan uses."""
        name = f"{record.key}-{_checksum(record.files)[:8]}"
        if (path := self.file(record.key)).exists():  # another run may have moved it already
            path.replace(self.file(name))
