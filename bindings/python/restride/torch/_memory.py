"""restride's kernels on the memory of tensors. Autograd and the compiler see nothing of it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core import Buffer, Call, prepare
from .._dtypes import torch_core_dtype
from .._types import Arguments, Op
from . import _openmp
from ._read_only import marked_with_views


def borrow(x: Tensor) -> Buffer:
    dtype = torch_core_dtype(x.dtype)
    if x.is_cpu:
        threads = torch.get_num_threads()
        return Buffer(x.data_ptr(), dtype, x.shape, x.stride(), threads, _openmp.start_team)
    stream = torch.cuda.current_stream(x.device).cuda_stream
    place = (str(x.device), stream, lambda size: allocate(x.device, size))
    return Buffer(x.data_ptr(), dtype, x.shape, x.stride(), dtype[1], *place)


def allocate(device: torch.device, size: int) -> tuple[object, int]:
    memory = torch.empty(size, dtype=torch.uint8, device=device)
    return memory, memory.data_ptr()


def run(op: Op, x: Any, arguments: Arguments, out: Any, convert: Any, copy: Any) -> Any:
    is_list = type(x) is list
    sources = [borrow(tensor) for tensor in x] if is_list else borrow(x)
    target = None if out is None else borrow(out)
    call = prepare(op, sources, arguments, target, convert, copy)
    if out is not None:
        call.run(sources, target)
        torch.autograd.graph.increment_version(out)  # Autograd may have saved the old values.
    elif (view := call.view) is None:
        out = fresh(call, sources, x[0] if is_list else x)
    elif min(view[1], default=0) < 0 and _runs_backwards(view[0], view[1]):
        return marked_with_views(run(op, x, arguments, None, None, True))
    else:
        (shape, strides, offset), size = view, x.itemsize
        strides = tuple([abs(stride) // size for stride in strides])
        return x.as_strided(shape, strides, x.storage_offset() + offset // size)
    return out if call.dense_shape is None else (out, call.dense_shape)


def fresh(call: Call, sources: Any, like: Tensor) -> Tensor:
    result = like.new_empty(call.shape, dtype=getattr(torch, call.dtype))
    call.fill_fresh(sources, result.data_ptr())
    return result


def _runs_backwards(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return any(stride < 0 and size > 1 for size, stride in zip(shape, strides, strict=True))
