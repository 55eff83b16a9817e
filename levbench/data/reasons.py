"""Why a read is set aside: keys of `Dataset.set_aside`, which reports print as they are."""

NO_REFERENCE = "no reference within 25% of its length"
TWO_REFERENCES = "equally near to two references"
CHIMERA = "made of parts of two references"
NO_CLUSTER = "labelled as in no cluster"
STRAY = "no nearer to its cluster than by chance"
OFF_LENGTH = "more than 25% from the median length"
IN_TWO_CLUSTERS = "found in two clusters"
NOT_SAMPLED = "not in the sample of clusters"
NO_FAMILY = "labelled as in no family"
IN_TWO_FAMILIES = "found in two families"
REPEAT = "a repeat of another sequence"
IN_EQUAL_PAIR = "a pair at distance 0"  # counted in pairs
