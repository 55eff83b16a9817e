"""Why a read is set aside: keys of `Dataset.set_aside`, which reports print as they are."""

NO_REFERENCE = "no reference within 25% of its length"
TWO_REFERENCES = "equally near to two references"
OFF_LENGTH = "more than 25% from the median length"
IN_TWO_CLUSTERS = "found in two clusters"
NOT_SAMPLED = "not in the sample of clusters"
