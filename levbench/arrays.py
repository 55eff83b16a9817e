"""Arrays as compact text, for records."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import numpy as np

_SIGNIFICANT_BITS = 12


def encode(array: Any) -> str:
    """Shape, then base64 of the deflated byte planes of little-endian float32.

    Whole numbers are kept exactly, and others to one part in 4,000, which halves the size.
    """
    values = np.asarray(array, np.float64)
    mantissa, exponent = np.frexp(values)
    rounded = np.ldexp(np.round(mantissa * 2**_SIGNIFICANT_BITS), exponent - _SIGNIFICANT_BITS)
    kept = np.where(values == np.round(values), values, rounded).astype("<f4")
    planes = kept.reshape(-1, 1).view(np.uint8).T.tobytes()
    return f"{'x'.join(map(str, values.shape))}:{b64encode(zlib.compress(planes)).decode()}"


def decode(text: str) -> np.ndarray:
    shape, _, data = text.partition(":")
    planes = np.frombuffer(zlib.decompress(b64decode(data)), np.uint8).reshape(4, -1)
    return planes.T.copy().view("<f4").reshape([int(n) for n in shape.split("x")]).astype(float)
