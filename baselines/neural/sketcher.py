"""The two halves of levsketch: the sketch of a read, and the refinement of two into edits."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from levbench import Sequences
from levbench.sequences import PAD, offsets_of

from ..kernels.levsketch import sketch
from . import upload

CHANNELS = 4  # of the profile, at each knot
_GRAMS = 64
_HIDDEN = 32
_CHUNK = 128  # reads whose counts stay in the processor's cache


class Sketcher(nn.Module):
    """A vector is the hashed k-mers, then the profile, then the length."""

    buckets: Tensor
    weights: Tensor

    def __init__(self, dim: int, k: int, knots: int) -> None:
        super().__init__()
        self.k, self.knots = k, knots
        self.parts = [dim - knots * CHANNELS - 1, knots * CHANNELS, 1]
        # Near ±1, so a difference rounds to a count. Never quite, so two changes seldom cancel.
        # Whole multiples of 1/4096, so sums are exact and an untouched bucket stays equal.
        sizes = 1 + torch.randint(-128, 128, (8**k,)) / 4096
        self.register_buffer("weights", sizes * (2 * torch.randint(2, (8**k,)) - 1))
        self.register_buffer("buckets", torch.randint(self.parts[0], (8**k,), dtype=torch.int16))
        # The table starts as the three contrasts of a 3-mer's last base. Flat, so Adam trains it.
        contrasts = torch.tensor([[1, 1, 1, 0], [1, -1, -1, 0], [-1, 1, -1, 0], [-1, -1, 1, 0]]) / 2
        start = contrasts.repeat(_GRAMS // 4, 1) + 0.1 * torch.randn(_GRAMS, CHANNELS)
        self.table = nn.Parameter(start.flatten())
        self.refiner = nn.Sequential(
            nn.Linear(12, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, 1),
        )

    def forward(self, codes: np.ndarray) -> Tensor:
        reads = Sequences(codes[codes < PAD], offsets_of((codes < PAD).sum(1)))
        parts = (*self._count(reads), reads.lengths[:, None].astype(np.float32))
        hashed, counts, length = (upload(part, self.table.device) for part in parts)
        return torch.cat([hashed, (counts @ self.table.view(-1, CHANNELS)).flatten(1), length], 1)

    def embed(self, reads: Sequences) -> np.ndarray:
        """`forward` without torch, which would take longer than the sketch itself."""
        table = self.table.detach().cpu().numpy().reshape(-1, CHANNELS)
        out = np.empty((len(reads), sum(self.parts)), np.float32)
        out[:, -1] = reads.lengths
        for start in range(0, len(reads), _CHUNK):
            rows = out[start : start + _CHUNK]
            hashed, counts = self._count(
                Sequences(reads.codes, reads.offsets[start : start + _CHUNK + 1])
            )
            rows[:, : self.parts[0]] = hashed
            rows[:, self.parts[0] : -1] = (counts.reshape(-1, _GRAMS) @ table).reshape(
                len(rows), -1
            )
        return out

    def edits(self, u: Tensor, v: Tensor) -> Tensor:
        """A small function of six numbers: five standard distances and the gap in length."""
        hashed, profile, length = (u - v).abs().split(self.parts, 1)
        hashed = hashed.detach()
        counts = hashed.round()
        distances = hashed.sign().sum(1), counts.sum(1), counts.norm(dim=1)
        x = torch.stack([*distances, profile.sum(1), profile.norm(dim=1), length[:, 0]], 1)
        edits = self.refiner(torch.cat([x.log1p() - 2, (x / 32).tanh()], 1))[:, 0]
        return (edits + x[:, 1].log1p() - 2).exp() * (x[:, 0] > 0)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Fetched once, so that no training step waits on a GPU."""
        return self.buckets.cpu().numpy().view(np.uint16), self.weights.cpu().numpy()

    def _count(self, reads: Sequences) -> tuple[np.ndarray, np.ndarray]:
        hashed = np.zeros((len(reads), self.parts[0]), np.float32)
        counts = np.zeros((len(reads), self.knots, _GRAMS), np.float32)
        sketch(reads.codes, reads.offsets, self.k, *self._tables, hashed, counts)
        return hashed, counts
