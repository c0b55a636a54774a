"""Ops that can be views, made of PyTorch's own views so that autograd knows what they share.

The core checks each call first. torch.compile cannot trace that, so each op is also an operator
that the compiler expands later.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._core import Error, can_view
from .._types import Arguments
from . import _copies, _moves, _schemas, _shapes


def view(op: str, x: Tensor, arguments: Arguments, may_copy: bool) -> Tensor:
    flat = (*_schemas.encode(op, arguments), may_copy)
    if torch.compiler.is_dynamo_compiling():
        return getattr(torch.ops.restride, f"{op}_view").default(x, *flat)
    return _expand(op, x, *flat)


def _expand(op: str, x: Tensor, *flat: Any) -> Tensor:
    arguments, may_copy = _schemas.decode(op, flat), flat[-1]
    shape, _, _ = _shapes.dry_run(op, x, arguments)
    if op == "rearrange":
        result = _rearrange(x, *arguments)
        return _copy(op, op, x, arguments, may_copy) if result is None else result
    if op in ("reshape", "flatten"):
        sizes, strides = _shapes.current((x.shape, x.stride()))
        if not can_view(sizes, strides, shape):
            x = _copy(op, "copy", x, (), may_copy)
    return BODIES[op](x, *arguments)


def _copy(caller: str, op: str, x: Tensor, arguments: Arguments, may_copy: bool) -> Tensor:
    if not may_copy:
        raise Error(f"{caller} of {list(x.shape)}: the data has to move, but copy is False")
    return _moves.move(op, x, arguments)


def _rearrange(x: Tensor, pattern: str, sizes: dict[str, Any]) -> Tensor | None:
    split, order, shape = _shapes.Rearrangement.of(x.shape, pattern, sizes)
    permuted = x.view(split).permute(order)
    return permuted.view(shape) if permuted.is_contiguous() else None


def _expand_dims(x: Tensor, axes: list[int]) -> Tensor:
    rank = x.dim() + len(axes)
    return functools.reduce(torch.unsqueeze, sorted(axis % rank for axis in axes), x)


def _flip(x: Tensor, axes: list[int] | None) -> Tensor:
    return _copies.marked(x.flip(list(range(x.dim())) if axes is None else axes))


def _slice(x: Tensor, axis: int, start: Any, stop: Any, step: Any) -> Tensor:
    if step < 0:
        start, stop = (None if end is None else -end - 1 for end in (start, stop))
        x, step = _flip(x, [axis]), -step
    return x[(slice(None),) * (axis % x.dim()) + (slice(start, stop, step),)]


BODIES: dict[str, Callable[..., Any]] = {
    "expand_dims": _expand_dims,
    "squeeze": lambda x, axes: x.squeeze() if axes is None else x.squeeze(axes),
    "permute": torch.permute,
    "flip": _flip,
    "slice": _slice,
    "reshape": torch.reshape,
    "flatten": torch.flatten,
    "rearrange": _rearrange,
}

for _op in BODIES:
    _schemas.define(f"{_op}_view", _op, "bool may_copy", aliases=True)
    _schemas.LIBRARY.impl(
        f"{_op}_view", functools.partial(_expand, _op), "CompositeImplicitAutograd"
    )
