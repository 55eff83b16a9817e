"""The two halves of levsketch: the sketch of a read, and the refinement of two into edits."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from levbench import Sequences
from levbench.sequences import PAD, offsets_of

from ..kernels.levsketch import sketch
from . import upload

PROFILE_CHANNELS = 4  # the numbers that the profile holds at each knot
_TRIMERS = 4**3
_READS_PER_CHUNK = 128  # few enough that their counts stay in the processor's cache

# A k-mer's weight is near ±1, so a difference rounds to a count, but seldom exactly ±1, so two
# changes seldom cancel. It is a whole number of steps, so sums are exact in float32 and a bucket
# that no edit touched stays equal.
_WEIGHT_STEPS = 4096  # in a weight of 1
_WEIGHT_JITTER = 128  # the most steps by which a weight differs from ±1

# The table starts as the three ways to split A, C, G and T in two, by a 3-mer's last base.
_BASE_CONTRASTS = [[1, 1, 1, 0], [1, -1, -1, 0], [-1, 1, -1, 0], [-1, -1, 1, 0]]
_TABLE_NOISE = 0.1  # tells apart the 3-mers that end alike, and starts the fourth channel

_FEATURES = 6  # the distances that the refiner is given, each on two scales
_HIDDEN = 32
_LOG_CENTRE = 2  # about the middle of a feature's logarithm, so that inputs lie around 0
_SATURATION = 32  # the second scale is linear below about this, and flat above it


class Sketcher(nn.Module):
    """Levsketch's network. A vector is the hashed k-mers, then the profile, then the length.

    Args:
        dim: The length of a vector. The hashed k-mers get what the other two parts leave.
        k: The length of a hashed k-mer.
        knots: The number of places along the read at which the profile is taken.

    Attributes:
        buckets: The fixed, random bucket of each k-mer.
        weights: The fixed, random amount that each k-mer adds to its bucket.
        table: The learned numbers that each 3-mer adds to the profile.
        refiner: The learned function from distances between two vectors to edits.
        part_sizes: The lengths of a vector's three parts.
    """

    buckets: Tensor
    weights: Tensor

    def __init__(self, dim: int, k: int, knots: int) -> None:
        super().__init__()
        self.k, self.knots = k, knots
        profile_size = knots * PROFILE_CHANNELS
        self.bucket_count = dim - profile_size - 1
        self.part_sizes = [self.bucket_count, profile_size, 1]

        kmers = 8**k  # three bits a letter, which leaves room for N and padding
        magnitudes = 1 + torch.randint(-_WEIGHT_JITTER, _WEIGHT_JITTER, (kmers,)) / _WEIGHT_STEPS
        signs = 2 * torch.randint(2, (kmers,)) - 1
        buckets = torch.randint(self.bucket_count, (kmers,), dtype=torch.int16)
        self.register_buffer("weights", magnitudes * signs)
        self.register_buffer("buckets", buckets)

        contrasts = (torch.tensor(_BASE_CONTRASTS) / 2).repeat(_TRIMERS // 4, 1)
        table = contrasts + _TABLE_NOISE * torch.randn(_TRIMERS, PROFILE_CHANNELS)
        self.table = nn.Parameter(table.flatten())  # flat, so that Adam trains it and not Muon
        self.refiner = nn.Sequential(
            nn.Linear(2 * _FEATURES, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, 1),
        )

    def forward(self, codes: np.ndarray) -> Tensor:
        """A vector for each row of padded codes, with gradients for the table."""
        is_letter = codes < PAD
        reads = Sequences(codes[is_letter], offsets_of(is_letter.sum(1)))
        arrays = (*self._count(reads), reads.lengths[:, None].astype(np.float32))
        hashed, counts, length = (upload(array, self.table.device) for array in arrays)
        profile = counts @ self.table.view(-1, PROFILE_CHANNELS)
        return torch.cat([hashed, profile.flatten(1), length], 1)

    def embed(self, reads: Sequences) -> np.ndarray:
        """`forward` without torch, which would take longer than the sketch itself."""
        table = self.table.detach().cpu().numpy().reshape(-1, PROFILE_CHANNELS)
        vectors = np.empty((len(reads), sum(self.part_sizes)), np.float32)
        vectors[:, -1] = reads.lengths
        for start in range(0, len(reads), _READS_PER_CHUNK):
            stop = start + _READS_PER_CHUNK
            hashed, counts = self._count(Sequences(reads.codes, reads.offsets[start : stop + 1]))
            profile = counts.reshape(-1, _TRIMERS) @ table
            vectors[start:stop, : self.bucket_count] = hashed
            vectors[start:stop, self.bucket_count : -1] = profile.reshape(len(hashed), -1)
        return vectors

    def edits(self, u: Tensor, v: Tensor) -> Tensor:
        """The estimated edits between each row of `u` and the same row of `v`.

        It is a small function of six numbers: five standard distances and the gap in length.
        """
        hashed_gap, profile_gap, length_gap = (u - v).abs().split(self.part_sizes, 1)
        hashed_gap = hashed_gap.detach()  # nothing in this part is learned
        changed_kmers = hashed_gap.round()
        features = torch.stack(
            [
                hashed_gap.sign().sum(1),  # the number of buckets that differ
                changed_kmers.sum(1),
                changed_kmers.norm(dim=1),
                profile_gap.sum(1),
                profile_gap.norm(dim=1),
                length_gap[:, 0],
            ],
            dim=1,
        )
        inputs = torch.cat([features.log1p() - _LOG_CENTRE, (features / _SATURATION).tanh()], 1)
        # The refiner corrects, on a log scale, a first guess that grows with the changed k-mers.
        unequal_buckets, total_changed = features[:, 0], features[:, 1]
        log_edits = self.refiner(inputs)[:, 0] + total_changed.log1p() - _LOG_CENTRE
        return log_edits.exp() * (unequal_buckets > 0)  # equal reads are exactly 0 apart

    @cached_property
    def _hash_tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The buckets and weights, fetched once so that no training step waits on a GPU."""
        return self.buckets.cpu().numpy().view(np.uint16), self.weights.cpu().numpy()

    def _count(self, reads: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """Each read's hashed k-mers, and its counts of 3-mers at each knot."""
        hashed = np.zeros((len(reads), self.bucket_count), np.float32)
        counts = np.zeros((len(reads), self.knots, _TRIMERS), np.float32)
        sketch(reads.codes, reads.offsets, self.k, *self._hash_tables, hashed, counts)
        return hashed, counts
