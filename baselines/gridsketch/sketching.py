"""The compiled loops that turn a read into its sketch."""

import numpy as np

from levbench.compiling import compiled

from .layouts import SKETCH_BYTES, WORD_BITS, Anchor

_NONE, _BOTH_ENDS, _START, _END = map(int, Anchor)

_LETTER_BITS = 3  # in a hashed k-mer, which leaves room for N and for what lies beyond the ends
_LONGEST_KMER = 10  # as many such letters as fit in 32 bits
_MIXERS = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)  # odd, with irregular bits

# Positions are in fixed point, and a k-mer is worth `WEIGHT`, which it shares between two knots.
POSITION_BITS = 20
WEIGHT = 32
_SHARE_SHIFT = np.uint32(POSITION_BITS - 5)
_HALF_WORD = np.uint32(16)
SPREAD = 1.4  # thresholds lie within this many standard deviations of a random read's mean count

_LANES = 32  # a loop is fastest over a multiple of this, so some run on into spare room
_GATHER_BITS = np.uint64(0x0102040810204080)  # takes the low bits of eight bytes to the top byte


@compiled(nogil=True)
def sketch(
    codes: np.ndarray, offsets: np.ndarray, layout: np.ndarray, usual_length: int
) -> np.ndarray:
    """The sketch of each packed read, as a row of bytes."""
    sketches = np.empty((len(offsets) - 1, SKETCH_BYTES), np.uint8)
    room = _LONGEST_KMER + _LANES + (np.diff(offsets).max() if len(sketches) else 0)
    letters, bases = np.zeros(room, np.uint32), np.zeros(room, np.uint32)
    places, shares = np.empty(room, np.uint32), np.empty(room, np.uint32)
    cells = np.empty(2 * 8 * SKETCH_BYTES, np.uint32)
    flags = np.empty(8 * SKETCH_BYTES, np.uint8)  # a byte for each bit
    flags_by_eight, first_words = flags.view(np.uint64), sketches.view(np.uint32)[:, 0]
    for number in range(len(sketches)):
        read = codes[offsets[number] : offsets[number + 1]]
        _roll(read, letters, bases)
        start = 0
        for anchor, k, bits, knots, levels in layout:
            if anchor == _NONE:
                own = flags[max(start, WORD_BITS) : start + bits]
                _flip_by_hash(letters, len(read) + k - 1, k, places, own)
            else:
                kmers = max(len(read) - k + 1, 0)
                _locate(bases[k - 1 :], kmers, k, knots, anchor, usual_length, places, shares)
                _count(places, shares, kmers, cells[: (1 << 2 * k) * (knots + 1)])
                _threshold(cells, kmers, k, knots, levels, flags[start : start + bits])
            start += bits
        row = sketches[number]
        for byte in range(SKETCH_BYTES):
            row[byte] = (flags_by_eight[byte] * _GATHER_BITS) >> np.uint64(56)
        first_words[number] = len(read)
    return sketches


@compiled(error_model="numpy")
def _rounded_up(count: int) -> int:
    return (count + _LANES - 1) // _LANES * _LANES


@compiled(error_model="numpy")
def _roll(read: np.ndarray, letters: np.ndarray, bases: np.ndarray) -> None:
    """What comes up to each position: in `letters` at three bits each, and in `bases` at two.

    A letter is its code plus one, and 0 lies beyond either end. Among the bases, N counts as A.
    """
    last_letters = last_bases = np.uint32(0)
    for i, code in enumerate(read):
        letters[i] = last_letters = np.uint32(last_letters << _LETTER_BITS | code + 1)
        bases[i] = last_bases = np.uint32(last_bases << 2 | code & 3)
    for i in range(len(read), len(read) + _LONGEST_KMER):
        letters[i] = last_letters = np.uint32(last_letters << _LETTER_BITS)


@compiled(error_model="numpy")
def _flip_by_hash(
    letters: np.ndarray, kmers: int, k: int, places: np.ndarray, flags: np.ndarray
) -> None:
    """Have each k-mer flip one flag. Two reads then differ only where one has k-mers of its own."""
    last_k, count = np.uint32((1 << _LETTER_BITS * k) - 1), np.uint32(len(flags))
    for i in range(_rounded_up(kmers)):
        mixed = np.uint32((letters[i] & last_k) * _MIXERS[0])
        mixed = np.uint32(np.uint32(mixed ^ mixed >> _HALF_WORD) * _MIXERS[1])
        places[i] = np.uint32(np.uint32(mixed >> _HALF_WORD) * count) >> _HALF_WORD
    flags[:] = 0
    for i in range(kmers):
        flags[places[i]] ^= 1


@compiled(error_model="numpy")
def _locate(
    bases: np.ndarray,
    kmers: int,
    k: int,
    knots: int,
    anchor: int,
    usual_length: int,
    places: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Each k-mer's cell at the knot before it, and how it shares its weight with the next knot.

    The low half of a share is for the knot before, and the high half for the one after. Knots lie
    in the middles of equal stretches. From one end, positions beyond the usual length start again.
    """
    span = kmers if anchor == _BOTH_ENDS else usual_length
    whole, half_a_knot = knots << POSITION_BITS, np.int32(1 << POSITION_BITS - 1)
    step = np.int32(whole // max(span, 1))
    last_k, last_knot = np.uint32((1 << 2 * k) - 1), np.int32(whole - 2 * half_a_knot)
    first, stride = np.int32(step // 2), step
    if anchor == _END:
        first, stride = np.int32(first + (kmers - 1) * step), np.int32(-step)
    # Such grids have a power of two of knots, so that a mask makes the positions start again.
    mask = np.int32(-1 if anchor == _BOTH_ENDS else whole - 1)
    row_shift = np.uint32(2 * k)
    for i in range(_rounded_up(kmers)):
        position = np.int32(np.int32(first + np.int32(i) * stride) & mask)
        position_32 = np.uint32(min(max(np.int32(position - half_a_knot), np.int32(0)), last_knot))
        after = np.uint32(position_32 >> _SHARE_SHIFT & np.uint32(WEIGHT - 1))
        knot = np.uint32(position_32 >> np.uint32(POSITION_BITS))
        places[i] = np.uint32(np.uint32(knot + 1) << row_shift) | bases[i] & last_k
        shares[i] = np.uint32(after << _HALF_WORD) | np.uint32(WEIGHT - after)


@compiled(error_model="numpy")
def _count(places: np.ndarray, shares: np.ndarray, kmers: int, cells: np.ndarray) -> None:
    """Add up the shares. The first row stays empty, as what comes before the first knot."""
    cells[:] = 0
    for i in range(kmers):
        cells[places[i]] += shares[i]


@compiled(error_model="numpy")
def _threshold(
    cells: np.ndarray, kmers: int, k: int, knots: int, levels: int, flags: np.ndarray
) -> None:
    """Flag each count that passes each level. The levels follow the read's own length."""
    size = (1 << 2 * k) * knots
    mean = kmers / size
    deviation = np.sqrt(mean * (1 - knots / size) * 2 / 3)  # sharing leaves 2/3 of the variance
    low, high = max(mean - SPREAD * deviation, 0), mean + SPREAD * deviation
    at_knot, at_knot_before = cells[(1 << 2 * k) :], cells
    for level in range(levels):
        threshold = np.uint16(WEIGHT * (low + (high - low) * (level + 0.5) / levels))
        passed = flags[level * size :]
        for cell in range(size):
            count = np.uint16(at_knot[cell] + (at_knot_before[cell] >> _HALF_WORD))
            passed[cell] = count > threshold
