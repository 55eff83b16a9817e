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

    def peakmem_process(self, command: str) -> None:
        """asv sees only its own process, so this runs the command in place."""
        from levbench.cli import app

        if command != "import":
            app(_ARGUMENTS[command][2:], standalone_mode=False)
