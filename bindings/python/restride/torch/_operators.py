"""torch.ops.restride: the calls that cannot become PyTorch's own ops. Saved models name them."""

import functools
from typing import Any

import torch
from torch import Tensor

from .._convert import Convert
from .._core import Error, call
from .._ops import rearrange
from .._types import Arguments, Options
from ._read_only import refuse_marked, writable
from ._sparse import rehearse

_SIZES = "str pattern, str[] names, SymInt[] sizes"
_LIBRARY = torch.library.Library("restride", "DEF")


def _rearrange(x: Tensor, pattern: str, names: Any, sizes: Any, may_copy: bool) -> Tensor:
    """For a scripted `Rearrange`."""
    named = dict(zip(names, sizes, strict=True))
    return rearrange(x, pattern, sizes=named, copy=None if may_copy else False)


def _in_kernels(op: str, x: Tensor, arguments: Arguments, options: Options) -> Any:
    plain = writable(x).resolve_conj().resolve_neg().as_subclass(Tensor)
    if (result := call(op, plain, arguments, options, True)) is NotImplemented:
        raise Error(f"{op}: restride has no back end for this tensor on {x.device}")
    return result


def _copy(x: Tensor, *fields: Any) -> Tensor:
    """For a Convert under torch.compile."""
    return _in_kernels("copy", x, (), (None, Convert(*fields), None, True))


def _remember(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    x, _, ctx.scale, _, ctx.axis = inputs
    ctx.dtype = x.dtype


def _copy_back(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    # PyTorch narrows the gradient of an 8-bit float, as it does outside a graph.
    dtype = torch.float32 if ctx.dtype.itemsize == 1 else ctx.dtype
    gradient = torch.ops.restride.copy(gradient, dtype, ctx.scale, [], ctx.axis).to(ctx.dtype)
    return gradient, None, None, None, None


def _check_out(x: Tensor, op: str) -> Tensor:
    refuse_marked(op, x)
    return torch.tensor(True)


def _decode(op: str, flat: Arguments) -> Arguments:
    if op == "sparse_reshape":
        return flat[:2]
    shape, pattern, names, sizes, _ = flat
    return shape, pattern, dict(zip(names, sizes, strict=True))


def _index(op: str, indices: Tensor, *flat: Any) -> Tensor:
    return _in_kernels(op, indices, _decode(op, flat), (None, None, None, flat[-1]))[0]


def _fake_index(op: str, indices: Tensor, *flat: Any) -> Tensor:
    none, shape = rehearse(op, indices, _decode(op, flat))
    return indices.new_empty((indices.shape[0], len(shape)), dtype=getattr(torch, none.dtype.name))


def _define(name: str, parameters: str, kernel: Any, fake: Any = None) -> None:
    tensor = "Tensor" if fake else "Tensor(a)"
    schema = f"{name}({tensor} x, {parameters}) -> {tensor}"
    _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    _LIBRARY.impl(name, kernel, f"Composite{'Explicit' if fake else 'Implicit'}Autograd")
    if fake:
        torch.library.register_fake(f"restride::{name}", fake, lib=_LIBRARY)


for _op, _own in {"sparse_reshape": "int[] new_shape", "sparse_rearrange": _SIZES}.items():
    _kernel, _fake = functools.partial(_index, _op), functools.partial(_fake_index, _op)
    _define(_op, f"int[] shape, {_own}, bool check_indices", _kernel, _fake)
_define("rearrange_view", f"{_SIZES}, bool may_copy", _rearrange)
_define("check_out", "str op", _check_out, lambda *_: torch.empty((), dtype=torch.bool))
_CONVERT = "ScalarType dtype, float[] scale, float[] bias, int? scale_axis"
_define("copy", _CONVERT, _copy, lambda x, dtype, *_: x.new_empty(x.shape, dtype=dtype))
torch.library.register_autograd("restride::copy", _copy_back, setup_context=_remember, lib=_LIBRARY)
