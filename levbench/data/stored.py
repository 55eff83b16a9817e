"""A data set as one safetensors file."""

from hashlib import sha256
from pathlib import Path

import numpy as np

from levbench.data.dataset import Clusters, Dataset, GradedPairs, Pairs
from levbench.io.container import Container
from levbench.sequences import Sequences

_SPLITS = ("train", "validation", "test")
_PAIRS = ("validation_pairs", "test_pairs")
_GRADED = ("validation_graded", "test_graded")
_PAIR_COLUMNS = ("left", "right", "distance", "homologous")
_HEADER_FIELDS = ("name", "simulated", "origin", "width", "set_aside", "digest", "pairing")


def digest_of(dataset: Dataset) -> str:
    """A hash of the clusters, pairs and width alone. The graded pairs follow from those."""
    digest = sha256(f"{dataset.width} {dataset.train.has_references}".encode())
    for key, array in _arrays(dataset).items():
        digest.update(f"{key} {len(array)}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def dumps(dataset: Dataset) -> bytes:
    """The content of a file that `read` opens."""
    fields = {key: getattr(dataset, key) for key in _HEADER_FIELDS}
    fields["has_references"] = dataset.train.has_references
    arrays = _arrays(dataset)
    for key in _GRADED:
        graded = getattr(dataset, key)
        arrays |= {f"{key}.source": graded.source, f"{key}.distance": graded.distance}
        arrays |= {f"{key}.codes": graded.copies.codes, f"{key}.ends": graded.copies.offsets}
    return Container(fields, arrays).dumps()


def read(path: Path) -> Dataset:
    """The data set that `dumps` wrote. Raises `Damaged` if the file has changed since."""
    fields, arrays = Container.read(path)
    has_references = fields.pop("has_references")
    for key in _SPLITS:
        sequences = Sequences(arrays[f"{key}.codes"], arrays[f"{key}.ends"])
        fields[key] = Clusters(sequences, arrays[f"{key}.offsets"], has_references)
    for key in _PAIRS:
        fields[key] = Pairs(*(arrays[f"{key}.{column}"] for column in _PAIR_COLUMNS))
    for key in _GRADED:
        copies = Sequences(arrays[f"{key}.codes"], arrays[f"{key}.ends"])
        fields[key] = GradedPairs(arrays[f"{key}.source"], copies, arrays[f"{key}.distance"])
    return Dataset(**fields)


def _arrays(dataset: Dataset) -> dict[str, np.ndarray]:
    """The arrays that the digest covers. Their names and their order are part of the digest."""
    arrays = {}
    for key in _SPLITS:
        clusters = getattr(dataset, key)
        arrays[f"{key}.codes"] = clusters.sequences.codes
        arrays[f"{key}.ends"] = clusters.sequences.offsets
        arrays[f"{key}.offsets"] = clusters.offsets
    for key in _PAIRS:
        for column in _PAIR_COLUMNS:
            arrays[f"{key}.{column}"] = getattr(getattr(dataset, key), column)
    return {key: np.ascontiguousarray(array) for key, array in arrays.items()}
