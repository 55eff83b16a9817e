"""Cluster every read of the pool, and score the test clusters."""

import re
import subprocess
import sys
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import numpy as np

from levbench.data.dataset import Clusters
from levbench.indexes.auto import Auto
from levbench.model import Model
from levbench.reads.clustering import Clustering
from levbench.reads.threshold import threshold_between
from levbench.sequences import Sequences, offsets_of
from levbench.tasks.task import Measurement, Setting

GAMMAS = 0.6, 0.9, 1.0
# CD-HIT's identities, each with a word length that its filter works well with.
CD_HIT_SETTINGS = {0.95: 10, 0.9: 8, 0.88: 7, 0.85: 6, 0.8: 5}


class Pool(NamedTuple):
    reads: Sequences
    truth: np.ndarray
    scored: int  # the clusters numbered below this


def pool_of(splits: list[Clusters], subset: int | None = None) -> Pool:
    """The reads without their references, shuffled. The first split is the one to score."""
    splits = [split.take(np.arange(len(split))[:subset]) for split in splits]
    sizes = np.concatenate([split.sizes for split in splits])
    is_read = np.ones(sizes.sum(), bool)
    is_read[offsets_of(sizes)[:-1]] = not splits[0].has_references
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(is_read))
    reads = Sequences.concatenate([split.sequences for split in splits])[chosen]
    return Pool(reads, np.repeat(np.arange(len(sizes)), sizes)[chosen], len(splits[0]))


def scores(labels: np.ndarray, truth: np.ndarray, scored: int) -> dict[str, float]:
    """A_γ is the share of true clusters with γ of their reads in an output cluster of no others."""
    (found, true), counts = np.unique([labels, truth], axis=1, return_counts=True)
    pure = counts == np.bincount(labels)[found]
    sizes = np.bincount(truth)
    largest = np.zeros(len(sizes))
    np.maximum.at(largest, true[pure], counts[pure])
    kept = np.flatnonzero(sizes[:scored])
    accuracy = {
        f"a_{gamma:g}": float(np.mean(largest[kept] / sizes[kept] >= gamma)) for gamma in GAMMAS
    }
    return accuracy | {"clusters_per_true": len(np.unique(found[true < scored])) / len(kept)}


def measure(model: Model, setting: Setting) -> Measurement:
    data = setting.dataset
    pool, pairs = _pool(setting, data.test, data.validation, data.train), data.validation_pairs
    threshold = threshold_between(
        pairs.distance[pairs.homologous], pairs.distance[~pairs.homologous]
    )
    Clustering(pool.reads[:50], model.method, Auto, both_strands=False).labels(
        threshold
    )  # warms up

    start = perf_counter()
    clustering = Clustering(pool.reads, model.method, Auto, both_strands=False)
    labels = clustering.labels(threshold)
    costs = {"cluster_s": perf_counter() - start, "comparisons": clustering.comparisons}
    costs["memory_mb"] = _peak_megabytes()
    facts = {"threshold": int(threshold.link), "pool_reads": len(labels)}
    return Measurement(scores(labels, pool.truth, pool.scored) | costs | facts)


def rival(name: str, setting: Setting) -> Measurement:
    data = setting.dataset
    identity = best_identity(_pool(setting, data.validation, data.train))
    pool = _pool(setting, data.test, data.validation, data.train)
    labels, costs = cd_hit(pool.reads, identity)
    facts = {"identity": identity, "pool_reads": len(labels)}
    return Measurement(scores(labels, pool.truth, pool.scored) | costs | facts)


def best_identity(pool: Pool) -> float:
    """Lower identities are far slower, so once one works, each next must gain a point.

    The pool must be near its real size: a low identity's false merges grow with it.
    """
    found: dict[float, float] = {}
    for identity in CD_HIT_SETTINGS:
        before = max(found.values(), default=0)
        found[identity] = scores(cd_hit(pool.reads, identity)[0], pool.truth, pool.scored)["a_0.9"]
        if before > 0.5 and found[identity] < before + 0.01:
            break
    return max(found, key=found.__getitem__)


def cd_hit(
    reads: Sequences, identity: float, both_strands: bool = False
) -> tuple[np.ndarray, dict[str, float]]:
    """Its labels, and what its process cost. A read that it drops is a cluster of its own."""
    with TemporaryDirectory() as folder:
        Path(folder, "in").write_text("".join(f">{i}\n{read}\n" for i, read in enumerate(reads)))
        options = f"-c {identity} -n {CD_HIT_SETTINGS[identity]} -r {both_strands:d}"
        options += " -i in -o out -T 1 -M 0 -d 0"
        start = perf_counter()
        said = subprocess.run(
            ["cd-hit-est", *options.split()], cwd=folder, check=True, capture_output=True, text=True
        )
        elapsed = perf_counter() - start
        groups = Path(folder, "out.clstr").read_text().split(">Cluster")
    labels = len(groups) + np.arange(len(reads))
    for label, group in enumerate(groups):
        labels[list(map(int, re.findall(r">(\d+)\.\.\.", group)))] = label
    memory = re.findall(r"maximum memory consumption: (\d+)M", said.stdout)
    return labels, {"cluster_s": elapsed} | ({"memory_mb": float(memory[-1])} if memory else {})


def _pool(setting: Setting, *splits: Clusters) -> Pool:
    return pool_of(list(splits), setting.subset and setting.subset // 5)


def _peak_megabytes() -> float:
    """Of this whole process, with its libraries and the data set."""
    return getrusage(RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
