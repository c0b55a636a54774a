"""Ops on CuPy arrays, on CuPy's current stream and with memory from its allocator."""

from typing import Any

import cupy

from ._convert import Convert
from ._core import Buffer, call_buffer, core_dtype
from ._dtypes import numpy_dtype
from ._types import Arguments, Shape


def apply(
    op: str, x: Any, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    target = None if out is None else _borrow(out, x)
    array = out

    def allocate(shape: Shape, dtype: str) -> int:
        nonlocal array
        array = cupy.empty(shape, numpy_dtype(dtype, x.dtype))
        return array.data.ptr

    with x.device:
        stream = cupy.cuda.get_current_stream().ptr
        result, dense_shape = call_buffer(
            op, _borrow(x, x), arguments, target, convert, copy, allocate, stream
        )
        if array is None:
            memory = x.data + (result.pointer - x.data.ptr) if x.size else x.data
            array = cupy.ndarray(result.shape, x.dtype, memory, result.strides)
    return array if dense_shape is None else (array, dense_shape)


def _borrow(array: Any, x: Any) -> Buffer:
    if not isinstance(array, cupy.ndarray):
        raise TypeError(f"out must be a CuPy array, as the input is, not {type(array).__name__}")
    dtype = core_dtype(x.dtype if array.dtype == x.dtype else array.dtype)  # Names may differ.
    return Buffer(array.data.ptr, dtype, array.shape, array.strides, 1, f"cuda:{array.device.id}")
