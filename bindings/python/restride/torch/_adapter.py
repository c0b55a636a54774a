"""Chooses how a call on a PyTorch tensor runs."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._convert import Convert
from .._core import Error
from .._types import Arguments
from . import _copies, _direct, _moves, _sparse, _views
from ._watchers import is_bare, needs_gradient, nobody_watches


def apply(
    op: str, x: Tensor, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    if x.layout != torch.strided:
        return _sparse.apply(op, x, arguments, out, convert, copy)
    if x.is_nested:
        raise Error(f"{op} does not take a nested tensor")
    if out is not None:
        _check_out(op, x, out)
    if nobody_watches() and is_bare(x) and not needs_gradient(x) and (out is None or is_bare(out)):
        result, dense_shape = _direct.run(op, x, arguments, out, convert, copy)
    else:
        result, dense_shape = _through_pytorch(op, x, arguments, out, convert, copy)
    return result if dense_shape is None else (result, dense_shape)


def _check_out(op: str, x: Tensor, out: object) -> None:
    if not isinstance(out, Tensor) or out.layout != torch.strided:
        raise TypeError(f"out must be a dense tensor, as the input is, not {type(out).__name__}")
    for tensor in (x, out):
        if needs_gradient(tensor) or forward_ad.unpack_dual(tensor).tangent is not None:
            raise Error(f"{op} cannot carry a gradient into out; leave out out, or use no_grad()")
    if torch.compiler.is_dynamo_compiling():
        import restride.torch._constants as constants

        constants.warn_if_marked(out)
    else:
        _copies.warn_if_marked(out)


def _through_pytorch(
    op: str, x: Tensor, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> tuple[Tensor, Any]:
    if copy is False and (out is not None or convert is not None):
        raise Error(f"{op}: out and convert both need a copy, but copy is False")
    dense_shape = None
    if op in _sparse.INDEX_OPS:
        result, dense_shape = _sparse.move_indices(op, x, arguments)
    elif op not in _views.BODIES:
        result = _moves.move(op, x, arguments, convert)
    elif convert is None and not copy:
        result = _views.view(op, x, arguments, may_copy=copy is None)
    elif op == "rearrange":
        result = _moves.move(op, x, arguments, convert)
    else:
        result = _views.view(op, _moves.move("copy", x, (), convert), arguments, may_copy=False)
    return result if out is None else _fill(op, out, result), dense_shape


def _fill(op: str, out: Tensor, result: Tensor) -> Tensor:
    widens_indices = op in _sparse.INDEX_OPS and out.dtype == torch.int64
    if out.shape != result.shape or out.device != result.device:
        raise Error(f"{op}: out must have shape {tuple(result.shape)} and be on {result.device}")
    if out.dtype != result.dtype and not widens_indices:
        raise Error(f"{op}: out has dtype {out.dtype}, but the result has {result.dtype}")
    return out.copy_(result)
