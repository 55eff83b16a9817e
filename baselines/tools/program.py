"""Running an outside program with its memory and processor time measured, and perhaps limited."""

import re
import sys
from collections.abc import Iterable
from math import ceil
from pathlib import Path

from levbench import Skip, Tool

_MEMORY_UNITS_IN_A_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3
_QUOTED_OUTPUT = 2000  # characters from the end of what a failed program printed
_CLOCK_SLACK = 0.9  # a process that is killed at its limit may be charged a little less

# A child inherits its parent's peak memory, so a small process stands between us and the program.
# The limit is on processor time, which a busy machine does not lengthen.
_LAUNCHER = """
import os, resource, sys
limit, *command = sys.argv[1:]
if int(limit):
    resource.setrlimit(resource.RLIMIT_CPU, (int(limit), int(limit)))
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = usage.ru_utime + usage.ru_stime
print("\\nended", os.waitstatus_to_exitcode(status), usage.ru_maxrss, seconds)
"""


class OverTime(Skip):
    """A program was stopped at its limit of processor time."""


class Program(Tool):
    """A tool that is a command-line program.

    Attributes:
        processor_seconds: The processor time that its commands have taken so far.
    """

    processor_seconds = 0.0
    _limit = 0

    def limit_to(self, seconds: float | None) -> None:
        """From now on, stop any process that takes more processor time. None lifts the limit."""
        self._limit = ceil(seconds or 0)

    def run_in(self, folder: str | Path, *command: object) -> str:
        """Run a command in a folder, note its costs, and return all that it printed.

        Raises:
            OverTime: It was stopped at the limit.
        """
        launcher = sys.executable, "-I", "-S", "-c", _LAUNCHER, self._limit
        log = self.execute(*launcher, *command, folder=folder)
        status, memory, seconds = map(float, re.findall(r"^ended (\S+) (\S+) (\S+)", log, re.M)[-1])
        self.processor_seconds += seconds
        megabytes = memory / _MEMORY_UNITS_IN_A_MEGABYTE
        self.peak_megabytes: float | None = max(megabytes, self.peak_megabytes or 0)
        if status and 0 < _CLOCK_SLACK * self._limit <= seconds:
            raise OverTime(f"{self.name} takes over {self._limit:,} s")
        if status:
            raise RuntimeError(f"{self.name} ended with status {status:g}: {log[-_QUOTED_OUTPUT:]}")
        return log


def write_fasta(path: Path, sequences: Iterable[str]) -> None:
    """Write the sequences, each named by its number."""
    with path.open("w") as file:
        file.writelines(f">{number}\n{each}\n" for number, each in enumerate(sequences))
