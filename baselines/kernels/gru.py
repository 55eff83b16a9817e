"""One step of a GRU and of its gradient, each in a single pass over the gates.

A row of gates holds the reset gate, the update gate and the new state, in torch's order. Arrays of
uint16 hold bfloat16, which NumPy lacks. All arithmetic is in float32.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from levbench.compiling import compiled

HIDDEN = 64  # the length of a layer's state in each direction, as in the paper
_UPDATE, _NEW = HIDDEN, 2 * HIDDEN  # where these start in a row of gates
_ONE, _HALF, _QUARTER = np.float32(1), np.float32(0.5), np.float32(0.25)
_SATURATED = np.float32(10)  # beyond this, tanh is 1 in float32
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}


def _load(array: np.ndarray, row: int, column: int) -> Any:
    """An entry as float32. Only compiled code can call this."""


def _store(array: np.ndarray, row: int, column: int, value: Any) -> None:
    """Round a float32 into an entry. Only compiled code can call this."""


@overload(_load)
def _load_by_type(array, row, column) -> Callable[..., Any]:  # type: ignore[no-untyped-def]
    if array.dtype == types.uint16:  # bfloat16 is the upper half of a float32
        return lambda array, row, column: np.uint32(array[row, column] << 16).view(np.float32)
    return lambda array, row, column: array[row, column]


@overload(_store)
def _store_by_type(array, row, column, value) -> Callable[..., None]:  # type: ignore[no-untyped-def]
    def rounded(array, row, column, value):  # type: ignore[no-untyped-def]
        array[row, column] = np.uint32(np.float32(value).view(np.uint32) + 2**15) >> 16

    def exact(array, row, column, value):  # type: ignore[no-untyped-def]
        array[row, column] = value

    return rounded if array.dtype == types.uint16 else exact


@register_jitable(**_OPTIONS)
def _tanh(x: Any) -> Any:
    """Tanh to float32's precision, in operations that vectorise, as the library's call does not."""
    x = _SATURATED if x > _SATURATED else x
    x = -_SATURATED if x < -_SATURATED else x
    x *= _QUARTER
    square = x * x
    # The Padé approximant of a quarter of the angle, then the double-angle formula twice.
    top = x * (np.float32(945) + square * (np.float32(105) + square))
    bottom = np.float32(945) + square * (np.float32(420) + square * np.float32(15))
    top, bottom = (top + top) * bottom, top * top + bottom * bottom
    return (top + top) * bottom / (top * top + bottom * bottom)


@register_jitable(**_OPTIONS)
def _sigmoid(x: Any) -> Any:
    return _HALF + _HALF * _tanh(_HALF * x)


@compiled(**_OPTIONS)
def step(
    gates: np.ndarray,
    from_state: np.ndarray,
    bias: np.ndarray,
    state: np.ndarray,
    output: np.ndarray,
    gated: np.ndarray,
) -> None:
    """Advance every read by one position. Each array but `bias` has a row for each read.

    Args:
        gates: The input's product with its weights. It is replaced by the gates' values.
        from_state: The state's product with its weights.
        bias: The input's row of biases, and the state's.
        state: The state in float32, which is updated.
        output: It receives the new state.
        gated: It receives what the reset gate multiplied, which the gradient needs.
    """
    for read in range(len(gates)):
        for i in range(_NEW):
            total = _load(gates, read, i) + _load(from_state, read, i) + bias[0, i] + bias[1, i]
            _store(gates, read, i, _sigmoid(total))
        for i in range(HIDDEN):
            from_input = _load(gates, read, _NEW + i) + bias[0, _NEW + i]
            remembered = _load(from_state, read, _NEW + i) + bias[1, _NEW + i]
            _store(gated, read, i, remembered)
            _store(gates, read, _NEW + i, _tanh(from_input + _load(gates, read, i) * remembered))
        for i in range(HIDDEN):
            new = _load(gates, read, _NEW + i)
            state[read, i] = new + _load(gates, read, _UPDATE + i) * (state[read, i] - new)
            _store(output, read, i, state[read, i])


@compiled(**_OPTIONS)
def step_back(
    gates: np.ndarray,
    gated: np.ndarray,
    last_state: np.ndarray,
    d_output: np.ndarray,
    d_through_gates: np.ndarray,
    d_state: np.ndarray,
    d_from_state: np.ndarray,
    d_bias: np.ndarray,
) -> None:
    """Take the gradient back through one `step`. A name that starts with `d_` is a gradient.

    Args:
        gates: As `step` left them. They are replaced by the gradient of the input's product.
        gated: As `step` left it.
        last_state: The state that `step` started from.
        d_output: The gradient of this position's output.
        d_through_gates: The gradient that reaches the state through the next position's gates.
        d_state: The gradient that reaches it directly, in float32. It is updated.
        d_from_state: It receives the gradient of the state's product.
        d_bias: The gradient of `bias`, which is added to.
    """
    for read in range(len(gates)):
        for i in range(HIDDEN):
            d_state[read, i] += _load(d_output, read, i) + _load(d_through_gates, read, i)
        for i in range(HIDDEN):
            update, new = _load(gates, read, _UPDATE + i), _load(gates, read, _NEW + i)
            d_replaced = d_state[read, i] * (_ONE - update)
            _store(
                gates, read, _UPDATE + i, d_replaced * update * (_load(last_state, read, i) - new)
            )
            _store(gates, read, _NEW + i, d_replaced * (_ONE - new * new))
            d_state[read, i] *= update
        for i in range(HIDDEN):
            reset = _load(gates, read, i)
            d_gated = _load(gates, read, _NEW + i) * reset
            _store(d_from_state, read, _NEW + i, d_gated)
            _store(gates, read, i, d_gated * (_ONE - reset) * _load(gated, read, i))
        for i in range(_NEW):
            d_from_state[read, i] = gates[read, i]
        for i in range(3 * HIDDEN):
            d_bias[0, i] += _load(gates, read, i)
            d_bias[1, i] += _load(d_from_state, read, i)
