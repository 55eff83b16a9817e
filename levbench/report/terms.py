"""The definition of each term that reports use, which a report gives where it first appears."""

from dataclasses import replace

from levbench.protocol import GROSS_MISS_EDITS, GROSS_MISS_SHARE, KIND_NAMES, LEAST_SPEEDUP
from levbench.report.blocks import Block, Figure, Table
from levbench.report.results import Results

NATIVE = "A native error is that of a method's own estimate of the distance, where it has one."
CALIBRATED = (
    "A calibrated (cal.) estimate is the distance between two vectors, turned into edits by one "
    "rising map that is fitted on validation pairs."
)
GRADED = (
    "A graded pair is a sequence and a copy of it with random edits, from one edit up to most of "
    "its length."
)
REL_ALL = (
    "The relative error, rel_all, is the error of the calibrated estimate as a percentage of the "
    "true Levenshtein distance, averaged within each of three kinds of test pair and then over "
    "the kinds."
)
AE_GRADED = "AE_graded is the mean absolute error on graded pairs, in edits."
VALIDATION = "Val. is rel_all on validation pairs, which chooses among a method's settings."
ORACLE = (
    "The class-median oracle is a yardstick with no rank: it is told a pair's kind, and answers "
    "with the median distance of that kind."
)
SPEED = (
    "Pairs/s is the number of pairs compared a second, all against all on one thread, and the "
    "speed-up is that rate over the rate of exact distance."
)
RANK = (
    f"Methods are ranked by rel_all, if they compare pairs at least {LEAST_SPEEDUP} times as fast "
    "as exact distance."
)
BYTES = "Bytes is the size of what is stored for one read."
STAR = "A star (*) marks a winner that a paired 95% interval sets apart from the runner-up."
GROSS_MISS = (
    f"A gross miss is an estimate that is off by more than {GROSS_MISS_EDITS} edits and by more "
    f"than {GROSS_MISS_SHARE:.0%} of the true distance."
)
SPEARMAN = (
    "Spearman is the rank correlation between a method's distance and the true one, over the same "
    "pairs as %RMSE."
)

_KINDS = {
    "clusters": (
        "A homologous pair is two sequences from one cluster, which are copies of the same strand, "
        "and an unrelated pair is from two clusters."
    ),
    "unclustered": (
        "A nearest-neighbour pair is a sequence and the one closest to it, and a random pair is "
        "any two."
    ),
    "given": "The pairs that came with the data form two kinds, the nearer and the further.",
}
_TIMES = {
    "fit_s": "Fit s is the time to fit the method, in seconds.",
    "embed_per_s": "Reads/s is the number of reads embedded a second.",
}


def of_rel_all(results: Results) -> list[str]:
    """The definitions that a reader needs for `rel_all`."""
    return [REL_ALL, _KINDS[results.plan.data.pairing], GRADED, CALIBRATED]


def of_absolute_errors(results: Results) -> list[str]:
    """The definitions that a reader needs for AE_h and AE_g."""
    near, far = KIND_NAMES[results.plan.data.pairing]
    errors = (
        f"AE_h is the mean absolute error in edits on {near} test pairs, and AE_g is that on "
        f"{near} and {far} pairs together."
    )
    return [errors, _KINDS[results.plan.data.pairing]]


def of_rmse(results: Results) -> list[str]:
    """The definition of %RMSE, whose pairs depend on the data."""
    near, far = KIND_NAMES[results.plan.data.pairing]
    pairs = far if results.plan.data.pairing == "unclustered" else f"{near} and {far}"
    return [f"%RMSE is the root-mean-square error on {pairs} pairs, as a percentage of the length."]


def of_times(results: Results) -> list[str]:
    """The definition of each time that the tables show."""
    return [_TIMES[metric] for metric in results.times if metric in _TIMES]


def define_terms(blocks: list[Block], *, figures_are_seen: bool = True) -> list[Block]:
    """The blocks, with each definition in the caption of the first one that needs it.

    Args:
        blocks: Those that one format of the report shows.
        figures_are_seen: If false, a definition under a figure is given again under a table.
    """
    defined: set[str] = set()
    explained: list[Block] = []
    for block in blocks:
        if isinstance(block, Table | Figure):
            new = [term for term in dict.fromkeys(block.terms) if term not in defined]
            if figures_are_seen or isinstance(block, Table):
                defined.update(new)
            block = replace(block, caption=" ".join([block.caption, *new]).strip())
        explained.append(block)
    return explained
