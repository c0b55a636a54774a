"""The shapes of results whose sizes may be symbols of torch.compile.

The core works on the sizes that the symbols have now, and its answer is carried over to them.
Whether later sizes divide as they must is checked when the op runs.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _core
from .._axis_map import AxisMap, output_order
from .._convert import Convert
from .._types import Arguments, Shape
from ._direct import core_dtype


def current(value: Any) -> Any:
    """`value` with each symbol replaced by its present number, which ties no graph to it."""
    if isinstance(value, torch.SymInt):
        hint = getattr(value.node, "hint", None)
        return int(value) if hint is None else hint
    if isinstance(value, (list, tuple)):
        return tuple(current(item) for item in value)
    if isinstance(value, dict):
        return {name: current(item) for name, item in value.items()}
    return value


def dry_run(
    op: str, x: Tensor, arguments: Arguments, convert: Convert | None = None
) -> tuple[Shape, str, Shape]:
    return _core.dry_run(op, core_dtype(x.dtype), current(x.shape), current(arguments), convert)


class Rearrangement(NamedTuple):
    """A pattern as `x.view(split).permute(order).reshape(shape)`."""

    split: list[Any]
    order: list[int]
    shape: list[Any]

    @classmethod
    def of(cls, shape: Sequence[Any], pattern: str, sizes: dict[str, Any]) -> "Rearrangement":
        rank, factors = AxisMap.of("rearrange", current(shape), (pattern, current(sizes)))
        given: list[Any] = [1] * len(shape)
        for factor in factors:
            given[factor.from_axis] *= sizes.get(factor.name, 1)
        split = [
            sizes[f.name] if f.name in sizes else shape[f.from_axis] // given[f.from_axis]
            for f in factors
        ]
        merged: list[Any] = [1] * rank
        for factor, size in zip(factors, split, strict=True):
            merged[factor.to_axis] *= size
        return cls(split, output_order(factors), merged)


def rearrange_by_pytorch(x: Tensor, pattern: str, sizes: dict[str, Any]) -> Tensor:
    split, order, shape = Rearrangement.of(x.shape, pattern, sizes)
    return x.reshape(split).permute(order).reshape(shape).contiguous()


def result_shape(op: str, shape: Sequence[Any], arguments: Arguments, now: Shape) -> list[Any]:
    """The shape of a copying op's result, given what it is `now`."""
    if op == "rearrange":
        return Rearrangement.of(shape, *arguments).shape
    # Every other op pads each axis, scales it by a fixed ratio, and crops it.
    none = [0] * len(shape)
    margins = none.copy()
    if op in ("space_to_batch", "batch_to_space"):
        for axis, pair in enumerate(arguments[1] or (), start=1):
            margins[axis] = sum(pair)
    pads, crops = (margins, none) if op == "space_to_batch" else (none, margins)
    return [_scaled(*axis) for axis in zip(shape, now, pads, crops, strict=True)]


def _scaled(size: Any, now: int, pad: int, crop: int) -> Any:
    if isinstance(size, int) or current(size) == 0:
        return now
    before, after = current(size) + pad, now + crop
    common = math.gcd(before, after)
    return (size + pad) // (before // common) * (after // common) - crop
