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

HIDDEN = 64
_ops = torch.ops.aten


class Recurrent(nn.Module):
    """Two GRU layers, with every position's output kept."""

    def __init__(self, width: int, *, bidirectional: bool, dropout: float) -> None:
        super().__init__()
        self.gru = nn.GRU(len(ALPHABET), HIDDEN, 2, dropout=dropout, bidirectional=bidirectional)
        self.features = width * HIDDEN * (1 + bidirectional)

    def forward(self, codes: np.ndarray) -> Tensor:
        x = one_hot(codes, next(self.parameters()))
        if not x.is_cpu:
            return self.gru(x.transpose(0, 1))[0].transpose(0, 1).flatten(1)
        x, weights = x.permute(1, 2, 0), iter(self.gru.all_weights)
        for layer in range(2):
            if layer and self.training and self.gru.dropout:
                x = _dropout(x, self.gru.dropout)
            ahead = _layer(x, *next(weights))
            both = self.gru.bidirectional
            x = torch.cat([ahead, _layer(x.flip(0), *next(weights)).flip(0)], 1) if both else ahead
        return x.flatten(0, 1).T


def _dropout(x: Tensor, share: float) -> Tensor:
    """Torch's own draws its mask several times more slowly."""
    return x * torch.rand_like(x).ge_(share).div_(1 - share)


def _layer(x: Tensor, w_input: Tensor, w_state: Tensor, b_input: Tensor, b_state: Tensor) -> Tensor:
    gated = slice(2 * HIDDEN), slice(2 * HIDDEN, None)
    (wi, wi_new), (ws, ws_new) = ([w[rows] for rows in gated] for w in (w_input, w_state))
    (bi, bi_new), (bs, bs_new) = ([b[rows, None] for rows in gated] for b in (b_input, b_state))
    matrices = (
        torch.cat([wi, bi + bs, ws], 1),
        torch.cat([wi_new, bi_new], 1),
        torch.cat([bs_new, ws_new], 1),
    )
    return _Steps.apply(x, *matrices)


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, w_gates: Tensor, w_fresh: Tensor, w_recall: Tensor) -> Tensor:
        positions, inputs, reads = x.shape
        stacked = x.new_empty((positions + 1, inputs + 1 + HIDDEN, reads))
        stacked[:-1, :inputs], stacked[:, inputs], stacked[0, -HIDDEN:] = x, 1, 0
        ctx.steps = []
        for now, then in zip(stacked[:-1], stacked[1:, -HIDDEN:], strict=True):
            gates, recalled = (w_gates @ now).sigmoid_(), w_recall @ now[inputs:]
            new = (w_fresh @ now[: inputs + 1]).addcmul_(gates[:HIDDEN], recalled).tanh_()
            torch.lerp(new, now[-HIDDEN:], gates[HIDDEN:], out=then)
            if any(ctx.needs_input_grad) and not torch.is_inference_mode_enabled():
                ctx.steps.append((now, gates, recalled, new))
        ctx.save_for_backward(w_gates, w_fresh, w_recall)
        return stacked[1:, -HIDDEN:].contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        w_gates, w_fresh, w_recall = weights = ctx.saved_tensors
        g_gates, g_fresh, g_recall = grads = tuple(map(torch.zeros_like, weights))
        inputs, state = w_fresh.shape[1] - 1, torch.zeros_like(grad[0])
        g_x = grad.new_empty((len(grad), inputs, grad.shape[2]))
        for position in reversed(range(len(grad))):
            now, gates, recalled, new = ctx.steps.pop()
            state = state + grad[position]
            kept = state * gates[HIDDEN:]
            fresh = _ops.tanh_backward(state - kept, new)
            recall = fresh * gates[:HIDDEN]
            opened = torch.cat([fresh * recalled, (now[-HIDDEN:] - new).mul_(state)])
            opened = _ops.sigmoid_backward(opened, gates)
            g_gates.addmm_(opened, now.T)
            g_fresh.addmm_(fresh, now[: inputs + 1].T)
            g_recall.addmm_(recall, now[inputs:].T)
            back = w_gates.T @ opened
            torch.addmm(back[:inputs], w_fresh[:, :inputs].T, fresh, out=g_x[position])
            state = kept.add_(back[-HIDDEN:]).addmm_(w_recall[:, 1:].T, recall)
        return g_x, *grads
