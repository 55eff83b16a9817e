"""What the diagnostics and their report must agree on, from the paper's appendices."""

import numpy as np

ELEMENT_BINS = np.linspace(-4, 4, 41)  # of a standardised element of the embedding
FEW_EDITS = 1, 2, 3  # the distances at which single sequences are studied
SHORT_LENGTH = 7  # nt in the random sequences of the paper's table 2
_HOMOPOLYMER_LENGTH = 4  # the shortest run of one base that its pattern counts


def has_pattern(a: str, b: str) -> bool:
    """Whether a pair shows the pattern of the worst pairs in the paper's table 2.

    The two differ by one insertion or deletion in the first two places, and the longer one has a
    run of four or more equal bases.
    """
    shorter, longer = sorted((a, b), key=len)
    has_early_indel = shorter in (longer[1:], longer[0] + longer[2:])
    return has_early_indel and any(base * _HOMOPOLYMER_LENGTH in longer for base in "ACGT")
