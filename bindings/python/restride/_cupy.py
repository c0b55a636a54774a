"""CuPy's arrays, on CuPy's current stream and with memory from its allocator."""

from functools import partial
from typing import Any

import cupy

from ._core import Buffer, call, dtype_name
from ._dtypes import dtype_named
from ._libraries import fill
from ._numpy import describe as describe
from ._types import Arguments, Op, Options, each, items

adopt = cupy.asarray


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    if options[0] is not None:
        return fill(op, each(borrow, x), arguments, options)

    def returned(y: Buffer) -> Any:
        like = next((a.dtype for a in items(x) if dtype_name(a.dtype) == y.dtype), None)
        memory = y.owner if not y.is_view else x.data + y.offset if x.size else x.data
        return cupy.ndarray(y.shape, dtype_named(y.dtype, like), memory, y.strides)

    return each(returned, call(op, each(borrow, x), arguments, options, True))


def borrow(x: Any) -> Buffer:
    with x.device:
        stream = cupy.cuda.get_current_stream().ptr
    device, allocate = f"cuda:{x.device.id}", partial(_allocate, x.device)
    return Buffer(x.data.ptr, x.dtype, x.shape, x.strides, device, stream, allocate)


def _allocate(device: Any, size: int) -> tuple[object, int]:
    with device:
        memory = cupy.cuda.alloc(size)
    return memory, memory.ptr


def borrow_out(op: Op, out: Any) -> Buffer:
    return borrow(out)
