"""Turning reads to one orientation, with a result that ignores how each was written."""

from collections import Counter

from rapidfuzz.distance.Levenshtein import distance

from levbench.sequences import reverse_complement

STRAND_SIGNS = "+", "-"  # for a read as it is written, and for one that must be turned

_ANCHOR_CANDIDATES = 5  # enough to outvote a stray read, and few enough to compare all pairs
_EXPECTED_EDITS = 8  # lets the distance start with a narrow band; it changes no result


def canonical(sequence: str) -> str:
    """The sequence or its reverse complement, whichever sorts first, so the same for both."""
    return min(sequence, reverse_complement(sequence))


def strand_distance(a: str, b: str) -> int:
    """The Levenshtein distance in the nearer orientation."""
    return distance(a, turned_to(a, b))


def turned_to(anchor: str, read: str) -> str:
    """The read or its reverse complement, whichever is nearer to the anchor.

    A tie goes to the one that sorts first.
    """
    if read == anchor:
        return read
    reverse = reverse_complement(read)
    forward_edits = distance(anchor, read, score_hint=_EXPECTED_EDITS)
    reverse_edits = distance(anchor, reverse, score_cutoff=forward_edits)
    if forward_edits == reverse_edits:
        return min(read, reverse)
    return read if forward_edits < reverse_edits else reverse


def turned_together(reads: list[str]) -> list[str]:
    """The reads of a cluster that has no reference, all turned to one strand.

    It is the strand on which most of them are canonical. Shared primers decide which strand that
    is, so they end up on the same side in every cluster.
    """
    copies = Counter(map(canonical, reads))
    commonest = sorted(copies, key=lambda read: (-copies[read], read))[:_ANCHOR_CANDIDATES]
    # The anchor is the most central of them, since a stray read would turn the others at random.
    anchor = min(commonest, key=lambda a: sum(strand_distance(a, b) for b in commonest))
    turned = [turned_to(anchor, read) for read in copies.elements()]
    canonical_reads = sum(read in copies for read in turned)
    if canonical_reads < len(turned) / 2:
        return [reverse_complement(read) for read in turned]
    return turned
