"""Why a read is set aside: keys of `Dataset.set_aside`, which reports print as they are."""

from levbench.reads.assign import NO_REFERENCE, TWO_REFERENCES

__all__ = [
    "IN_EQUAL_PAIR",
    "IN_TWO_CLUSTERS",
    "IN_TWO_FAMILIES",
    "NOT_SAMPLED",
    "NO_CLUSTER",
    "NO_FAMILY",
    "NO_REFERENCE",
    "OFF_LENGTH",
    "REPEAT",
    "STRAY",
    "TWO_REFERENCES",
]

NO_CLUSTER = "labelled as in no cluster"
STRAY = "no nearer to its cluster than by chance"
OFF_LENGTH = "more than 25% from the median length"
IN_TWO_CLUSTERS = "found in two clusters"
NOT_SAMPLED = "not in the sample of clusters"
NO_FAMILY = "labelled as in no family"
IN_TWO_FAMILIES = "found in two families"
REPEAT = "a repeat of another sequence"
IN_EQUAL_PAIR = "a pair at distance 0"  # counted in pairs
