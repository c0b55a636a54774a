"""Any library's CPU arrays that speak DLPack."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from . import _copies
from ._core import Buffer, Error, prepare
from ._dtypes import result_dtype
from ._libraries import fill
from ._types import Arguments, Op, Options, Shape, each, items

_CPU = 1


class _NotShared(Error, BufferError):
    """Callers may expect either kind."""


def apply(op: Op, x: Any, arguments: Arguments, options: Options, device_id: int = 0) -> Any:
    out, convert, copy, _ = options
    sources = each(borrow, x)
    if out is not None:
        return fill(op, sources, arguments, options)
    call = prepare(op, sources, arguments, None, convert, copy)
    result = call.run(sources, None)
    from_dlpack = _importer(items(x)[0])
    like = next((s for s in items(sources) if s.dtype == result.dtype), items(sources)[0])
    if view := call.view:
        if sources.is_copy:
            _copies.remember(result)
        # A library may abort the process on a negative stride, so none is offered one.
        if from_dlpack is np.from_dlpack or min(view[1], default=0) >= 0:
            try:
                return _checked(op, from_dlpack(result.to_producer(like, device_id)), result)
            except (BufferError, RuntimeError):
                if copy is False:
                    raise
        result = prepare(op, sources, arguments, None, None, True).run(sources, None)
        if not hasattr(x, "at"):  # JAX's arrays have that. They are never an `out`.
            _copies.remember(result)
    array = _checked(op, from_dlpack(result.to_producer(like, device_id)), result)
    return array if call.dense_shape is None else (array, call.dense_shape)


def describe(x: Any) -> tuple[Any, Shape]:
    buffer = borrow(x)
    return result_dtype(buffer.dtype, ()), buffer.shape


def borrow(array: Any, is_out: bool = False) -> Buffer:
    device_type, _ = array.__dlpack_device__()
    if device_type != _CPU:
        raise Error(
            f"this {type(array).__name__} is on DLPack device type {int(device_type)}; "
            "only the arrays of PyTorch, JAX and CuPy may be on a GPU"
        )
    return Buffer.from_capsule(_capsule(array, is_out), is_out)


def _capsule(array: Any, is_out: bool) -> object:
    """An older producer knows fewer keywords."""
    if is_out:
        with suppress(TypeError):
            return array.__dlpack__(max_version=(1, 0), copy=False)
    with suppress(TypeError):
        return array.__dlpack__(max_version=(1, 0))
    return array.__dlpack__()


def borrow_out(op: Op, out: Any) -> Buffer:
    problem = f"{op}: out does not offer its own memory through DLPack, so it cannot be filled"
    try:
        target = borrow(out, is_out=True)
    except BufferError as refusal:
        raise _NotShared(f"{problem}: {refusal}") from refusal
    if target.is_copy:
        raise _NotShared(problem)
    return _copies.warn_if_remembered(target)


def _importer(like: Any) -> Any:
    if hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack
    library = sys.modules.get(type(like).__module__.partition(".")[0])
    return getattr(library, "from_dlpack", np.from_dlpack)


def _checked(op: Op, array: Any, result: Buffer) -> Any:
    """JAX narrows 64-bit numbers without a word, unless it is set to keep them."""
    if getattr(array, "itemsize", result.itemsize) != result.itemsize:
        raise Error(
            f"{op}: the result has {result.itemsize}-byte elements, "
            f"which its library would narrow to {array.dtype}"
        )
    return array
