"""What the diagnostics and their report must agree on, from the paper's appendices."""

import numpy as np

ELEMENT_BINS = np.linspace(-4, 4, 41)  # of a standardised element of the embedding
FEW_EDITS = 1, 2, 3  # the distances at which single sequences are studied
SHORT_LENGTH = 7  # nt in the random sequences of the paper's table 2
_HOMOPOLYMER = 4  # equal bases in a row


def has_pattern(a: str, b: str) -> bool:
    """The paper's table 2: an indel in the first two places, with a run of four or more."""
    shorter, longer = sorted((a, b), key=len)
    has_early_indel = shorter in (longer[1:], longer[0] + longer[2:])
    return has_early_indel and any(base * _HOMOPOLYMER in longer for base in "ACGT")
