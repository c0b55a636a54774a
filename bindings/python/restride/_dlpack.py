"""Ops on any library's CPU arrays that speak DLPack, such as JAX's."""

import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from . import _copies
from ._convert import Convert
from ._core import Buffer, Error, call_buffer
from ._types import Arguments

_CPU = 1


class _NotShared(Error, BufferError):
    """Callers may expect either kind."""


def apply(
    op: str, x: Any, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    # JAX's capsules do not say that its arrays are read-only.
    if out is not None and (type(out) is not type(x) or _is_jax(out)):
        raise Error(f"{op}: out must be of the input's type, and that type must be mutable")
    source = _borrow(x)
    target = None if out is None else _borrow_out(op, out)
    result, dense_shape = call_buffer(op, source, arguments, target, convert, copy, None, 0)
    if source.is_copy and result.pointer in source.span:
        _copies.remember(result)
    array = _hand_back(op, result, x, copy) if out is None else out
    return array if dense_shape is None else (array, dense_shape)


def _is_jax(array: object) -> bool:
    return "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array)


def _borrow(array: Any, is_out: bool = False) -> Buffer:
    device_type, _ = array.__dlpack_device__()
    if device_type != _CPU:
        raise Error(
            f"this {type(array).__name__} is on DLPack device type {int(device_type)}; "
            "only PyTorch's and CuPy's tensors may be on a GPU"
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


def _borrow_out(op: str, out: Any) -> Buffer:
    problem = f"{op}: out does not offer its own memory through DLPack, so it cannot be filled"
    try:
        target = _borrow(out, is_out=True)
    except BufferError as refusal:
        raise _NotShared(f"{problem}: {refusal}") from refusal
    if target.is_copy:
        raise _NotShared(problem)
    if _copies.holds(target.pointer):
        warnings.warn(_copies.WARNING, stacklevel=5)
    return target


def _hand_back(op: str, result: Buffer, like: Any, copy: bool | None) -> Any:
    """The result as an array of the library of `like`: a copy, if that cannot hold the view."""
    from_dlpack = _importer(like)
    # JAX tells DLPack that every CPU device is number 0, but heeds the number that it is told.
    device = like.device.local_hardware_id if _is_jax(like) else 0
    # A library may abort the process on a negative stride, so none is offered one.
    if from_dlpack is np.from_dlpack or min(result.strides, default=0) >= 0:
        try:
            return _checked(op, from_dlpack(result.to_producer(device)), result)
        except (BufferError, RuntimeError):
            if copy is False:
                raise
    fresh, _ = call_buffer("copy", result, (), None, None, None, None, 0)
    if not _is_jax(like):
        _copies.remember(fresh)
    return _checked(op, from_dlpack(fresh.to_producer(device)), fresh)


def _importer(like: Any) -> Any:
    if hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack
    library = sys.modules.get(type(like).__module__.partition(".")[0])
    return getattr(library, "from_dlpack", np.from_dlpack)


def _checked(op: str, array: Any, result: Buffer) -> Any:
    """JAX narrows 64-bit numbers without a word, unless it is set to keep them."""
    if getattr(array, "itemsize", result.itemsize) != result.itemsize:
        raise Error(
            f"{op}: the result has {result.itemsize}-byte elements, "
            f"which its library would narrow to {array.dtype}"
        )
    return array
