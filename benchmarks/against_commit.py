"""This tree beside an earlier commit, on one thread.

    python -m benchmarks.against_commit [reading] [fitting] [errors] [--commit COMMIT]

`reading` times a million gzipped FASTQ reads, and `fitting` each network's training steps. `errors`
compares validation errors over three seeds. The two sides take turns, on one core where the system
can say so.
"""

import json
import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from xopen import xopen

from levbench.runs.launcher import ENVIRONMENT

ROOT = Path(__file__).parents[1]
RELEASED = "105d7c7"
_READS, _LENGTH, _REPEATS = 1_000_000, 152, 5
_TIME_READING = """
import importlib.util, sys, time
is_old = importlib.util.find_spec("levbench.data.read")
reader = importlib.import_module("levbench.data.read" if is_old else "levbench.io.layouts")
start = time.perf_counter()
reader.read_reads(sys.argv[1])
print(time.perf_counter() - start)
"""

_SEEDS = 3
_NETWORKS = {  # the parameters of each, and the sequences in one timed fit
    "cnn5": ({"net": "cnn5", "dim": 120}, 5120),
    "cnn10": ({"net": "cnn10", "dim": 120}, 3584),
    "cnn5w": ({"net": "cnn5w", "dim": 140}, 1536),
    "cnn10w": ({"net": "cnn10w", "dim": 140}, 1024),
    "gru": ({"net": "gru", "dim": 140}, 1024),
    "gru-euclidean": ({}, 1280),
}
# It answers each line with a fit's processor seconds a step, and its errors on so many pairs.
_FIT_ON_REQUEST = """
import dataclasses, json, sys, time
import numpy as np
from levbench import Training, load_dataset
from levbench.model import embed_pairs
from levbench_baselines.gru_euclidean import GruEuclidean
from levbench_baselines.siamese import Siamese

data = load_dataset()
for line in sys.stdin:
    params, budget, seed, scored = json.loads(line)
    method, times = Siamese(**params) if params else GruEuclidean(), []
    pairs = data.validation_pairs.head(scored)
    terms = {f.name: getattr(data, f.name, None) for f in dataclasses.fields(Training)}
    terms |= dict(validation_pairs=pairs, seed=seed, budget=budget, device="cpu")
    method.fit(Training(**terms | {"progress": lambda share: times.append(time.process_time())}))
    estimate = method.estimate(method.distance(*embed_pairs(method, data.validation, pairs)))
    errors = abs(estimate - pairs.distance)
    figures = np.diff(times).mean(), errors.mean(), errors[pairs.homologous].mean()
    print(json.dumps([float(figure) for figure in figures]), flush=True)
"""
_FEW_PAIRS, _SCORED_PAIRS = 64, 6000


def write_reads(path: Path) -> None:
    """Random reads with Illumina's headers and binned qualities."""
    rng = np.random.default_rng(0)
    bases, qualities = (
        rng.choice(np.frombuffer(letters, np.uint8), (_READS, _LENGTH))
        for letters in (b"ACGT", b"FFFFFF:,")
    )
    with xopen(path, "wb") as file:
        for number, (read, quality) in enumerate(zip(bases, qualities, strict=True)):
            header = b"@M0:1:FC:1:1101:%d 1:N:0:1" % number
            file.write(b"%s\n%s\n+\n%s\n" % (header, read.tobytes(), quality.tobytes()))


def seconds(source: Path, reads: Path) -> float:
    """How long the levbench in this folder takes."""
    command = [sys.executable, "-c", _TIME_READING, str(reads)]
    return float(subprocess.check_output(command, cwd=source))


def reading(earlier: Path, options: Namespace) -> None:
    write_reads(reads := earlier / "reads.fastq.gz")
    times = [(seconds(earlier, reads), seconds(ROOT, reads)) for _ in range(_REPEATS)]
    then, now = map(median, zip(*times, strict=True))
    print(f"{options.commit}: {then:.2f} s; now: {now:.2f} s; {then / now:.1f} times as fast")


@contextmanager
def fitter(source: Path) -> Iterator[Callable[..., list[float]]]:
    """A function that has the levbench in this folder answer `_FIT_ON_REQUEST`."""
    with TemporaryDirectory() as folder:
        for name, package in ("levbench", "levbench"), ("baselines", "levbench_baselines"):
            Path(folder, package).symlink_to(source / name)
        process: Any = subprocess.Popen(
            [sys.executable, "-u", "-c", _FIT_ON_REQUEST],
            cwd=folder,
            env=os.environ | ENVIRONMENT | {"LEVBENCH_CACHE": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

        def fit(*request: object) -> list[float]:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        with process:
            yield fit


def fitting(earlier: Path, options: Namespace) -> None:
    """A step includes making its batch, the loss and the optimiser."""
    with fitter(earlier) as fit_then, fitter(ROOT) as fit_now:
        for name in options.networks:
            request = *_NETWORKS[name], 0, _FEW_PAIRS
            times = [(fit_then(*request)[0], fit_now(*request)[0]) for _ in range(_REPEATS)]
            then, now = 1000 * np.median(times, axis=0)
            print(f"{name}: {then:.0f} ms a step, now {now:.0f}; {then / now:.2f} times as fast")


def errors(earlier: Path, options: Namespace) -> None:
    with fitter(earlier) as fit_then, fitter(ROOT) as fit_now:
        for name in options.networks:
            request = _NETWORKS[name][0], options.budget
            for side, fit in (options.commit, fit_then), ("now", fit_now):
                found = [fit(*request, seed, _SCORED_PAIRS)[1:] for seed in range(_SEEDS)]
                (g, h), (g_sd, h_sd) = np.mean(found, axis=0), np.std(found, axis=0, ddof=1)
                print(f"{name}, {side}: AE_g {g:.3f} ± {g_sd:.3f}, AE_h {h:.3f} ± {h_sd:.3f}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (reading, fitting, errors)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--commit", default=RELEASED)
    parser.add_argument("--networks", nargs="+", choices=_NETWORKS, default=list(_NETWORKS))
    parser.add_argument("--budget", type=int, default=50_000, help="sequences, for `errors`")
    options = parser.parse_args()
    if sys.platform == "linux":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with TemporaryDirectory() as folder:
        command = ["git", "archive", options.commit, "levbench", "baselines"]
        archive = subprocess.check_output(command, cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for name in options.parts or ["reading", "fitting"]:
            parts[name](Path(folder), options)
