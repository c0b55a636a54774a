"""The ops' arguments as PyTorch's dispatcher takes them, and back."""

from typing import Any

import torch

from .._convert import Convert
from .._types import Arguments
from ._direct import DTYPES

LIBRARY = torch.library.Library("restride", "DEF")

_SIZES = "str[] names, SymInt[] sizes"
_DEPTH = ("int[] block", "str layout", "str order")
# One entry for each of the core's arguments. A SymInt may stay symbolic under torch.compile.
_PARAMETERS = {
    "depth_to_space": _DEPTH,
    "space_to_depth": _DEPTH,
    "pixel_shuffle": ("int factor",),
    "pixel_unshuffle": ("int factor",),
    "channel_shuffle": ("SymInt groups", "int axis"),
    "reorder_channels": ("int[] block", "int axis", "str source", "str target"),
    "space_to_batch": ("int[] block", "int[]? margins", "Scalar value"),
    "batch_to_space": ("int[] block", "int[]? margins"),
    "copy": (),
    "rearrange": ("str pattern", _SIZES),
    "reshape": ("SymInt[] shape",),
    "flatten": ("int start", "int end"),
    "expand_dims": ("int[] axes",),
    "squeeze": ("int[]? axes",),
    "permute": ("int[] axes",),
    "flip": ("int[]? axes",),
    "slice": ("int axis", "SymInt? start", "SymInt? stop", "SymInt step"),
    "sparse_reshape": ("int[] shape", "int[] new_shape", "bool check_indices"),
    "sparse_rearrange": ("int[] shape", "str pattern", _SIZES, "bool check_indices"),
}
CONVERT = ("ScalarType? dtype", "float[] scale", "float[] bias", "int? scale_axis")


def define(name: str, op: str, *extra: str, aliases: bool = False) -> None:
    tensor = "Tensor(a)" if aliases else "Tensor"
    parameters = ", ".join((f"{tensor} x", *_PARAMETERS[op], *extra))
    LIBRARY.define(f"{name}({parameters}) -> {tensor}", tags=(torch.Tag.pt2_compliant_tag,))


def as_list(values: Any) -> list[Any]:
    """One integer, or a sequence of them, as a list."""
    if isinstance(values, (int, torch.SymInt)):
        return [values]
    if hasattr(values, "tolist"):
        return as_list(values.tolist())
    return list(values)


def encode(op: str, arguments: Arguments) -> list[Any]:
    flat: list[Any] = []
    for parameter, value in zip(_PARAMETERS[op], arguments, strict=True):
        if parameter == _SIZES:
            flat += [list(value.keys()), list(value.values())]
        elif value is None or "[]" not in parameter:
            flat.append(value)
        elif parameter.endswith("margins"):
            flat.append([number for before, after in value for number in (before, after)])
        else:
            flat.append(as_list(value))
    return flat


def decode(op: str, flat: Arguments) -> Arguments:
    """The inverse of `encode`. Values past the op's own are left alone."""
    values = iter(flat)
    arguments = []
    for parameter in _PARAMETERS[op]:
        value = next(values)
        if parameter == _SIZES:
            value = dict(zip(value, next(values), strict=True))
        elif value is not None and parameter.endswith("margins"):
            value = list(zip(value[::2], value[1::2], strict=True))
        arguments.append(value)
    return tuple(arguments)


def encode_convert(convert: Convert | None) -> list[Any]:
    if convert is None:
        return [None, [], [], None]
    return [DTYPES[convert.dtype], list(convert.scale), list(convert.bias), convert.axis]


def decode_convert(flat: Arguments) -> Convert | None:
    dtype, scale, bias, axis = flat[-len(CONVERT) :]
    return None if dtype is None else Convert(dtype, scale, bias, axis)
