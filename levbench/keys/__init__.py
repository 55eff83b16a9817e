"""What decides a result, so that it is reused for just as long as none of that changes."""

import json
from hashlib import sha256
from typing import Any

# The harness's whole share in the key of a fit or of an error. Raise it with any change that moves
# such a figure. tests/test_protocol_version.py fails until that is done.
PROTOCOL_VERSION = 2

_KEY_LENGTH = 24  # hexadecimal digits


def key_of(*parts: Any) -> str:
    """A short hash of plain values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return sha256(text.encode()).hexdigest()[:_KEY_LENGTH]
