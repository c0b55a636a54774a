"""The calls on PyTorch's tensors that the core does not take by itself."""

from typing import Any

import torch
from torch import Tensor

from .._core import Error, call
from .._libraries import fill
from .._types import Arguments, Op, Options, Shape, each, items
from . import _host, _sparse
from ._read_only import (
    ReadOnlyTensor,
    is_marked,
    like_source,
    marked,
    marked_with_views,
    read_only,
    refuse_marked,
    writable,
)
from ._watchers import carries_gradient
from ._watchers import nobody_watches as nobody_watches

_VIEWS = ("expand_dims", "permute", "slice", "split", "squeeze", "unstack")


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    result = _run(op, x, arguments, options)
    if op in ("broadcast_to", "windows"):
        return read_only(result)
    # The compiler keeps a tensor's attributes, but not the mark on a flip's storage.
    is_compiling = torch.compiler.is_dynamo_compiling()
    is_flip = is_compiling and (_flips(op, arguments) or (op in _VIEWS and is_marked(x)))
    return each(marked, result) if is_flip else result


def _flips(op: Op, arguments: Arguments) -> bool:
    return op == "flip" or (op == "slice" and arguments[3] < 0)


def _run(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, inputs = options[0], items(x)
    if out is not None and not all(isinstance(array, Tensor) for array in items(out)):
        _refuse_gradients(op, inputs)
        return fill(op, each(borrow, x), arguments, options)
    if torch.compiler.is_dynamo_compiling():
        import restride.torch._dynamo as dynamo

        return dynamo.call(op, x, arguments, options)
    if out is not None:
        _refuse_gradients(op, inputs)
        each(lambda array: _check_out(op, array), out)
    result = call(op, x, arguments, options, out is not None and nobody_watches())
    if result is not NotImplemented:
        if out is not None:  # Autograd may have saved the old values.
            each(torch.autograd.graph.increment_version, out)
        return result
    if _flips(op, arguments):
        result = call(op, x, arguments, (None, None, True, True), False)
        if result is not NotImplemented:
            return marked_with_views(result)
    if ReadOnlyTensor in map(type, inputs):
        return like_source(_run(op, each(writable, x), arguments, options), x)
    if any(tensor.layout != torch.strided for tensor in inputs):
        return _sparse.apply(op, x, arguments, options)
    if any(tensor.is_nested or tensor.is_quantized for tensor in inputs):
        raise Error(f"{op} takes neither nested nor quantized tensors")
    if op in _sparse.INDEX_OPS:
        result, dense_shape = _sparse.move_indices(op, x, arguments, options[3])
        widens = out is not None and out.dtype == torch.int64
        return _fill(op, out, result.long() if widens else result), dense_shape
    return _fill(op, out, _host.run(op, x, arguments, options))


def _check_out(op: Op, out: Tensor) -> None:
    if out.layout != torch.strided:
        raise TypeError(f"{op}: out must be a dense tensor, not one of layout {out.layout}")
    _refuse_gradients(op, [out])
    refuse_marked(op, out)


def _refuse_gradients(op: Op, tensors: Any) -> None:
    if any(map(carries_gradient, tensors)):
        raise Error(f"{op} cannot carry a gradient into out; leave out out, or use no_grad()")


def check_fit(op: Op, outs: Any, results: Any) -> None:
    """Before any of the outs is written."""
    for i, (out, y) in enumerate(zip(outs, results, strict=True)):
        if isinstance(out, Tensor) and isinstance(y, Tensor):
            _check_out(op, out)
            if out.shape != y.shape or out.device != y.device:
                raise Error(f"{op}: out must have shape {tuple(y.shape)} and be on {y.device}")
            if out.dtype != y.dtype:
                raise Error(f"{op}: out has dtype {out.dtype}, but the result has {y.dtype}")
            if any(out is other for other in outs[:i]):
                raise Error(f"{op}: out {i} overlaps another")


def _fill(op: Op, out: Any, result: Any) -> Any:
    if out is None:
        return result
    check_fit(op, items(out), items(result))
    for target, y in zip(items(out), items(result), strict=True):
        if _host.is_compiled(target):  # The graph may later get a flip, or a view of one.
            torch._assert_async(torch.ops.restride.check_out(target, str(op)), "out is read-only")
        target.copy_(y)
    return out


def describe(x: Tensor) -> tuple[Any, Shape]:
    return x.dtype, x.shape


def adopt(x: Any) -> Tensor:
    if not torch.compiler.is_dynamo_compiling():
        x = x.astype("float32" if x.dtype.isbuiltin == 2 else x.dtype.newbyteorder("="), copy=False)
    return torch.as_tensor(x.copy(), device="cpu")  # It may be read-only, or run backwards.


def borrow(x: Tensor) -> Tensor:
    """For a call that fills another library's array, or is planned ahead."""
    if x.layout != torch.strided:
        raise Error("a sparse tensor cannot fill an out, or be planned for")
    if not nobody_watches():
        raise Error("this tensor's memory is not at hand: it is traced")
    return writable(x)


def borrow_out(op: Op, out: Tensor) -> Tensor:
    _check_out(op, out)
    torch.autograd.graph.increment_version(borrow(out))
    return out
