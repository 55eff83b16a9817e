"""Torch's GRU, with a faster path on the CPU, where its own is not fused.

Activations are laid out (position, read, channel). A step is then one matrix product and one
compiled pass over the gates, and the inputs of several positions are multiplied at once.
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
_SPAN = 8  # positions whose inputs are multiplied at once: few enough to stay in the cache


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
        """A flat row of features for each row of padded codes, in the weights' `product_type`."""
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
        # The states before and after each position are one array, shifted by one.
        states = x.new_empty((positions + 1, reads, HIDDEN))
        before, after = (states[1:], states[:-1]) if backwards else (states[:-1], states[1:])
        ctx.order, ctx.before, ctx.spans = -1 if backwards else 1, before.detach(), []
        states[-1 if backwards else 0] = 0
        bias, state = torch.stack(biases).numpy(), np.zeros((reads, HIDDEN), np.float32)
        w_state_transposed = w_state.T.contiguous()

        for start in range(0, positions, _SPAN)[:: ctx.order]:
            span = slice(start, start + _SPAN)
            gates = product(x[span].flatten(0, 1), w_input.T).view(-1, reads, 3 * HIDDEN)
            gated = torch.empty_like(after[span])
            steps = zip(before[span], *map(_array, (gates, after[span], gated)), strict=True)
            for last_state, gates_here, *results in list(steps)[:: ctx.order]:
                from_state = _array(product(last_state, w_state_transposed))
                step(gates_here, from_state, bias, state, *results)
            if any(ctx.needs_input_grad) and not torch.is_inference_mode_enabled():
                ctx.spans.append((span, gates, gated))
        ctx.save_for_backward(x, w_input, w_state)
        return after

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        x, w_input, w_state = ctx.saved_tensors
        d_x = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        d_through_gates = torch.zeros_like(ctx.before[0])
        # What is summed over positions is kept in float32.
        d_w_input, d_w_state = torch.zeros(w_input.T.shape), torch.zeros(w_state.T.shape)
        d_bias, d_state = torch.zeros(2, 3 * HIDDEN), np.zeros(d_through_gates.shape, np.float32)

        spans = vars(ctx).pop("spans")
        while spans:
            span, gates, gated = spans.pop()
            before, d_from_state = ctx.before[span], torch.empty_like(gates)
            known = map(_array, (gates, gated, before, d_output[span].contiguous()))
            for d_here, *here in list(zip(d_from_state, *known, strict=True))[:: -ctx.order]:
                step_back(*here, _array(d_through_gates), d_state, _array(d_here), d_bias.numpy())
                d_through_gates = product(d_here, w_state)
            d_gates = gates.flatten(0, 1)
            d_w_input += product(x[span].flatten(0, 1).T, d_gates)
            d_w_state += product(before.flatten(0, 1).T, d_from_state.flatten(0, 1))
            if d_x is not None:
                d_x[span] = product(d_gates, w_input).view_as(x[span])
        return d_x, None, d_w_input.T, d_w_state.T, *d_bias
