"""Reads embedded and pairs compared a second, beside exact distance at its best."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from levbench.contracts.index import Space
from levbench.indexes.brute_force import BruteForce
from levbench.indexes.lookup import Lookup
from levbench.model import Model
from levbench.tasks import embedding
from levbench.tasks.embedding import rate, sample
from levbench.tasks.task import Measurement, Setting

_REPEATS = 5
_POOL = 2048
_COVERED = 0.99  # of homologous validation pairs, by the cutoff


def measure(model: Model, setting: Setting) -> Measurement:
    result = embedding.measure(model, setting, _REPEATS)
    vectors = model.embed(sample(setting)[:_POOL])
    others, index = vectors[::-1].copy(), Lookup(BruteForce(), Space.of(model.method)).add(vectors)
    paired = rate(
        "paired_per_s",
        lambda n: model.method.distance(vectors[:n], others[:n]),
        len(vectors),
        _REPEATS,
    )
    # Each query meets the whole pool and keeps its nearest.
    pooled = rate("pairs_per_s", lambda n: index.nearest(others[:n], 1), len(vectors), _REPEATS)
    pooled.metrics["pairs_per_s"] *= len(vectors)
    return Measurement(result.metrics | paired.metrics | pooled.metrics)


def rival(name: str, setting: Setting) -> Measurement:
    data, reads = setting.dataset, sample(setting)
    if name == "exact-cpdist":
        pairs = data.test_pairs.head(setting.subset)
        a, b = (data.test.sequences[side].tolist() for side in (pairs.left, pairs.right))
        result = rate(
            "paired_per_s",
            lambda n: cpdist(a[:n], b[:n], scorer=Levenshtein.distance),
            len(a),
            _REPEATS,
        )
    else:
        near = data.validation_pairs.distance[data.validation_pairs.homologous]
        cutoff = int(np.quantile(near, _COVERED)) if name == "exact-cdist-cutoff" else None
        pool, queries = reads[:_POOL], reads[::-1][:_POOL]
        result = rate(
            "pairs_per_s",
            lambda n: cdist(queries[:n], pool, scorer=Levenshtein.distance, score_cutoff=cutoff),
            len(queries),
            _REPEATS,
        )
        result.metrics["pairs_per_s"] *= len(pool)
        result.metrics |= {} if cutoff is None else {"cutoff": cutoff}
    result.metrics["bytes_per_read"] = np.median(data.test.sequences.lengths)
    return result
