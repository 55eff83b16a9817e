"""What a result was computed on, without saying where."""

import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from levbench.errors import UserError

_LIBRARIES = ("levbench", "numba", "numpy", "rapidfuzz", "torch")


class Machine(NamedTuple):
    device: str
    hardware: str
    torch: str


def probe(device: str) -> Machine:
    """This machine, with `auto` settled as CUDA where there is one."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise UserError(f"unknown device {device!r}: choose auto, cpu, cuda, cuda:N or mps")
    build = version("torch")
    if device == "cpu" or (device == "auto" and build.endswith("+cpu")):
        return Machine("cpu", _processor(), build)
    import torch

    gpus = torch.cuda.device_count()
    if device == "auto":
        return probe("cuda" if gpus else "cpu")
    if device == "mps" and torch.backends.mps.is_available():
        return Machine(device, f"{_processor()} with its GPU", build)
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) < gpus:
        return Machine(device, f"{_processor()} with {torch.cuda.get_device_name(device)}", build)
    raise UserError(f"torch {build} finds no {device} device here: use --device cpu")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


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
