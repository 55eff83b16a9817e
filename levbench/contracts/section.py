"""The contract of a section, which shows what tasks have measured in another way."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levbench.contracts.plugin import Plugin

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results


class Section(Plugin):
    """A part of the report that measures nothing, and may draw on the records of every task.

    Subclass this, give it a `name`, and write `report`. A suite's `sections` names it.
    """

    def report(self, results: Results) -> list[Block]:
        """A list of `Table`, `Figure` and `Note`, which is empty if there is nothing to show."""
        raise NotImplementedError(f"{self.name} must define report(self, results)")

    def lays_out(self, results: Results) -> set[str]:
        """The labels of rows whose errors it shows in full, so that no table need repeat them."""
        return set()
