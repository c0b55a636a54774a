"""Runs a call on a host library's own ops: under its tracers, on its devices, or lazily."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ._core import Chain, call, promise
from ._types import NO_OPTIONS, Arguments, Op, Options, each, items


class Host(Protocol):
    """One method for each of the core's steps. Axes count from 0, and every number is checked.

    A size is an integer, or whatever the host has in its shapes. A padding value is a number that
    the dtype holds exactly, or its bytes.
    """

    def reshape(self, x: Any, shape: list[Any]) -> Any: ...
    def permute(self, x: Any, axes: list[int]) -> Any: ...
    def slice(self, x: Any, axis: int, start: Any, stop: Any, stride: int) -> Any: ...
    def broadcast(self, x: Any, shape: list[Any]) -> Any: ...
    def window(self, x: Any, axis: int, size: Any, stride: Any) -> Any: ...
    def pad(self, x: Any, margins: list[tuple[Any, Any]], mode: str, value: Any) -> Any: ...
    def roll(self, x: Any, axis: int, shift: Any) -> Any: ...
    def concatenate(self, xs: list[Any], axis: int) -> Any: ...
    def take(self, x: Any, indices: Any, axis: int, fills: bool) -> Any:
        """`indices` has one axis. If `fills`, those outside the axis take its last index."""

    def requantize(self, x: Any, op: str, dtype: str, scale: Any, zero_point: Any) -> Any:
        """`op` is quantize or dequantize. The last two are floats, or arrays that broadcast."""

    def convert(
        self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int
    ) -> Any: ...
    def copy(self, x: Any, is_fresh: bool) -> Any:
        """The same elements, C-contiguous and in no input's memory, as `x` is if `is_fresh`."""


def run_steps(
    host: Host | Any,
    op: Op,
    x: Any,
    arguments: Arguments,
    options: Options,
    hint: Callable[[Any], Any] | None = None,
) -> Any:
    """Run a call, and copy if the op promises that.

    With a `hint`, which gives the present number of a symbolic size and None for anything else,
    sizes stay expressions. The host then needs `assume(condition)` too, for what the steps rely on.
    """
    if isinstance(op, Chain):
        return op.interpret(host, x, True)
    copies = promise(op, x, options) == "copy"
    chain = Chain() if hint is None else Chain.symbolic(hint)

    def add_input(array: Any) -> int:
        shape = [n if type(n) is int or hint is None else hint(n) for n in array.shape]
        return chain.add_input(array.dtype, shape)

    nodes = chain.add_op(op, each(add_input, x), arguments, options, items(x)[0])
    chain.set_results(nodes)
    results = chain.interpret(host, items(x), copies)
    return results if type(nodes) is list else results[0]


def checked(indices: Any, size: int) -> Any:
    """NumPy's indices, once the core has refused any that are out of range."""
    call("take", [np.empty((size, 0), np.uint8), indices], (..., 0, None), NO_OPTIONS, True)
    return indices


def is_wide(*dtypes: Any) -> bool:
    """Whether a conversion between these computes in float64."""
    return any(dtype.itemsize >= 4 and not str(dtype).endswith("float32") for dtype in dtypes)


def along(axis: int, start: Any, stop: Any, stride: Any = None) -> tuple[slice, ...]:
    """The index that slices one axis."""
    return (slice(None),) * axis + (slice(start, stop, stride),)


def spread(values: Sequence[float], axis: int, rank: int) -> list[int]:
    """The shape in which a scale or a bias runs along an axis."""
    return [len(values) if other == axis else 1 for other in range(rank)]
