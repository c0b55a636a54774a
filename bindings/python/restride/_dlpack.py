"""Ops on any library's CPU arrays that speak DLPack, such as JAX's."""

import sys
from typing import Any

import numpy as np

from ._convert import Convert
from ._core import Buffer, Error, call_buffer
from ._types import Arguments

_CPU = 1


def apply(
    op: str, x: Any, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    if out is not None and not (type(out) is type(x) and _is_mutable(out)):
        raise Error(f"{op}: out must be of the input's type, and that type must be mutable")
    target = None if out is None else _borrow(out)
    result, dense_shape = call_buffer(op, _borrow(x), arguments, target, convert, copy, None, 0)
    array = _hand_back(op, result, x, copy) if out is None else out
    return array if dense_shape is None else (array, dense_shape)


def _is_mutable(array: object) -> bool:
    # JAX's capsules do not say that its arrays are read-only.
    return "jax" not in sys.modules or not isinstance(array, sys.modules["jax"].Array)


def _borrow(array: Any) -> Buffer:
    device_type, _ = array.__dlpack_device__()
    if device_type != _CPU:
        raise Error(
            f"this {type(array).__name__} is on DLPack device type {int(device_type)}; "
            "only PyTorch's and CuPy's tensors may be on a GPU"
        )
    try:
        capsule = array.__dlpack__(max_version=(1, 0))
    except TypeError:  # It predates DLPack 1.
        capsule = array.__dlpack__()
    return Buffer.from_capsule(capsule)


def _hand_back(op: str, result: Buffer, like: Any, copy: bool | None) -> Any:
    """The result as an array of the library of `like`: a copy, if that cannot hold the view."""
    from_dlpack = _importer(like)
    # A library may abort the process on a negative stride, so none is offered one.
    if from_dlpack is np.from_dlpack or min(result.strides, default=0) >= 0:
        try:
            return _checked(op, from_dlpack(result.to_producer()), result)
        except (BufferError, RuntimeError):
            if copy is False:
                raise
    fresh, _ = call_buffer("copy", result, (), None, None, None, None, 0)
    return _checked(op, from_dlpack(fresh.to_producer()), fresh)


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
