"""The paper's convolutional stack, computed with a fraction of its multiplications.

Three identities leave the model and its gradients unchanged, and `winograd` adds a fourth:

- Two convolutions with nothing between them are one, plus a term at each end.
- A convolution and an average pool are a sum of neighbours and a stride-2 convolution.
- The first stage sees only a few letters, so the first two stages are table look-ups.

Activations are laid out (position, read, channel), which makes every tap a plain matrix product.
"""

from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from levbench.sequences import ALPHABET, PAD

from . import one_hot, upload
from .products import add_product, product, product_type
from .winograd import Winograd

STAGES = 5  # each halves the length, which is why padded widths are multiples of 32
_TAPS = 3  # the kernel size of each of the paper's convolutions
_OUTSIDE = PAD + 1  # the code for a position beyond either end of the padded read
_SYMBOLS = _OUTSIDE + 1
_READS_PER_CHUNK = 256  # few enough that their activations stay in the processor's cache
_WINDOWS_MULTIPLE = 32  # tables come in few sizes, since oneDNN compiles a product for each
_FEWEST_WINOGRAD_CHANNELS = 128  # with fewer, its extra sums cost more than the products it saves


class Kernel(NamedTuple):
    """A whole stage, as it applies to sums of neighbouring positions.

    Attributes:
        taps: A matrix for each position under the kernel, as (tap, input, output).
        bias: What is added to every output position.
        ends: For two fused convolutions, a weight and a bias that correct each end of the output.
            It is empty for one convolution.
    """

    taps: Tensor
    bias: Tensor
    ends: tuple[tuple[Tensor, Tensor], ...]

    def end_terms(self, first: Tensor, last: Tensor) -> list[Tensor]:
        """What to add to the two ends of the output, given the two ends of the input."""
        return [torch.addmm(b, x, w) for (w, b), x in zip(self.ends, (first, last), strict=False)]


class Stage(nn.Module):
    """One or two convolutions of three taps, then an average pool of 2.

    Args:
        inputs: The channels that come in.
        channels: The channels that go out.
        depth: The number of convolutions.
    """

    def __init__(self, inputs: int, channels: int, depth: int) -> None:
        super().__init__()
        fan_ins = [_TAPS * inputs, _TAPS * channels][:depth]

        def uniform(fan_in: int, *shape: int) -> Tensor:  # as torch's Conv1d starts
            return torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5)

        self.weights = nn.ParameterList(uniform(fan_in, channels, fan_in) for fan_in in fan_ins)
        self.biases = nn.ParameterList(uniform(fan_in, channels) for fan_in in fan_ins)

    def kernel(self) -> Kernel:
        """The convolutions and the pool, fused into one stride-2 convolution."""
        dtype = product_type(self.weights[0])
        *inner, outer = (weight.to(dtype) for weight in self.weights)
        *inner_bias, bias = (bias.to(dtype) for bias in self.biases)
        outer = outer.T.contiguous().view(_TAPS, -1, len(bias)) / 2  # the pool's mean, of a sum
        if not inner:
            return Kernel(outer, bias, ())
        outer = outer.transpose(0, 1).flatten(1)  # (input, tap and output)
        products = product(inner[0].T, outer).view(_TAPS, -1, _TAPS, len(bias))
        through = [inner_tap.unbind(1) for inner_tap in products]
        # Inner tap i followed by outer tap j reaches the same input as fused tap i + j.
        taps = [
            reduce(add, (through[i][tap - i] for i in range(_TAPS) if 0 <= tap - i < _TAPS))
            for tap in range(2 * _TAPS - 1)
        ]
        left, middle, right = (inner_bias[0] @ outer).view(_TAPS, -1)
        # The inner convolution's output is padded with zeros: take back what it would give there.
        ends = ((-through[2][0], -left), (-through[0][2], -right))
        return Kernel(torch.stack(taps), bias + 2 * (left + middle + right), ends)


