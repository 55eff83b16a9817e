"""Torch's GRU, with a faster path on the CPU, where its own is not fused.

Activations are laid out (position, channel, read), so each gate is one contiguous block. A step's
input, a row of ones and the last state are stacked, so each gate is one matrix product.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from levbench.sequences import ALPHABET

from . import one_hot

HIDDEN = 64  # the length of a layer's state in each direction, as in the paper
_LAYERS = 2
_aten = torch.ops.aten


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
        if not x.is_cpu:
            return self.gru(x.transpose(0, 1))[0].transpose(0, 1).flatten(1)
        x, weights = x.permute(1, 2, 0), iter(self.gru.all_weights)
        for layer in range(_LAYERS):
            if layer and self.training and self.gru.dropout:
                x = _dropout(x, self.gru.dropout)
            forwards = _layer(x, *next(weights))
            if self.gru.bidirectional:
                backwards = _layer(x.flip(0), *next(weights)).flip(0)
                x = torch.cat([forwards, backwards], 1)
            else:
                x = forwards
        return x.flatten(0, 1).T


def _dropout(x: Tensor, share: float) -> Tensor:
    """Zero this share of the entries. Torch's own draws its mask several times more slowly."""
    return x * torch.rand_like(x).ge_(share).div_(1 - share)


def _layer(x: Tensor, w_input: Tensor, w_state: Tensor, b_input: Tensor, b_state: Tensor) -> Tensor:
    """One direction of one layer, from torch's weights and biases for the input and the state."""
    # Torch's rows are those of the reset gate, the update gate and the new state, in that order.
    gates, new = slice(2 * HIDDEN), slice(2 * HIDDEN, None)
    b_gates = b_input[gates, None] + b_state[gates, None]
    w_gates = torch.cat([w_input[gates], b_gates, w_state[gates]], 1)
    w_new_input = torch.cat([w_input[new], b_input[new, None]], 1)
    w_new_state = torch.cat([b_state[new, None], w_state[new]], 1)
    return _Steps.apply(x, w_gates, w_new_input, w_new_state)


class _Steps(torch.autograd.Function):
    """The recurrence over all positions, and its gradient.

    `gates[:HIDDEN]` is the reset gate and `gates[HIDDEN:]` is the update gate. In `backward`, a
    name that starts with `d_` is a gradient at one position, and `grad_` is one over all of them.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, w_gates: Tensor, w_new_input: Tensor, w_new_state: Tensor
    ) -> Tensor:
        positions, inputs, reads = x.shape
        stacked = x.new_empty((positions + 1, inputs + 1 + HIDDEN, reads))
        stacked[:-1, :inputs], stacked[:, inputs], stacked[0, -HIDDEN:] = x, 1, 0
        ctx.steps = []
        for current, next_state in zip(stacked[:-1], stacked[1:, -HIDDEN:], strict=True):
            gates, from_state = (w_gates @ current).sigmoid_(), w_new_state @ current[inputs:]
            new = (w_new_input @ current[: inputs + 1]).addcmul_(gates[:HIDDEN], from_state).tanh_()
            torch.lerp(new, current[-HIDDEN:], gates[HIDDEN:], out=next_state)
            if any(ctx.needs_input_grad) and not torch.is_inference_mode_enabled():
                ctx.steps.append((current, gates, from_state, new))
        ctx.save_for_backward(w_gates, w_new_input, w_new_state)
        return stacked[1:, -HIDDEN:].contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        w_gates, w_new_input, w_new_state = weights = ctx.saved_tensors
        grad_gates, grad_new_input, grad_new_state = grads = tuple(map(torch.zeros_like, weights))
        inputs, d_state = w_new_input.shape[1] - 1, torch.zeros_like(grad[0])
        grad_x = grad.new_empty((len(grad), inputs, grad.shape[2]))
        for position in reversed(range(len(grad))):
            current, gates, from_state, new = ctx.steps.pop()
            d_state = d_state + grad[position]
            d_carried = d_state * gates[HIDDEN:]
            d_new = _aten.tanh_backward(d_state - d_carried, new)
            d_from_state = d_new * gates[:HIDDEN]
            d_gates = torch.cat([d_new * from_state, (current[-HIDDEN:] - new).mul_(d_state)])
            d_gates = _aten.sigmoid_backward(d_gates, gates)
            grad_gates.addmm_(d_gates, current.T)
            grad_new_input.addmm_(d_new, current[: inputs + 1].T)
            grad_new_state.addmm_(d_from_state, current[inputs:].T)
            d_stacked = w_gates.T @ d_gates
            torch.addmm(d_stacked[:inputs], w_new_input[:, :inputs].T, d_new, out=grad_x[position])
            d_state = d_carried.add_(d_stacked[-HIDDEN:]).addmm_(w_new_state[:, 1:].T, d_from_state)
        return grad_x, *grads
