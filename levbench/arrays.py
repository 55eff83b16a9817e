"""Arrays as compact text, for records."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import numpy as np

_KEPT_BITS = 12  # of float32's 24: one part in 4,000 is enough for a report, and halves the size
_STORED_TYPE = np.dtype("<f4")


def rounded(array: Any, bits: int) -> np.ndarray:
    """The values rounded to that many significant bits. Whole numbers are kept exactly."""
    values = np.asarray(array, np.float64)
    mantissa, exponent = np.frexp(values)
    approximate = np.ldexp(np.round(mantissa * 2**bits), exponent - bits)
    return np.where(values == np.round(values), values, approximate)


def encode(array: Any) -> str:
    """An array of numbers as text that `decode` reads, with the values kept to 12 bits.

    The text is the shape, as in `3x4`, a colon, and the deflated byte planes in base64. Plane i
    holds byte i of every value as a little-endian float32.
    """
    values = rounded(array, _KEPT_BITS).astype(_STORED_TYPE)
    planes = values.reshape(-1, 1).view(np.uint8).T
    # Each plane has its own mix of bytes and few repeats. So each gets a block with its own
    # Huffman code, and Z_FILTERED spends little on looking for repeats.
    packer = zlib.compressobj(zlib.Z_BEST_COMPRESSION, memLevel=9, strategy=zlib.Z_FILTERED)
    blocks = [packer.compress(plane.tobytes()) + packer.flush(zlib.Z_BLOCK) for plane in planes]
    data = b64encode(b"".join(blocks) + packer.flush()).decode()
    shape = "x".join(map(str, values.shape))
    return f"{shape}:{data}"


def decode(text: str) -> np.ndarray:
    """The array that `encode` wrote, as float64."""
    shape, _, data = text.partition(":")
    planes = np.frombuffer(zlib.decompress(b64decode(data)), np.uint8)
    values = planes.reshape(_STORED_TYPE.itemsize, -1).T.copy().view(_STORED_TYPE)
    return values.reshape([int(size) for size in shape.split("x")]).astype(float)
