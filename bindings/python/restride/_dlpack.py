"""Any library's CPU arrays that speak DLPack."""

import sys
import weakref
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ._core import Buffer, Error, call
from ._dtypes import dtype_named
from ._libraries import fill
from ._numpy import adopt as adopt
from ._numpy import refuse_copy, refuse_tapes
from ._types import NO_OPTIONS, Arguments, Op, Options, Shape, each, items

_CPU = 1

# The addresses of the copies that stand for views, for a library that forgets what is read-only.
_copies: dict[int, range] = {}


@runtime_checkable
class _HasNamespace(Protocol):
    def __array_namespace__(self) -> Any: ...


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, _, copy, _ = options
    sources = each(borrow, x)
    if out is not None:
        return fill(op, sources, arguments, options)

    results = call(op, sources, arguments, options, True)
    has_views = type(results) is not tuple and any(y.is_view for y in items(results))
    is_hidden_copy = has_views and not _lends(x, sources)

    def returned(result: Buffer) -> Any:
        if result.is_view:
            if is_hidden_copy:
                refuse_copy(op, x, copy)
                result = _read_only(result)
            # A library may abort the process on a negative stride, so none is offered one.
            if _importer(x) is np.from_dlpack or min(result.strides, default=0) >= 0:
                with suppress(BufferError, RuntimeError):
                    return hand_over(op, result, x)
            refuse_copy(op, x, copy)
            result = _read_only(call("copy", result, (), NO_OPTIONS, True))
        return hand_over(op, result, items(x)[0])

    return each(returned, results)


def _lends(x: Any, memory: Buffer) -> bool:
    """Whether that is x's own memory. Not all say when they copy, but no copy comes twice."""
    return not memory.is_copy and borrow(x).span == memory.span


def _read_only(copy: Buffer) -> Buffer:
    """A write to it would never reach the array that it stands for."""
    view = call("broadcast_to", copy, (copy.shape,), NO_OPTIONS, True)
    _copies[id(view)] = view.span
    weakref.finalize(view, _copies.pop, id(view))
    return view


def hand_over(op: Op, result: Buffer, like: Any, device_id: int = 0) -> Any:
    """A result, in the library of an input."""
    array = _importer(like)(result.to_producer(device_id))
    # JAX narrows 64-bit numbers without a word, unless it is set to keep them.
    if getattr(array, "itemsize", result.itemsize) != result.itemsize:
        raise Error(
            f"{op}: the result has {result.itemsize}-byte elements, "
            f"which its library would narrow to {array.dtype}"
        )
    return array


def _importer(like: Any) -> Any:
    if isinstance(like, _HasNamespace):
        return like.__array_namespace__().from_dlpack
    library = sys.modules.get(type(like).__module__.partition(".")[0])
    return getattr(library, "from_dlpack", np.from_dlpack)


def describe(x: Any) -> tuple[Any, Shape]:
    buffer = borrow(x)
    return dtype_named(buffer.dtype), buffer.shape


def borrow(x: Any) -> Buffer:
    refuse_tapes(x)
    device_type, _ = x.__dlpack_device__()
    if device_type != _CPU:
        raise Error(
            f"this {type(x).__name__} is on DLPack device type {int(device_type)}; "
            "only the arrays of PyTorch, JAX and CuPy may be on a GPU"
        )
    # A producer may have to copy, and an older one knows fewer keywords.
    with suppress(TypeError, BufferError):
        return Buffer.from_capsule(x.__dlpack__(max_version=(1, 0), copy=False))
    with suppress(TypeError):
        return Buffer.from_capsule(x.__dlpack__(max_version=(1, 0)))
    return Buffer.from_capsule(x.__dlpack__())


def borrow_out(op: Op, out: Any) -> Buffer:
    target = borrow(out)
    if not _lends(out, target):
        raise Error(f"{op}: out does not offer its own memory, so it cannot be filled")
    if any(target.span.start in span for span in _copies.copy().values()):
        raise Error(f"{op}: out is read-only")
    return target