class CNN(nn.Module):
    """The paper's five stages, each followed by ReLU. Padding is the all-zero input.

    Args:
        width: The length of a padded read.
        channels: The channels of every convolution.
        depth: The number of convolutions in a stage, 1 or 2.

    Attributes:
        features: The length of an output row.
    """

    def __init__(self, width: int, channels: int, depth: int) -> None:
        super().__init__()
        inputs = [len(ALPHABET)] + [channels] * (STAGES - 1)
        self.stages = nn.ModuleList(Stage(each, channels, depth) for each in inputs)
        self.reach = depth  # positions that a stage sees beyond each side of its pool
        self.features = channels * width // 2**STAGES

    def forward(self, codes: np.ndarray) -> Tensor:
        """A flat row of features for each row of padded codes, in the weights' `product_type`."""
        first, second, *rest = (stage.kernel() for stage in self.stages)  # type: ignore[operator]
        windows, places = _distinct_windows(codes, self.reach)
        index = upload(places, first.bias.device)
        # One row for each distinct window, and a row of zeros for the positions off either end.
        table = F.pad(self._first_stage(first, windows), (0, 0, 0, 1))
        # Adding each tap to its neighbour stands in for summing neighbouring positions.
        taps = F.pad(second.taps, (0, 0, 0, 0, 1, 0)) + F.pad(second.taps, (0, 0, 0, 0, 0, 1))
        products = product(table, taps.transpose(0, 1).flatten(1)).view(-1, taps.shape[2])
        slots = torch.arange(len(taps), dtype=torch.int32, device=index.device)
        is_wide = table.shape[1] >= _FEWEST_WINOGRAD_CHANNELS
        is_precise = table.dtype != torch.bfloat16
        convolve = Winograd if table.is_cpu and is_wide and is_precise else _Convolve

        features = []
        for rows in index.split(_READS_PER_CHUNK, 1):
            # A bag is the rows of `products` that add up to one output of the second stage.
            bags = rows.unfold(0, len(taps), 2) * len(taps) + slots
            edges = table[rows[self.reach]], table[rows[-1 - self.reach]]
            x = _LookUp.apply(products, second.bias, bags.contiguous())
            x = _Activate.apply(x, *second.end_terms(*edges))
            for kernel in rest:
                x = convolve.apply(x, kernel.taps, kernel.bias)
                x = _Activate.apply(x[0], *kernel.end_terms(*x[1:]))
            features.append(x.transpose(0, 1).flatten(1))
        return torch.cat(features)

    def _first_stage(self, kernel: Kernel, windows: np.ndarray) -> Tensor:
        """The first stage's output for each window of letters."""
        x, outside = one_hot(windows, kernel.bias), upload(windows == _OUTSIDE, kernel.bias.device)
        out = torch.addmm(kernel.bias, (x[:, :-1] + x[:, 1:]).flatten(1), kernel.taps.flatten(0, 1))
        terms = kernel.end_terms(x[:, self.reach], x[:, self.reach + 1])
        for term, column in zip(terms, (0, -1), strict=False):
            out = out + term * outside[:, column, None]
        return out.relu()


