"""Runs the core on a tensor's memory. Autograd and the compiler see nothing of it."""

import functools
import re
from typing import Any, cast

import torch
from torch import Tensor

from .._convert import Convert
from .._core import Buffer, Error, call_buffer
from .._types import Arguments, DType, Shape
from . import _copies

# The dtypes whose numbers the core can write. A padding value of any other is given as bytes.
DTYPES = {
    name: getattr(torch, name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    )
}


@functools.cache
def core_dtype(dtype: torch.dtype) -> DType:
    name = str(dtype).removeprefix("torch.")
    if re.search(r"^q|x\d$", name):
        raise Error(f"{dtype} is quantized or packed, and its elements cannot be moved one by one")
    return name, dtype.itemsize


def run(
    op: str,
    x: Tensor,
    arguments: Arguments,
    out: Tensor | None = None,
    convert: Convert | None = None,
    copy: bool | None = None,
) -> tuple[Tensor, Shape | None]:
    """Return the result, and the dense shape if the op is sparse. No lazy bit may be set."""
    tensor = out

    def allocate(shape: Shape, dtype: str) -> int:
        nonlocal tensor
        tensor = x.new_empty(shape, dtype=DTYPES.get(dtype))
        return tensor.data_ptr()

    if op == "space_to_batch" and convert is None:
        arguments = (*arguments[:2], _element(arguments[2], x.dtype))
    source = _borrow(x)
    target = None if out is None else _borrow(out)
    stream = _stream(x)
    result, dense_shape = call_buffer(
        op, source, arguments, target, convert, copy, allocate, stream
    )
    if out is not None:
        torch.autograd.graph.increment_version(out)  # Autograd may have saved the old values.
    elif tensor is None and _runs_backwards(result):  # PyTorch has no negative strides.
        call_buffer("copy", result, (), None, None, None, allocate, stream)
        _copies.marked(cast(Tensor, tensor))
    return _view(x, result) if tensor is None else tensor, dense_shape


def _device_name(x: Tensor) -> str:
    if x.is_cpu:
        return "cpu"
    if x.is_cuda:
        return f"cuda:{x.device.index}"
    raise Error(f"restride has no back end for PyTorch's device {x.device}")


def _stream(x: Tensor) -> int:
    return torch.cuda.current_stream(x.device).cuda_stream if x.is_cuda else 0


def _borrow(x: Tensor) -> Buffer:
    dtype = core_dtype(x.dtype)
    return Buffer(x.data_ptr(), dtype, x.shape, x.stride(), x.itemsize, _device_name(x))


def _runs_backwards(view: Buffer) -> bool:
    return any(
        stride < 0 and size > 1 for size, stride in zip(view.shape, view.strides, strict=True)
    )


def _view(x: Tensor, view: Buffer) -> Tensor:
    size = x.itemsize
    offset = 0 if 0 in view.shape else (view.pointer - x.data_ptr()) // size
    strides = [abs(stride) // size for stride in view.strides]
    return x.as_strided(view.shape, strides, x.storage_offset() + offset)


def _element(value: Any, dtype: torch.dtype) -> Any:
    """A padding value as the core takes it: as bytes, for dtypes whose numbers it cannot write."""
    if not dtype.is_complex and core_dtype(dtype)[0] in DTYPES:
        return value
    return bytes(torch.tensor([value], dtype=dtype, device="cpu").view(torch.uint8).tolist())
