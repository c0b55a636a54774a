"""The copying ops as PyTorch operators, with their gradients."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._convert import Convert
from .._core import Error
from .._snapshot import snapshot
from .._types import Arguments
from . import _direct, _schemas, _shapes
from ._watchers import is_bare, is_in_forward_mode, is_transformed, needs_gradient, nobody_watches

_OPPOSITES = {
    "depth_to_space": "space_to_depth",
    "space_to_depth": "depth_to_space",
    "pixel_shuffle": "pixel_unshuffle",
    "pixel_unshuffle": "pixel_shuffle",
    "copy": "copy",
}
_OTHERS = ("channel_shuffle", "reorder_channels", "space_to_batch", "batch_to_space", "rearrange")


def move(op: str, x: Tensor, arguments: Arguments, convert: Convert | None = None) -> Tensor:
    """Run a copying op so that autograd and the compiler see it."""
    if convert is not None and "float" not in convert.dtype and needs_gradient(x):
        raise Error(f"{op} cannot carry a gradient into integers; detach the input first")
    if nobody_watches() and is_bare(x):
        return _Recorded.apply(x, _Call(op, arguments, convert))
    if torch.compiler.is_compiling():
        if is_in_forward_mode(x):
            raise Error(f"{op} cannot carry a forward-mode gradient inside torch.compile")
    elif is_transformed():
        return _Transformable.apply(x, _Call(op, arguments, convert))
    return _call_operator(op, x, arguments, convert)


def _call_operator(op: str, x: Tensor, arguments: Arguments, convert: Convert | None) -> Tensor:
    operator = getattr(torch.ops.restride, op).default
    return operator(x, *_schemas.encode(op, arguments), *_schemas.encode_convert(convert))


class _Call:
    """A move as an affine map of its input."""

    def __init__(self, op: str, arguments: Arguments, convert: Convert | None) -> None:
        self.op, self.arguments, self.convert = op, arguments, convert

    def run(self, x: Tensor) -> Tensor:
        return _direct.run(self.op, x, self.arguments, None, self.convert, True)[0]

    def push(self, tangent: Tensor) -> Tensor:
        """The map without its constant part."""
        arguments, convert = self.arguments, self.convert
        if self.op == "space_to_batch":
            arguments = (*arguments[:2], 0)
        if convert is not None:
            if "float" not in convert.dtype:
                raise Error(f"{self.op} cannot carry a gradient into integers")
            convert = Convert(convert.dtype, convert.scale, None, convert.axis)
        return move(self.op, tangent, arguments, convert)

    def pull(self, gradient: Tensor, shape: Sequence[Any], dtype: torch.dtype) -> Tensor:
        """The transpose of `push`, for an input of this shape and dtype."""
        gradient = self._move_back(gradient, shape)
        if self.convert is None:
            return gradient
        # A Convert reads 8-bit floats but cannot write them, so PyTorch narrows their gradients.
        result = torch.float32 if dtype.itemsize == 1 else dtype
        scaled = Convert(result, self.convert.scale, None, self.convert.axis)
        return move("copy", gradient, (), scaled).to(dtype)

    def _move_back(self, y: Tensor, shape: Sequence[Any]) -> Tensor:
        op, arguments = self.op, self.arguments
        if op in _OPPOSITES:
            return move(_OPPOSITES[op], y, arguments)
        if op == "space_to_batch":
            return move("batch_to_space", y, arguments[:2])
        if op == "batch_to_space":
            return move("space_to_batch", y, (*arguments, 0))
        if op == "reorder_channels":
            block, axis, source, target = arguments
            return move(op, y, (block, axis, target, source))
        if op == "channel_shuffle":
            groups, axis = arguments
            return move(op, y, (torch.sym_max(shape[axis] // groups, 1), axis))
        split, order, _ = _shapes.Rearrangement.of(shape, *arguments)
        back = [order.index(i) for i in range(len(order))]
        return move("copy", y.reshape([split[i] for i in order]).permute(back), ()).view(shape)


def _remember(ctx: Any, x: Tensor, call: _Call) -> None:
    ctx.call = _Call(call.op, snapshot(call.arguments), snapshot(call.convert))
    ctx.shape, ctx.dtype = x.shape, x.dtype


class _Recorded(torch.autograd.Function):
    """The quickest way into autograd, for when nothing else watches."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, call: _Call) -> Tensor:
        result = call.run(x)
        _remember(ctx, x, call)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.call.pull(gradients[0], ctx.shape, ctx.dtype), None


class _Transformable(torch.autograd.Function):
    """An operator's own gradient serves neither torch.func nor forward mode; this one does."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, call: _Call) -> Tensor:
        return _call_operator(call.op, x, call.arguments, call.convert)

    @staticmethod
    def setup_context(ctx: Any, inputs: Arguments, output: Tensor) -> None:
        _remember(ctx, *inputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.call.pull(gradients[0], ctx.shape, ctx.dtype), None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return ctx.call.push(tangents[0])


def _decode(op: str, flat: Arguments) -> _Call:
    return _Call(op, _schemas.decode(op, flat), _schemas.decode_convert(flat))


def _kernel(op: str, x: Tensor, *flat: Any) -> Tensor:
    return _decode(op, flat).run(x.resolve_conj().resolve_neg())


def _fake(op: str, x: Tensor, *flat: Any) -> Tensor:
    call = _decode(op, flat)
    # A padding's value changes no shape, and only the kernel can encode it for every dtype.
    arguments = (*call.arguments[:2], 0) if op == "space_to_batch" else call.arguments
    now, dtype, _ = _shapes.dry_run(op, x, arguments, call.convert)
    shape = _shapes.result_shape(op, x.shape, arguments, now)
    return x.new_empty(shape, dtype=_direct.DTYPES.get(dtype))


def _register(op: str) -> None:
    def setup_context(ctx: Any, inputs: Arguments, output: Tensor) -> None:
        _remember(ctx, inputs[0], _decode(op, inputs[1:]))
        ctx.others = len(inputs) - 1

    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return (ctx.call.pull(gradient, ctx.shape, ctx.dtype), *[None] * ctx.others)

    name, library = f"restride::{op}", _schemas.LIBRARY
    _schemas.define(op, op, *_schemas.CONVERT)
    library.impl(op, functools.partial(_kernel, op), "CompositeExplicitAutograd")
    torch.library.register_fake(name, functools.partial(_fake, op), lib=library)
    torch.library.register_autograd(name, backward, setup_context=setup_context, lib=library)


for _op in (*_OPPOSITES, *_OTHERS):
    _register(_op)
