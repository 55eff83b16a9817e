"""What assignment finds for each read."""

import numpy as np

# In place of a reference's number, why a read has none.
UNMATCHED, TIED, CHIMERIC = -1, -2, -3

# `read[start:end]`, turned if need be, is `distance` edits from the reference less `missing_start`
# and `missing_end` bases.
MATCH = np.dtype(
    [
        ("reference", np.int32),
        ("distance", np.int32),
        ("start", np.int32),
        ("end", np.int32),
        ("missing_start", np.int32),
        ("missing_end", np.int32),
        ("turned", np.bool_),
    ]
)

RAW_SHARE = 0.25  # a pool is raw if more of its reads start or end elsewhere than their oligos
_RAGGED_BASES = 3  # fewer may be errors


def are_raw(matches: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether many of some assigned reads run past their references, or stop short of them."""
    sides = [matches[side] for side in ("start", "missing_start", "missing_end")]
    furthest_off = np.max([*sides, lengths - matches["end"]], axis=0)
    return bool(np.sum(furthest_off >= _RAGGED_BASES) > RAW_SHARE * len(matches))
