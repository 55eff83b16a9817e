"""The one pass over a read from which levsketch makes its vector."""

import numpy as np

from levbench.compiling import compiled
from levbench.sequences import PAD

# A hashed k-mer takes three bits a letter, which leaves room for N and padding.
_LETTER_BITS = np.uint64(3)
_PADDING = np.uint64(PAD)
# A 3-mer of the profile takes two bits a base, so N counts as A.
_BASE_BITS = np.uint64(2)
_ONE_BASE = np.uint64(0b11)
_THREE_BASES = np.uint64(0b111111)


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
    """Fill `hashed` and `counts` for each packed read. Both must start as zeros.

    `hashed[read, buckets[kmer]]` gains `weights[kmer]` for each k-mer, with both ends padded.
    `counts[read, knot, trimer]` gains each 3-mer. Knots are evenly spaced places along the read,
    and a 3-mer is shared between the two on either side of it, the nearer taking more.
    """
    knots = counts.shape[1]
    last_k_letters = np.uint64(8**k - 1)  # 77...7 in base 8
    all_padding = last_k_letters // np.uint64(7) * _PADDING
    for read in range(len(hashed)):
        letters = codes[offsets[read] : offsets[read + 1]]
        bucket_sums, knot_counts = hashed[read], counts[read]
        kmer, trimer = all_padding, np.uint64(0)
        knots_per_base = np.float32((knots - 1) / max(len(letters), 1))
        for i in range(len(letters)):
            kmer = ((kmer << _LETTER_BITS) | letters[i]) & last_k_letters
            bucket_sums[buckets[kmer]] += weights[kmer]
            if knots > 1:
                trimer = ((trimer << _BASE_BITS) | (letters[i] & _ONE_BASE)) & _THREE_BASES
                place = np.float32(i) * knots_per_base
                knot_before = np.uint32(place)
                past_knot = place - np.float32(knot_before)
                knot_counts[knot_before, trimer] += 1 - past_knot
                knot_counts[knot_before + np.uint32(1), trimer] += past_knot
        for _ in range(k - 1):
            kmer = ((kmer << _LETTER_BITS) | _PADDING) & last_k_letters
            bucket_sums[buckets[kmer]] += weights[kmer]
