"""Runs a call on a host library's own ops: under its tracers, on its devices, or lazily."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ._core import Chain
from ._dtypes import core_dtype
from ._types import Arguments, Op, each, items

# torch.compile hands only plain values to code that it does not read, so functions go by name.
functions: weakref.WeakValueDictionary[str, Callable[..., Any]] = weakref.WeakValueDictionary()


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
    def convert(
        self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int
    ) -> Any: ...
    def copy(self, x: Any, is_fresh: bool) -> Any:
        """The same elements, C-contiguous and in no input's memory, as `x` is if `is_fresh`."""


def chain_of(
    op: Op, x: Any, arguments: Arguments, convert: Any, hint: Callable[[Any], Any] | None = None
) -> Chain:
    """The steps of a call.

    With a `hint`, which gives the present number of a symbolic size and None for anything else,
    sizes stay expressions. The host then needs `assume(condition)` too, for what the steps rely on.
    """
    if isinstance(op, Chain):
        return op
    chain = Chain(hint)

    def add_input(array: Any) -> int:
        shape = [n if type(n) is int or hint is None else hint(n) for n in array.shape]
        return chain.add_input(core_dtype(array.dtype), shape)

    chain.set_result(chain.add_op(op, each(add_input, x), arguments, convert, items(x)[0].dtype))
    return chain


def along(axis: int, start: Any, stop: Any, stride: Any = None) -> tuple[slice, ...]:
    """The index that slices one axis."""
    return (slice(None),) * axis + (slice(start, stop, stride),)


def spread(values: Sequence[float], axis: int, rank: int) -> list[int]:
    """The shape in which a scale or a bias runs along an axis."""
    return [len(values) if other == axis else 1 for other in range(rank)]
