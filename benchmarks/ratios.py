"""levbench against the plain way of doing the same work, side by side on one thread.

    python -m benchmarks.ratios [networks] [gru] [cgk] [startup] [convergence] [overhead]

The last two take about ten minutes each. "Plain" is the paper's layer stack in eager PyTorch.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from timeit import repeat
from typing import Any

import numpy as np
import torch
from levbench_baselines.cgk import CGK
from levbench_baselines.neural import one_hot
from levbench_baselines.neural.gru import Recurrent
from levbench_baselines.neural.optimiser import Optimiser
from levbench_baselines.neural.products import allow_bfloat16
from levbench_baselines.siamese import Siamese
from tabulate import tabulate

from levbench import Dataset, Method, Sequences, load_dataset
from levbench.model import Model, embed_pairs
from levbench.report.results import Results
from levbench.runs.fitting import FitConditions, Fitter
from levbench.runs.launcher import ENVIRONMENT
from levbench.scoring import absolute_errors
from levbench.sequences import PAD
from levbench.tasks.timing import sample_reads, seconds
from tests.literal import Literal

Line = tuple[str, str, str, str]  # the work, ours, theirs, the ratio


class Plain(Siamese):
    def build(self) -> torch.nn.Module:
        return Literal(self.net, self.width, self.size, (self.far / (2 * self.size)) ** 0.5)


def fitted(method: Method, data: Dataset, sequences: int) -> Model:
    return Fitter(data, FitConditions("", 0, sequences, 20)).fit(lambda: copy(method))


def validation_errors(method: Method, data: Dataset) -> np.ndarray:
    estimate = method.distance(*embed_pairs(method, data.validation, data.validation_pairs))
    return np.array([*absolute_errors(estimate, data.validation_pairs).values()])


def best_rate(work: Callable[[int], object], sizes: tuple[int, ...]) -> float:
    """Items a processor second at the best of the sizes: the median of five, after a warm-up."""
    times = {
        size: repeat(partial(work, size), timer=process_time, number=1, repeat=6) for size in sizes
    }
    return max(size / median(times[size][1:]) for size in sizes)


def rates(work: str, ours: float, theirs: float) -> Line:
    return work, f"{ours:,.0f}/s", f"{theirs:,.0f}/s", f"{ours / theirs:.1f}×"


def networks(data: Dataset) -> Iterator[Line]:
    reads = sample_reads(data)

    def embed(network: Any, size: int) -> np.ndarray:
        with torch.inference_mode():
            return network(Sequences.of(reads[:size]).padded(data.width)).numpy()

    def step(network: Any, optimiser: Any, size: int) -> None:
        network(Sequences.of(reads[:size]).padded(data.width)).abs().mean().backward()
        optimiser()

    for net, dim in ("cnn5", 120), ("cnn10", 120), ("cnn5w", 140), ("cnn10w", 140):
        model = fitted(Siamese(net=net, dim=dim), data, 600)
        method: Any = model.method
        plain = Literal(net, data.width, dim).copy(method.network).eval()
        expected = embed(plain, 256)
        gap = np.abs(model.embed(reads[:256]) - expected).max() / np.abs(expected).max()
        ours = best_rate(lambda size: model.embed(reads[:size]), (8192,))  # noqa: B023
        theirs = best_rate(partial(embed, plain), (16, 32, 64, 128, 256))
        yield rates(f"embedding, {net} (relative gap {gap:.0e})", ours, theirs)

        recipe, adam = method.training_recipe(), torch.optim.Adam(plain.parameters(), fused=True)
        muon = Optimiser(method.network.parameters(), recipe.adam_rate, recipe.muon_rate)
        our_step = partial(step, method.network.train(), partial(muon.step, 0.1))
        with allow_bfloat16(True):
            ours = best_rate(our_step, (recipe.size,))
        plain_step = partial(step, plain.train(), lambda: (adam.step(), adam.zero_grad()))  # noqa: B023
        yield rates(f"training step, {net}", ours, best_rate(plain_step, (32, 64, 128, 256)))


def gru(data: Dataset) -> Iterator[Line]:
    codes = data.test.sequences[:256].padded(data.width)

    def plain(trunk: Recurrent, size: int) -> torch.Tensor:
        return trunk.gru(one_hot(codes[:size], torch.zeros(1)).transpose(0, 1))[0]

    def rate(trunk: Callable[[int], torch.Tensor], sizes: tuple[int, ...], train: bool) -> float:
        with torch.inference_mode(not train):
            return best_rate(
                (lambda n: trunk(n).float().square().sum().backward()) if train else trunk, sizes
            )

    for name, both in ("gru-euclidean", False), ("Table 1's GRU", True):
        trunk = Recurrent(data.width, bidirectional=both, dropout=0.5 * both)
        for work, train in ("gradient", True), ("embedding", False):
            trunk.train(train)
            with allow_bfloat16(train):
                ours = rate(lambda size: trunk(codes[:size]), (256,), train)  # noqa: B023
            yield rates(
                f"{work}, layers of {name}",
                ours,
                rate(partial(plain, trunk), (64, 128, 256), train),
            )


def cgk(data: Dataset) -> Iterator[Line]:
    reads = sample_reads(data)
    model = fitted(CGK(), data, 0)
    bits = np.pad(model.method.state()["bits"], ((0, 0), (0, 0), (0, 1)))

    def vectorised(size: int) -> np.ndarray:
        codes = Sequences.of(reads[:size]).padded(data.width + 1).ravel()
        out = np.full((*bits.shape[:2], size), PAD, np.uint8)
        for table, moves in zip(out, bits, strict=True):
            pointer = np.arange(size) * (data.width + 1)
            for written, advance in zip(table, moves, strict=True):
                written[:] = codes.take(pointer)
                pointer += advance.take(written)
        return np.ascontiguousarray(out.reshape(-1, size).T)

    assert np.array_equal(vectorised(100), model.embed(reads[:100]))
    sizes = 1000, 4000, 16_000
    ours = best_rate(lambda size: model.embed(reads[:size]), sizes)
    yield rates("CGK, against NumPy over reads", ours, best_rate(vectorised, sizes))


def startup(data: Dataset) -> Iterator[Line]:
    def time(*arguments: str) -> float:
        run = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)
        return median(seconds(run) for _ in range(7))

    theirs = time("-c", "import torch")
    for command in "--help", "list":
        ours = time("-m", "levbench", command)
        work = f"levbench {command}, against import torch"
        yield work, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"


def convergence(data: Dataset) -> Iterator[Line]:
    """Both sides are timed in processor seconds, and scored on the validation pairs."""

    def trial(method: Method, sequences: int) -> tuple[float, np.ndarray, str]:
        start = process_time()
        method = fitted(method, data, sequences).method
        took = process_time() - start
        g, h = errors = validation_errors(method, data)
        return took, errors, f"{took:.0f} s, {sequences:,} sequences: {g:.2f}, {h:.3f}"

    plain = Plain(recipe="published")
    sequences = int(20_000 * 600 / trial(plain, 20_000)[0])
    allowed, target, theirs = trial(plain, sequences)
    for sequences in 50_000, 75_000, 100_000, 150_000, 200_000, 300_000, 400_000, 800_000:
        took, errors, ours = trial(Siamese(), sequences)
        if reached := (errors <= target).all():
            break
    ratio = f"1/{allowed / took:.0f}" if reached else "not reached"
    yield "time to the plain stack's AE_g, AE_h", ours, theirs, ratio


def overhead(data: Dataset) -> Iterator[Line]:
    """The default run on two cores from an empty cache. An idle core counts as overhead."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "levbench", "run", "--suite", "table1", "--jobs", "2"]
        start = perf_counter()
        subprocess.run(
            [*command, "--out", folder], env=os.environ | {"LEVBENCH_CACHE": folder}, check=True
        )
        yield overhead_of(Results.load(Path(folder)), data, perf_counter() - start)


def overhead_of(results: Results, data: Dataset, wall: float) -> Line:
    embedded = sum(
        len(np.union1d(p.left, p.right)) for p in (data.validation_pairs, data.test_pairs)
    )
    cells = {each.cell.record: each.metrics for each in results.outcomes}.values()
    work = sum(cell["fit_s"] + embedded / cell["embed_per_s"] for cell in cells) / 2
    work += sum(cell["embed_timed_s"] for cell in cells)
    return (
        "overhead of the default table1",
        f"{wall - work:.0f} s",
        f"{wall:.0f} s",
        f"{1 - work / wall:.0%}",
    )


def as_in_a_cell() -> None:
    """Start again with the thread limits and allocator settings that a cell's process gets."""
    if not ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)


if __name__ == "__main__":
    as_in_a_cell()
    parts = {each.__name__: each for each in (networks, gru, cgk, startup, convergence, overhead)}
    dataset = load_dataset()
    lines = [line for name in sys.argv[1:] or list(parts)[:4] for line in parts[name](dataset)]
    print(tabulate(lines, ["work", "levbench", "against", "ratio"], "pipe"))
