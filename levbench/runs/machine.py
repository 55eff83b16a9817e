"""What a result is computed on, without saying where."""

import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from levbench.errors import UserError
from levbench.keys.code import versions_of

_GPU_START_SECONDS = 300

# Only computing on a GPU shows that it works. Torch counts one even if its driver is too old.
_TRY_GPU = """
import sys, torch
device = sys.argv[1]
if device.startswith("cuda") and not torch.cuda.device_count():
    sys.exit(3)
name = torch.cuda.get_device_name(device) if device.startswith("cuda") else "its GPU"
torch.ones(1, device=device).add(1).cpu()
print(name)
"""
_NO_GPU = 3  # the status of that script


@dataclass(frozen=True)
class Machine:
    """One machine, as far as a run needs to know it."""

    device: str  # where networks run
    hardware: dict[str, str]  # a description for that device, and one for "cpu"
    versions: dict[str, str]  # of the libraries that were asked about
    warning: str = ""


class _Unusable(UserError):
    """A GPU is present but does not start."""

    def __str__(self) -> str:
        return f"{self.args[0]}: use --device cpu"


def probe(device: str, libraries: set[str], *, uses_torch: bool) -> Machine:
    """This machine, with `auto` settled as CUDA where that works and some method can use it."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise UserError(f"unknown device {device!r}: choose auto, cpu, cuda, cuda:N or mps")
    warning = ""
    if device == "auto":
        device, warning = _best_device() if uses_torch else ("cpu", "")
    hardware = {each: hardware_of(each) for each in ("cpu", device)}
    return Machine(device, hardware, versions_of(libraries), warning)


@cache
def hardware_of(device: str) -> str:
    """The processor's name, with the GPU's if the device is one. Refuses a GPU that fails."""
    return _processor() if device == "cpu" else f"{_processor()} with {_gpu_name(device)}"


@cache  # since even finding no GPU takes an import of torch
def _best_device() -> tuple[str, str]:
    if version("torch").endswith("+cpu"):
        return "cpu", ""
    try:
        hardware_of("cuda")
    except _Unusable as error:
        return "cpu", f"A GPU is present, but {error.args[0]}. The CPU is used instead."
    except UserError:
        return "cpu", ""
    return "cuda", ""


def _gpu_name(device: str) -> str:
    """Tried in a process of its own, so that this one neither loads torch nor holds the GPU."""
    command = [sys.executable, "-P", "-c", _TRY_GPU, device]
    try:
        tried = subprocess.run(command, capture_output=True, text=True, timeout=_GPU_START_SECONDS)
    except subprocess.TimeoutExpired:
        tried = subprocess.CompletedProcess(command, 1, "", "Error: it does not answer")
    if tried.returncode == 0:
        return tried.stdout.strip().splitlines()[-1]
    torch = f"torch {version('torch')}"
    if tried.returncode == _NO_GPU:
        raise UserError(f"{torch} finds no {device} device here: use --device cpu")
    causes = re.findall(r"^[\w.]*Error: (.+)", tried.stderr, re.MULTILINE) or ["no reason given"]
    raise _Unusable(f"{torch} cannot start {device.upper()} ({causes[-1]})")


def _processor() -> str:
    if platform.system() == "Darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    info = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    # Virtual machines give many processors one name, so the model numbers go with it.
    numbers = ", ".join(
        f"{key} {info[key]}" for key in ("cpu family", "model", "CPU part") if key in info
    )
    return f"{info.get('model name', platform.machine())} ({numbers})"
