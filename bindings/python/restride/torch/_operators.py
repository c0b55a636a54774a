"""torch.ops.restride, which saved models name. The list is closed: a new op needs no operator.

Most only call their op. `copy` and the sparse ones run the kernels, and tracers keep them whole.
"""

import functools
from typing import Any

import torch
from torch import Tensor

from .._convert import Convert
from .._dispatch import apply
from .._types import Arguments
from . import _host, _memory

_SIZES = "str[] names, SymInt[] sizes"
_DEPTH = ("int[] block", "str layout", "str order")
_CONVERT = "ScalarType? dtype, float[] scale, float[] bias, int? scale_axis"
# One entry for each of the op's arguments.
_MOVES = {
    "depth_to_space": _DEPTH,
    "space_to_depth": _DEPTH,
    "pixel_shuffle": ("int factor",),
    "pixel_unshuffle": ("int factor",),
    "channel_shuffle": ("SymInt groups", "int axis"),
    "reorder_channels": ("int[] block", "int axis", "str source", "str target"),
    "space_to_batch": ("int[] block", "int[]? margins", "Scalar value"),
    "batch_to_space": ("int[] block", "int[]? margins"),
    "rearrange": ("str pattern", _SIZES),
}
_VIEWS = {
    "rearrange": ("str pattern", _SIZES),
    "reshape": ("SymInt[] shape",),
    "flatten": ("int start", "int end"),
    "expand_dims": ("int[] axes",),
    "squeeze": ("int[]? axes",),
    "permute": ("int[] axes",),
    "flip": ("int[]? axes",),
    "slice": ("int axis", "SymInt? start", "SymInt? stop", "SymInt step"),
}
_SPARSE = {
    "sparse_reshape": ("int[] shape", "int[] new_shape", "bool check_indices"),
    "sparse_rearrange": ("int[] shape", "str pattern", _SIZES, "bool check_indices"),
}
_PARAMETERS: dict[str, tuple[str, ...]] = {**_MOVES, **_VIEWS, **_SPARSE}
_LIBRARY = torch.library.Library("restride", "DEF")


def _decode(op: str, flat: Arguments) -> Arguments:
    values, arguments = iter(flat), []
    for parameter in _PARAMETERS[op]:
        value = next(values)
        if parameter == _SIZES:
            value = dict(zip(value, next(values), strict=True))
        elif value is not None and parameter.endswith("margins"):
            value = list(zip(value[::2], value[1::2], strict=True))
        arguments.append(value)
    return tuple(arguments)


def _convert(dtype: Any, *others: Any) -> Convert | None:
    return None if dtype is None else Convert(dtype, *others)


def _move(op: str, x: Tensor, *flat: Any) -> Tensor:
    return apply(op, x, _decode(op, flat), None, _convert(*flat[-4:]), True)


def _view(op: str, x: Tensor, *flat: Any) -> Tensor:
    return apply(op, x, _decode(op, flat), None, None, None if flat[-1] else False)


def _copy(x: Tensor, *fields: Any) -> Tensor:
    return _memory.run("copy", x.resolve_conj().resolve_neg(), (), None, _convert(*fields), None)


def _remember(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    x, ctx.converts, ctx.scale, _, ctx.axis = inputs
    ctx.dtype = x.dtype


def _copy_back(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    if ctx.converts is not None:
        # A Convert cannot write 8-bit floats, so PyTorch narrows their gradients.
        dtype = torch.float32 if ctx.dtype.itemsize == 1 else ctx.dtype
        gradient = torch.ops.restride.copy(gradient, dtype, ctx.scale, [], ctx.axis).to(ctx.dtype)
    return gradient, None, None, None, None


def _index(op: str, indices: Tensor, *flat: Any) -> Tensor:
    return _memory.run(op, indices, _decode(op, flat), None, None, None)[0]


def _fake_index(op: str, indices: Tensor, *flat: Any) -> Tensor:
    call = _host.rehearse(op, indices, _decode(op, flat))
    return indices.new_empty((indices.shape[0], call.shape[1]), dtype=getattr(torch, call.dtype))


def _define(
    name: str, *parameters: str, kernel: Any, fake: Any = None, tensor: str = "Tensor"
) -> None:
    schema = f"{name}({', '.join((f'{tensor} x', *parameters))}) -> {tensor}"
    _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    _LIBRARY.impl(name, kernel, f"Composite{'Explicit' if fake else 'Implicit'}Autograd")
    if fake:
        torch.library.register_fake(f"restride::{name}", fake, lib=_LIBRARY)


for _op, _own in _MOVES.items():
    _define(_op, *_own, _CONVERT, kernel=functools.partial(_move, _op))
for _op, _own in _VIEWS.items():
    _kernel = functools.partial(_view, _op)
    _define(f"{_op}_view", *_own, "bool may_copy", kernel=_kernel, tensor="Tensor(a)")
for _op, _own in _SPARSE.items():
    _kernel = functools.partial(_index, _op)
    _define(_op, *_own, kernel=_kernel, fake=functools.partial(_fake_index, _op))
_define("copy", _CONVERT, kernel=_copy, fake=lambda x, dtype, *_: x.new_empty(x.shape, dtype=dtype))
torch.library.register_autograd("restride::copy", _copy_back, setup_context=_remember, lib=_LIBRARY)
