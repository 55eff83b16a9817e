"""A data set as one safetensors file."""

import json
import zlib
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from levbench.data.dataset import Clusters, Dataset, Pairs
from levbench.sequences import Sequences

_SPLITS = ("train", "validation", "test")
_PAIRS = ("validation_pairs", "test_pairs")
_PAIR_COLUMNS = ("left", "right", "distance", "homologous")
_FACTS = ("name", "simulated", "origin", "width", "set_aside", "digest")


def digest_of(dataset: Dataset) -> str:
    """A hash of the clusters, pairs and width alone."""
    digest = sha256(f"{dataset.width} {dataset.train.has_references}".encode())
    for key, array in _arrays(dataset).items():
        digest.update(f"{key} {len(array)}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def dumps(dataset: Dataset) -> bytes:
    arrays = _arrays(dataset)
    facts = {key: getattr(dataset, key) for key in _FACTS}
    text = json.dumps(facts | {"has_references": dataset.train.has_references})
    arrays["facts"] = np.frombuffer(text.encode(), np.uint8)
    return save(arrays, {"checksum": _checksum(arrays)})


def read(path: str | Path) -> Dataset:
    """The data set that `dumps` wrote. A damaged file raises `ValueError`."""
    try:
        with safe_open(path, "numpy") as file:
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            checksum = (file.metadata() or {}).get("checksum")
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if checksum != _checksum(arrays):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    facts = json.loads(arrays["facts"].tobytes())
    has_references = facts.pop("has_references")
    for key in _SPLITS:
        sequences = Sequences(arrays[f"{key}.codes"], arrays[f"{key}.ends"])
        facts[key] = Clusters(sequences, arrays[f"{key}.offsets"], has_references)
    for key in _PAIRS:
        facts[key] = Pairs(*(arrays[f"{key}.{column}"] for column in _PAIR_COLUMNS))
    return Dataset(**facts)


def _arrays(dataset: Dataset) -> dict[str, np.ndarray]:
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


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    """A CRC, since every cell reads the file and the digest takes several times as long."""
    crc = 0
    for key, array in sorted(arrays.items()):
        crc = zlib.crc32(array.data, zlib.crc32(f"{key} {array.dtype}".encode(), crc))
    return str(crc)
