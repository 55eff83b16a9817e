"""`levbench cluster` beside VSEARCH, CD-HIT and MMseqs2, as whole processes on one thread.

    python -m benchmarks.cluster pools [KIND...] [--reads 130000]
    python -m benchmarks.cluster real [--cnr FOLDER] [--lcrc FOLDER]
    python -m benchmarks.cluster scale [READS...]

Each rival is tuned on validation clusters, and only test clusters are scored. It gets a line for
its most accurate setting, and another if a clearly faster one reached an A_0.9 of 0.8 in tuning.
"""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from levbench_baselines.tools.cd_hit import CdHit
from levbench_baselines.tools.clusterer import Clusterer
from levbench_baselines.tools.mmseqs2 import Mmseqs2
from levbench_baselines.tools.own import LevbenchCluster
from levbench_baselines.tools.tunable import Setting, Tunable
from levbench_baselines.tools.vsearch import Vsearch

from levbench import Skip, Tool, Tuning, load_dataset
from levbench.data.pools import KINDS
from levbench.reads.spans import Spans
from levbench.runs.launcher import ENVIRONMENT
from levbench.tasks.cluster_pools import TEST_SEED, VALIDATION_SEED, Pool, hard_pool, pool_of
from levbench.tasks.cluster_tools import Job, accuracy_of, measure_job, tune_for_raw_reads

RIVALS = Vsearch, CdHit, Mmseqs2
COLUMNS = ["pool", "reads", "program", "A_0.9", "lost %", "seconds", "MB", "× our time"]

_READS_PER_OLIGO = 13  # in most kinds of pool
_USABLE_ACCURACY = 0.8
_WORTH_A_LINE = 1.3  # how many times faster than the most accurate setting another must be

Line = list[str]


