"""Matrix products by the fastest route that the processor has.

The route depends on the processor's features and never on a timing, so results repeat.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_FEATURES = torch.cpu.get_capabilities()
_HAS_AVX512 = torch.backends.mkldnn.is_available() and bool(_FEATURES.get("avx512_f"))

HAS_BFLOAT16 = _HAS_AVX512 and bool(_FEATURES.get("avx512_bf16") or _FEATURES.get("amx_bf16"))
# Torch multiplies float32 with MKL, which keeps its AVX-512 kernels for Intel's processors.
# oneDNN uses them on AMD's too, which are those with SSE4a.
PREFERS_ONEDNN = _HAS_AVX512 and bool(_FEATURES.get("sse4a"))
_FEWEST_FOR_ONEDNN = 2**21  # multiplications. Below this, its set-up costs more than it saves.

_bfloat16_allowed = ContextVar("bfloat16_allowed", default=False)


@contextmanager
def allow_bfloat16(allowed: bool) -> Iterator[None]:
    """Within this block, `product_type` may answer bfloat16."""
    token = _bfloat16_allowed.set(allowed)
    try:
        yield
    finally:
        _bfloat16_allowed.reset(token)


def product_type(weight: Tensor) -> torch.dtype:
    """The type in which to multiply by this weight: bfloat16 if allowed and native, or its own."""
    is_rounded = HAS_BFLOAT16 and _bfloat16_allowed.get() and is_cpu_float32(weight)
    return torch.bfloat16 if is_rounded else weight.dtype


def is_cpu_float32(tensor: Tensor) -> bool:
    """Whether the tensor is one that the processor's own routes can take."""
    return tensor.is_cpu and tensor.dtype == torch.float32


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, for two matrices or two equal stacks of them."""
    if not _suits_onednn(left, right):
        return left.mm(right) if left.ndim == 2 else left.bmm(right)
    if left.ndim == 2:
        return _onednn_linear(left, right.T, None)
    return torch.stack([product(*pair) for pair in zip(left, right, strict=True)])


def add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    """Add `left @ right` to the matrix `total`, in place."""
    if _suits_onednn(left, right):
        total += product(left, right)
    else:
        total.addmm_(left, right)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias` for a matrix `x`. The result is of the weight's `product_type`."""
    dtype = product_type(weight)
    x, weight, bias = x.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype)
    return (_onednn_linear if _suits_onednn(x, weight.T) else F.linear)(x, weight, bias)


class Dense(nn.Linear):
    """Torch's linear layer for a matrix of inputs, by the fastest product."""

    def forward(self, x: Tensor) -> Tensor:
        """The layer's output, in the type of its weights."""
        return linear(x, self.weight, self.bias).to(self.weight.dtype)


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    if not (PREFERS_ONEDNN and is_cpu_float32(left)):
        return False
    needs_gradient = torch.is_grad_enabled() and (left.requires_grad or right.requires_grad)
    multiplications = left.shape[-2] * left.shape[-1] * right.shape[-1]
    return multiplications >= _FEWEST_FOR_ONEDNN and not needs_gradient


def _onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The operator that `torch.compile` emits for a linear layer. It has no gradient."""
    if not weight.T.is_contiguous():  # oneDNN is only fast on weights with no gaps
        weight = weight.contiguous()
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
