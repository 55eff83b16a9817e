"""Whole processes that should do almost nothing."""

import subprocess
import sys

from . import Brief

_ARGUMENTS = {
    "import": ["-c", "import levbench"],
    "help": ["-m", "levbench", "--help"],
    "list": ["-m", "levbench", "list"],
}


class Startup(Brief):
    params, param_names = list(_ARGUMENTS), ("command",)

    def time_process(self, command: str) -> None:
        subprocess.run([sys.executable, *_ARGUMENTS[command]], check=True, capture_output=True)

    def track_peak_memory(self, command: str) -> int:
        """asv's own measure would see the benchmark's process, and not the command's."""
        watch = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = subprocess.check_output(
            [sys.executable, "-c", watch, sys.executable, *_ARGUMENTS[command]]
        )
        return int(peak) * (1 if sys.platform == "darwin" else 1024)

    track_peak_memory.unit = "bytes"  # type: ignore[attr-defined]
