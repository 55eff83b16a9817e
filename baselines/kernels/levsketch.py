import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD


@compiled(fastmath=True)
def sketch(
    codes: np.ndarray,
    offsets: np.ndarray,
    k: int,
    buckets: np.ndarray,
    weights: np.ndarray,
    hashed: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill two outputs for each read, which must start as zeros.

    `hashed` gets each k-mer's weight in its bucket, with both ends padded by sentinels.
    `counts` (knot, 3-mer) gets each 3-mer, shared between the two knots on either side of it.
    """
    mask, knots = np.uint64(8**k - 1), counts.shape[1]
    for read in range(len(hashed)):
        letters, sums, profile = (
            codes[offsets[read] : offsets[read + 1]],
            hashed[read],
            counts[read],
        )
        kmer, gram = mask // np.uint64(7) * np.uint64(PAD), np.uint64(0)
        pace = np.float32((knots - 1) / max(len(letters), 1))
        for i in range(len(letters)):
            kmer = (kmer << np.uint64(3) | letters[i]) & mask
            sums[buckets[kmer]] += weights[kmer]
            if knots > 1:
                gram = (gram << np.uint64(2) | letters[i] & np.uint64(3)) & np.uint64(63)
                place = np.float32(i) * pace
                knot = np.uint32(place)
                profile[knot, gram] += 1 - (place - np.float32(knot))
                profile[knot + np.uint32(1), gram] += place - np.float32(knot)
        for _ in range(k - 1):
            kmer = (kmer << np.uint64(3) | np.uint64(PAD)) & mask
            sums[buckets[kmer]] += weights[kmer]