def on_simulated_pools(
    kinds: list[str], reads: int, trial_reads: int, limit: float
) -> Iterator[Line]:
    """Lines for each kind of pool. The rivals are tuned on another pool of `trial_reads`."""
    for kind in kinds:
        trial = hard_pool(kind, min(trial_reads, reads) // _READS_PER_OLIGO, VALIDATION_SEED)
        pool = hard_pool(kind, reads // _READS_PER_OLIGO, TEST_SEED)
        yield from _side_by_side(kind, pool, partial(tune_for_raw_reads, trial=trial), limit)


def on_real_reads(name: str, folder: Path, both_strands: bool, limit: float) -> Iterator[Line]:
    """Lines for a data set. The rivals are tuned on a pool of all but the test clusters.

    Loading turns every read to its reference, so with `both_strands` half are turned back.
    """
    data = load_dataset(folder)
    pool = pool_of([data.test, data.validation, data.train])
    trial = pool_of([data.validation, data.train])
    if both_strands:
        pool, trial = _half_turned(pool), _half_turned(trial)

    def tune(tool: Tool) -> None:
        score = partial(accuracy_of, _job(tool, both_strands), trial)
        tool.tune(Tuning(data.validation, data.validation_pairs, score))

    yield from _side_by_side(name, pool, tune, limit, both_strands)


def at_scale(sizes: list[int]) -> Iterator[Line]:
    """A line for `levbench cluster` on a plain pool of each size, with its time over the first's."""
    tool, first_seconds = LevbenchCluster(with_consensus=False), None
    tune_for_raw_reads(tool, hard_pool("plain", 1000, VALIDATION_SEED))
    for reads in sizes:
        pool = hard_pool("plain", reads // _READS_PER_OLIGO, TEST_SEED)
        metrics = measure_job(tool, tool.cluster_raw, pool, with_recovery=False)
        first_seconds = first_seconds or metrics["cluster_s"]
        yield ["plain", f"{len(pool.reads):,}", tool.name, *_figures(metrics, first_seconds)]


def _side_by_side(
    name: str, pool: Pool, tune: Callable[[Tool], None], limit: float, both_strands: bool = True
) -> Iterator[Line]:
    def measured(tool: Clusterer) -> dict[str, float]:
        return measure_job(tool, _job(tool, both_strands), pool, with_recovery=False)

    def without_figures(program: str, reason: Skip) -> Line:
        return ["", "", program, "", "", str(reason), "", ""]

    tune(ours := LevbenchCluster(with_consensus=False))
    our_seconds = (metrics := measured(ours))["cluster_s"]
    yield [name, f"{len(pool.reads):,}", ours.name, *_figures(metrics, our_seconds)]
    for rival in (each() for each in RIVALS):
        rival.limit_to(limit)
        try:
            rival.version()  # which says if it is not installed
            tune(rival)
        except Skip as reason:
            yield without_figures(rival.name, reason)
            continue
        for setting in _settings_to_show(rival):
            vars(rival).update(setting)
            try:
                yield ["", "", f"`{rival}`", *_figures(measured(rival), our_seconds)]
            except Skip as reason:
                yield without_figures(f"`{rival}`", reason)


def _settings_to_show(tuned: Tunable) -> list[Setting]:
    [best] = [trial for trial in tuned.trials if trial.setting == tuned.setting()]
    usable = [trial for trial in tuned.trials if trial.accuracy >= _USABLE_ACCURACY]
    fastest = min(usable, key=lambda trial: trial.seconds, default=best)
    is_worth_a_line = _WORTH_A_LINE * fastest.seconds < best.seconds
    return [best.setting, fastest.setting] if is_worth_a_line else [best.setting]


def _job(tool: Tool, both_strands: bool) -> Job:
    return tool.cluster_raw if both_strands else tool.cluster


def _half_turned(pool: Pool) -> Pool:
    which = np.random.default_rng(0).random(len(pool.reads)) < 0.5
    return pool._replace(reads=Spans.of(pool.reads).turn(which).sequences())


def _figures(metrics: dict[str, float], our_seconds: float) -> Line:
    seconds = metrics["cluster_s"]
    quality = [f"{metrics['a_0.9']:.4f}", f"{100 * metrics['lost']:.2f}"]
    costs = [f"{seconds:.2f}", f"{metrics['memory_mb']:,.0f}", f"{seconds / our_seconds:.1f}"]
    return quality + costs


def _show(lines: Iterable[Line]) -> None:
    """A Markdown table, a line at a time, since the whole may take hours."""
    for part in [COLUMNS, ["---"] * len(COLUMNS)], lines:
        for line in part:
            print(f"| {' | '.join(line)} |", flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = parser.add_subparsers(dest="part", required=True)
    pools, real, scale = map(parts.add_parser, ("pools", "real", "scale"))
    pools.add_argument("kinds", nargs="*", default=list(KINDS), help=", ".join(KINDS))
    pools.add_argument("--reads", type=int, default=130_000, help="about how many a pool has")
    pools.add_argument("--trial-reads", type=int, default=10_000, help="the size to tune at")
    real.add_argument("--cnr", type=Path, help="holds Clusters.txt and Centers.txt")
    real.add_argument("--lcrc", type=Path, help="holds reads.fastq.gz and references.fasta")
    for each in pools, real:
        each.add_argument("--limit", type=float, default=300, help="seconds for a rival's run")
    scale.add_argument("sizes", nargs="*", type=int, default=[1_000_000, 10_000_000])
    return parser


if __name__ == "__main__":
    # A cell's allocator settings are left out, since they would raise the peak that users see.
    os.environ |= {name: value for name, value in ENVIRONMENT.items() if name.endswith("_THREADS")}
    given = _parser().parse_args()
    if given.part == "pools":
        _show(on_simulated_pools(given.kinds, given.reads, given.trial_reads, given.limit))
    elif given.part == "scale":
        _show(at_scale(given.sizes))
    else:
        if given.cnr:
            _show(on_real_reads("CNR", given.cnr, both_strands=False, limit=given.limit))
        if given.lcrc:
            _show(on_real_reads("LCRC", given.lcrc, both_strands=True, limit=given.limit))
