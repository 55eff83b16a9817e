"""How many edits may lie between two reads of one oligo."""

from collections.abc import Iterator

import numpy as np

from levbench.reads.clustering import Clustering, Threshold

_SAMPLE = 160
_NEAREST_MODE = 6.0  # edits


def threshold_between(near: np.ndarray, far: np.ndarray) -> Threshold:
    """From distances between related reads and between unrelated ones.

    Below half the unrelated distance, no read can be near two oligos, so a chimera joins nothing.
    Links stay well below that, as one chance link between overlapping oligos merges two clusters.
    Reads too noisy for that get more, but never so much that unrelated reads come within reach.
    """
    typical, spread = np.median(far), 1.4826 * np.median(np.abs(far - np.median(far)))
    halfway, safe = (typical - 3 * spread) / 2, max(typical - 6 * max(spread, 1.5), typical / 5)
    near = near[near < safe]
    noise = 1.6 * np.median(near) if len(near) else 0
    link = float(max(min(max(0.75 * halfway, noise), safe), 1))
    return Threshold(link, max(link, min(1.5 * max(halfway, noise), safe)))


def threshold_for(clustering: Clustering, near: np.ndarray) -> Threshold:
    """The same without labels: many neighbours are related, and random pairs mostly not."""
    modes = list(_narrow_modes(clustering.random_distances(_SAMPLE)))
    # The lowest mode is that of oligos which share their primers. With few oligos it may instead be
    # that of related reads, which shows in the neighbours being hardly nearer.
    beyond = [
        mode for mode in modes if len(near) and np.quantile(near, 0.1) < 0.4 * np.median(mode)
    ]
    far = (beyond or modes[-1:] or [np.array([clustering.length / 2])])[0]
    return threshold_between(near, far)


def _narrow_modes(distances: np.ndarray) -> Iterator[np.ndarray]:
    """Unrelated reads are all about as far apart. Related ones vary with their errors."""

    def around(centre: float, width: float) -> np.ndarray:
        return distances[np.abs(distances - centre) <= width * centre]

    floor = _NEAREST_MODE
    for centre in np.unique(distances.round()):
        core = around(centre, 0.2)
        enough = len(core) >= max(0.02 * len(distances), 0.75 * len(around(centre, 0.5)), 20)
        if centre >= floor and enough:
            yield around(np.median(core), 0.3)
            floor = 1.5 * np.median(core)
