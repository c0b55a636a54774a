"""CuPy's arrays, on CuPy's current stream and with memory from its allocator."""

from functools import partial
from typing import Any

import cupy

from ._core import Buffer, prepare
from ._dtypes import core_dtype, result_dtype
from ._libraries import fill
from ._numpy import describe as describe
from ._types import Arguments, Op, Options, each, items


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, convert, copy, _ = options
    sources = each(borrow, x)
    if out is not None:
        return fill(op, sources, arguments, options)
    call = prepare(op, sources, arguments, None, convert, copy)
    if view := call.view:
        shape, strides, offset = view
        return cupy.ndarray(shape, x.dtype, x.data + offset if x.size else x.data, strides)
    with items(x)[0].device:
        out = cupy.empty(call.shape, result_dtype(call.dtype, [a.dtype for a in items(x)]))
    call.run(sources, borrow(out))
    return out if call.dense_shape is None else (out, call.dense_shape)


def borrow(x: Any) -> Buffer:
    with x.device:
        stream = cupy.cuda.get_current_stream().ptr
    device = f"cuda:{x.device.id}"
    allocate = partial(_allocate, x.device)
    return Buffer(x.data.ptr, core_dtype(x.dtype), x.shape, x.strides, 1, device, stream, allocate)


def _allocate(device: Any, size: int) -> tuple[object, int]:
    with device:
        memory = cupy.cuda.alloc(size)
    return memory, memory.ptr


def borrow_out(op: Op, out: Any) -> Buffer:
    return borrow(out)
