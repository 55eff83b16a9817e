"""The CNR layout, in which only their order ties the clusters to their references."""

from levbench.data.dataset import Cluster
from levbench.data.raw import trim_to_references
from levbench.io.clustered import read_blocks
from levbench.io.inputs import Input
from levbench.reads.strands import strand_distance

_RELATED = 0.35  # of the length: unrelated oligos are over 0.4 apart, even with primers
_SAMPLED_CLUSTERS, _SAMPLED_READS = 200, 5
_LEAST_SHARE_RELATED = 0.5


def read_cnr(file: Input, references: list[str], design: Input) -> tuple[list[Cluster], bool]:
    """The blocks between rows of `=` with their references, and whether they had to be trimmed."""
    starts, blocks = read_blocks(file)
    # The file may open or close with a separator. Where both readings fit, the reads decide.
    count, skips = len(references), [0] if blocks[0] else [0, 1]
    readings = [
        list(zip(references, blocks[skip:], strict=False))
        for skip in skips
        if len(blocks) - skip >= count and not any(blocks[skip + count :])
    ]
    if not readings:
        clusters = len(blocks) - skips[-1]
        raise file.error(
            starts[min(skips[-1] + count, len(starts) - 1)],
            f"{'more' if clusters > count else 'fewer'} clusters than references: {clusters:,} "
            f"here and {count:,} in {design}; give one reference for each cluster, in order",
        )
    trimmed = list(filter(None, map(trim_to_references, readings)))
    best = max(trimmed or readings, key=_share_related)
    if (share := _share_related(best)) < _LEAST_SHARE_RELATED:
        raise file.error(
            1,
            f"only {share:.0%} of the clusters match their reference in {design}: list the "
            "references in the clusters' order",
        )
    return best, bool(trimmed)


def _share_related(clusters: list[Cluster]) -> float:
    """The share of clusters, in an even sample, with a read that resembles the reference."""
    filled = [(reference, reads[:_SAMPLED_READS]) for reference, reads in clusters if reads]
    related = [
        any(strand_distance(reference, read) <= _RELATED * len(reference) for read in reads)
        for reference, reads in filled[:: 1 + len(filled) // _SAMPLED_CLUSTERS]
    ]
    return sum(related) / len(related) if related else 1
