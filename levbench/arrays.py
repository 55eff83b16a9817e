"""Arrays as compact text, for records."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import numpy as np


def rounded(array: Any, bits: int) -> np.ndarray:
    """To that many significant bits. Whole numbers are kept exactly."""
    values = np.asarray(array, np.float64)
    mantissa, exponent = np.frexp(values)
    near = np.ldexp(np.round(mantissa * 2**bits), exponent - bits)
    return np.where(values == np.round(values), values, near)


def encode(array: Any) -> str:
    """Shape, then base64 of the deflated byte planes of little-endian float32.

    Values are kept to one part in 4,000, which halves the size.
    """
    values = rounded(array, 12).astype("<f4")
    # The planes are noise of unlike kinds, so each gets its own code and few matches are sought.
    packer = zlib.compressobj(9, memLevel=9, strategy=zlib.Z_FILTERED)
    planes = values.reshape(-1, 1).view(np.uint8).T
    parts = [packer.compress(plane.tobytes()) + packer.flush(zlib.Z_BLOCK) for plane in planes]
    text = b64encode(b"".join(parts) + packer.flush()).decode()
    return f"{'x'.join(map(str, values.shape))}:{text}"


def decode(text: str) -> np.ndarray:
    shape, _, data = text.partition(":")
    planes = np.frombuffer(zlib.decompress(b64decode(data)), np.uint8).reshape(4, -1)
    return planes.T.copy().view("<f4").reshape([int(n) for n in shape.split("x")]).astype(float)