def _distinct_windows(codes: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The runs of letters that the first stage sees, and which one each (position, read) has."""
    size, width = 2 * reach + 2, codes.shape[1]
    columns = np.pad(codes.T, ((reach, reach), (0, 0)), constant_values=_OUTSIDE)
    # Each window is read as a number, with a digit for each of its symbols.
    number = np.zeros((width // 2, len(codes)), np.int32)
    for offset in range(size):
        number *= _SYMBOLS
        number += columns[offset : offset + width : 2]
    present = np.flatnonzero(np.bincount(number.ravel()))
    row = np.empty(_SYMBOLS**size, np.int32)
    row[present] = np.arange(len(present))
    present = np.pad(present, (0, -len(present) % _WINDOWS_MULTIPLE))
    index = np.pad(row[number], ((reach, reach), (0, 0)), constant_values=len(present))
    return np.stack(np.unravel_index(present, (_SYMBOLS,) * size), axis=1), index


class _LookUp(torch.autograd.Function):
    """Sums of table rows. The gradient is a look-up too, several times faster than torch's own."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, bias: Tensor, bags: Tensor) -> Tensor:
        ctx.bags, ctx.rows = bags, len(table)
        sums = F.embedding_bag(bags.flatten(0, 1), table.detach(), mode="sum")
        return sums.add_(bias).view(*bags.shape[:2], -1).detach()  # no view, so it may be changed

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        grad = grad.flatten(0, 1)
        rows, order = ctx.bags.flatten().sort(stable=True)
        uses = rows.new_zeros(ctx.rows).index_add_(0, rows, torch.ones_like(rows))
        starts = uses.cumsum(0, dtype=uses.dtype) - uses
        bag_of_entry = order.int().div(ctx.bags.shape[-1], rounding_mode="trunc")
        return F.embedding_bag(bag_of_entry, grad, starts, mode="sum"), grad.sum(0), None


class _Convolve(torch.autograd.Function):
    """Sum neighbours, then convolve with stride 2. Also hands back the two end positions."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
        outputs, reach = len(x) // 2, len(taps) // 2
        # sums[j % 2][j // 2] is x[j - reach] + x[j - reach + 1], with zeros off either end.
        sums = x.new_empty((2, outputs + reach, *x.shape[1:]))
        across, within = _split_sums(sums, reach)
        torch.add(x[0::2], x[1::2], out=within)
        torch.add(x[1:-1:2], x[2::2], out=across[1:-1])
        across[0], across[-1] = x[0], x[-1]
        if reach == 2:
            sums[0, 0] = sums[0, -1] = 0
        out = bias.expand(outputs, x.shape[1], -1).contiguous()
        for tap, weight in enumerate(taps):
            add_product(out.flatten(0, 1), _tap_inputs(sums, tap, outputs), weight)
        ctx.save_for_backward(sums, taps)
        return out, x[0].clone(), x[-1].clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor, first: Tensor, last: Tensor) -> tuple[Any, ...]:
        sums, taps = ctx.saved_tensors
        outputs, grad = len(grad), grad.flatten(0, 1)
        sums_grad, taps_grad = torch.zeros_like(sums), taps.new_empty(taps.shape)
        for tap, weight in enumerate(taps):
            taps_grad[tap] = product(_tap_inputs(sums, tap, outputs).T, grad)
            add_product(_tap_inputs(sums_grad, tap, outputs), grad, weight.T)
        across, within = _split_sums(sums_grad, len(taps) // 2)
        x_grad = sums.new_empty((2 * outputs, *sums.shape[2:]))
        torch.add(within, across[:-1], out=x_grad[0::2])
        torch.add(within, across[1:], out=x_grad[1::2])
        x_grad[0] += first
        x_grad[-1] += last
        return x_grad, taps_grad, grad.sum(0)


def _split_sums(sums: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    """The sums that straddle two pools, and those inside one."""
    return (sums[0], sums[1, :-1]) if reach == 1 else (sums[1, :-1], sums[0, 1:-1])


def _tap_inputs(sums: Tensor, tap: int, positions: int) -> Tensor:
    """What one tap meets at every output position, as a matrix and without a copy."""
    return sums[tap % 2, tap // 2 : tap // 2 + positions].flatten(0, 1)


class _Activate(torch.autograd.Function):
    """Add the end terms and apply ReLU, in place."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *ends: Tensor) -> Tensor:
        for position, term in zip((0, -1), ends, strict=False):
            x[position] += term
        ctx.ends = len(ends)
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.relu_())
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        grad = torch.ops.aten.threshold_backward(grad.contiguous(), *ctx.saved_tensors, 0)
        return grad, *(grad[0], grad[-1])[: ctx.ends]
