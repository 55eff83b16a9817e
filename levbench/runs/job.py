"""A job: one task on one cell, with all that a worker needs to know."""

from dataclasses import dataclass, field

from levbench.keys import PROTOCOL_VERSION
from levbench.keys.code import Code
from levbench.runs.choice import Choice
from levbench.runs.fitting import FitConditions


@dataclass(frozen=True, kw_only=True)
class Job:
    """The planner makes these. A back end adds `data_file` and `hardware` where it runs one."""

    key: str  # of its record
    conditions: FitConditions
    plugins: dict[str, Choice]  # by kind: a method or a tool, then any task and any index
    versions: dict[str, str] = field(default_factory=dict)  # of the libraries in its key
    fit_key: str = ""  # of its model in the cache
    tool_version: str = ""
    protocol: int = PROTOCOL_VERSION
    run: str = ""  # when its run began
    refit: bool = False  # even if the model is in the cache
    timeout: float | None = None
    data_file: str = ""
    hardware: str = ""

    @property
    def subject(self) -> Choice:
        """The method or tool that is measured."""
        return self.plugins.get("method") or self.plugins["tool"]

    @property
    def code(self) -> dict[str, Code]:
        return {kind: choice.code for kind, choice in self.plugins.items()}
