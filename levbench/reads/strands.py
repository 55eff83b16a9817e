"""Turning reads to one orientation, with a result that ignores how each was written."""

from collections import Counter

from rapidfuzz.distance.Levenshtein import distance

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_ANCHOR_CANDIDATES = 5


def flip(sequence: str) -> str:
    return sequence.translate(_COMPLEMENT)[::-1]


def canonical(sequence: str) -> str:
    """The same string for a sequence and for its reverse complement."""
    return min(sequence, flip(sequence))


def strand_distance(a: str, b: str) -> int:
    """The distance in the nearer orientation."""
    return distance(a, turned_to(a, b))


def turned_to(anchor: str, read: str) -> str:
    """The read or its reverse complement, whichever is nearer to the anchor."""
    if read == anchor:
        return read
    flipped = flip(read)
    forward = distance(anchor, read, score_hint=8)
    return min((forward, read), (distance(anchor, flipped, score_cutoff=forward), flipped))[1]


def turned_together(reads: list[str]) -> list[str]:
    """A cluster with no reference, in the orientation where most reads sort before their flips.

    Shared primers decide that order, so they end up on the same side in every cluster.
    """
    copies = Counter(map(canonical, reads))
    common = sorted(copies, key=lambda read: (-copies[read], read))[:_ANCHOR_CANDIDATES]
    # The most central one, since a stray read would turn the others at random.
    anchor = min(common, key=lambda a: sum(strand_distance(a, b) for b in common))
    turned = [turned_to(anchor, read) for read in copies.elements()]
    if 2 * sum(read in copies for read in turned) < len(turned):
        return [flip(read) for read in turned]
    return turned
