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
