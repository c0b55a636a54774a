"""Chooses how a call on PyTorch's tensors runs."""

from typing import Any

import torch
from torch import Tensor

from .. import _dispatch
from .._core import Buffer, Call, Error, prepare, promise
from .._hosts import functions
from .._libraries import fill
from .._types import Arguments, Op, Options, Shape, each
from . import _host, _memory, _sparse
from ._read_only import ReadOnlyTensor, like_source, marked, read_only, refuse_marked, writable
from ._watchers import carries_gradient, is_bare, needs_gradient, nobody_watches

_UNWRITABLE = {"broadcast_to", "flip", "slice", "windows"}


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    result = _run(op, x, arguments, options)
    if op not in _UNWRITABLE or (op == "slice" and arguments[3] > 0):
        return result
    if op not in ("flip", "slice"):
        return read_only(result)
    # The compiler keeps a tensor's attributes, but not the mark on a flip's storage.
    return marked(result) if torch.compiler.is_dynamo_compiling() else result


def _run(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, convert, copy, _ = options
    inputs = x if type(x) is list else (x,)
    if out is not None and not isinstance(out, Tensor):
        _refuse_gradients(op, inputs)
        return fill(op, each(borrow, x), arguments, options)
    if torch.compiler.is_dynamo_compiling():
        import restride.torch._dynamo as dynamo

        return dynamo.call("op", out, (op, x, dynamo.numbers(arguments), *options), {})
    if out is not None:
        _check_out(op, inputs, out)
    if nobody_watches() and all(map(is_bare, inputs)) and (out is None or is_bare(out)):
        if not any(map(needs_gradient, inputs)):
            return _memory.run(op, x, arguments, out, convert, copy)
        sources = each(_memory.borrow, x)
        call = prepare(op, sources, arguments, None, convert, copy)
        # Autograd must know what a view shares, and only PyTorch can add up a gradient.
        if call.view is None and (back := call.gradients(tuple([t.requires_grad for t in inputs]))):
            return _Move.apply((call, sources, back), *inputs)
    if ReadOnlyTensor in map(type, inputs):
        return like_source(_run(op, each(writable, x), arguments, options), x)
    if any(tensor.layout != torch.strided for tensor in inputs):
        return _sparse.apply(op, x, arguments, options)
    if any(tensor.is_nested or tensor.is_quantized for tensor in inputs):
        raise Error(f"{op} takes neither nested nor quantized tensors")
    if op in _sparse.INDEX_OPS:
        result, dense_shape = _sparse.move_indices(op, x, arguments)
        widens = out is not None and out.dtype == torch.int64
        return _fill(op, out, result.long() if widens else result), dense_shape
    if out is not None:
        promise(op, type(x) is list, True, convert is not None, copy)
    return _fill(op, out, _host.run(op, x, arguments, convert, copy if out is None else True))


functions["op"] = _dispatch.apply


class _Move(torch.autograd.Function):
    """A call whose gradients are moves too."""

    @staticmethod
    def forward(ctx: Any, prepared: tuple[Call, Any, Any], *inputs: Tensor) -> Tensor:
        call, sources, ctx.chains = prepared
        ctx.set_materialize_grads(False)  # An optimiser tells no gradient from one of zeros.
        return _memory.fresh(call, sources, inputs[0])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if gradients[0] is None:
            return (None,) * len(ctx.needs_input_grad)
        options = (None, None, None, True)
        return None, *[c and _run(c, list(gradients), (), options) for c in ctx.chains]


def _check_out(op: Op, inputs: Any, out: Tensor) -> None:
    if out.layout != torch.strided:
        raise TypeError(f"{op}: out must be a dense tensor, not one of layout {out.layout}")
    _refuse_gradients(op, (*inputs, out))
    refuse_marked(op, out)


def _refuse_gradients(op: Op, tensors: Any) -> None:
    if any(map(carries_gradient, tensors)):
        raise Error(f"{op} cannot carry a gradient into out; leave out out, or use no_grad()")


def _fill(op: Op, out: Any, result: Tensor) -> Tensor:
    if out is None:
        return result
    if out.shape != result.shape or out.device != result.device:
        raise Error(f"{op}: out must have shape {tuple(result.shape)} and be on {result.device}")
    if out.dtype != result.dtype:
        raise Error(f"{op}: out has dtype {out.dtype}, but the result has {result.dtype}")
    if _host.is_compiled(out):  # The graph may later get a flip, or a view of one, as its input.
        torch._assert_async(torch.ops.restride.check_out(out, str(op)), "out is read-only")
    return out.copy_(result)


def describe(x: Tensor) -> tuple[Any, Shape]:
    return x.dtype, tuple(x.shape)


def borrow(x: Tensor) -> Buffer:
    """For a call that fills another library's array, or is explained."""
    if x.layout != torch.strided:
        raise Error("a sparse tensor cannot fill an out, or be explained")
    if not (nobody_watches() and is_bare(x := writable(x))):
        raise Error("this tensor's memory is not at hand: it is traced, lazy or on another device")
    return _memory.borrow(x)


def borrow_out(op: Op, out: Tensor) -> Buffer:
    _check_out(op, (), out)
    target = borrow(out)
    torch.autograd.graph.increment_version(out)
    return target
