"""Torch's GRU, with a faster path on the CPU, where its own is not fused.

Activations are laid out (position, read, channel). A step is then one matrix product and one
compiled pass over the gates, and the inputs of all positions are multiplied at once.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from levbench.sequences import ALPHABET

from ..kernels.gru import HIDDEN, step, step_back
from . import one_hot
from .products import is_cpu_float32, product, product_type

_LAYERS = 2
_BYTE_VALUES = 256


class Recurrent(nn.Module):
    """Two GRU layers, with every position's output kept.

    Args:
        width: The length of a padded read.
        bidirectional: Whether each layer also reads from right to left.
        dropout: The share of the first layer's outputs that training drops.

    Attributes:
        features: The length of an output row.
    """

    def __init__(self, width: int, *, bidirectional: bool, dropout: float) -> None:
        super().__init__()
        self.gru = nn.GRU(
            len(ALPHABET), HIDDEN, _LAYERS, dropout=dropout, bidirectional=bidirectional
        )
        self.features = width * HIDDEN * (1 + bidirectional)

    def forward(self, codes: np.ndarray) -> Tensor:
        """A flat row of features for each row of padded codes."""
        x = one_hot(codes, next(self.parameters()))
        if not is_cpu_float32(x):
            return self.gru(x.transpose(0, 1))[0].transpose(0, 1).flatten(1)
        x, weights = x.transpose(0, 1).to(product_type(x)).contiguous(), iter(self.gru.all_weights)
        directions = (False, True) if self.gru.bidirectional else (False,)
        for layer in range(_LAYERS):
            outputs = [_Direction.apply(x, backwards, *next(weights)) for backwards in directions]
            if layer < _LAYERS - 1:
                x = torch.cat(outputs, 2) if self.gru.bidirectional else outputs[0]
                x = _dropout(x, self.gru.dropout) if self.training and self.gru.dropout else x
        return torch.cat([output.transpose(0, 1) for output in outputs], 2).flatten(1)


def _dropout(x: Tensor, share: float) -> Tensor:
    """Zero this share of the entries, to the nearest 256th.

    Each entry costs one random byte. Torch's own dropout draws many times more slowly.
    """
    dropped = round(share * _BYTE_VALUES)
    words = torch.empty(x.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(dropped)
    return x * kept.to(x.dtype).mul_(_BYTE_VALUES / (_BYTE_VALUES - dropped))


def _array(tensor: Tensor) -> np.ndarray:
    """The tensor's memory, as the kernels take it."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _Direction(torch.autograd.Function):
    """One direction of one layer, from torch's weights and biases for the input and the state.

    It multiplies in the type of `x`. The gradient overwrites the gates, so it can be taken once.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, backwards: bool, w_input: Tensor, w_state: Tensor, *biases: Tensor
    ) -> Tensor:
        positions, reads, _ = x.shape
        w_input, w_state = w_input.to(x.dtype), w_state.to(x.dtype)
        gates = product(x.flatten(0, 1), w_input.T).view(positions, reads, -1)
        gated = x.new_empty((positions, reads, HIDDEN))
        # The states before and after each position are one array, shifted by one.
        states = x.new_empty((positions + 1, reads, HIDDEN))
        before, after = (states[1:], states[:-1]) if backwards else (states[:-1], states[1:])
        order = range(positions)[:: -1 if backwards else 1]
        before[order[0]] = 0

        bias, state = torch.stack(biases).numpy(), np.zeros((reads, HIDDEN), np.float32)
        by_position = list(zip(*map(_array, (gates, after, gated)), strict=True))
        w_state_transposed = w_state.T.contiguous()
        for position in order:
            from_state = _array(product(before[position], w_state_transposed))
            gates_here, *results = by_position[position]
            step(gates_here, from_state, bias, state, *results)
        ctx.save_for_backward(x, w_input, w_state)
        ctx.steps = order, gates, gated, before.detach()
        return after

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        x, w_input, w_state = ctx.saved_tensors
        order, gates, gated, before = vars(ctx).pop("steps")
        d_from_state, d_through_gates = torch.empty_like(gates), torch.zeros_like(before[0])
        d_state, d_bias = torch.zeros(before[0].shape), torch.zeros(2, gates.shape[2])

        known = list(zip(*map(_array, (gates, gated, before, d_output.contiguous())), strict=True))
        for position in reversed(order):
            d_here = d_from_state[position]
            step_back(*known[position], *map(_array, (d_through_gates, d_state, d_here, d_bias)))
            d_through_gates = product(d_here, w_state)

        d_gates = gates.flatten(0, 1)
        d_x = product(d_gates, w_input).view_as(x) if ctx.needs_input_grad[0] else None
        d_w_input = product(x.flatten(0, 1).T, d_gates).T
        d_w_state = product(before.flatten(0, 1).T, d_from_state.flatten(0, 1)).T
        return d_x, None, d_w_input, d_w_state, *d_bias
