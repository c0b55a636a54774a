"""NumPy's arrays, and whatever converts to them: PIL images, buffers, xarray, h5py, Zarr."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from . import _copies
from ._core import Buffer, Error, call_numpy
from ._libraries import fill, refuse_out
from ._types import Arguments, Op, Options, Shape, each


def can_convert(x: Any) -> bool:
    return _offers_array(x) or _as_buffer(x) is not None


def _offers_array(x: object) -> bool:
    return hasattr(x, "__array__") or hasattr(x, "__array_interface__")


def _as_buffer(x: Any) -> Any:
    with suppress(TypeError):
        return memoryview(x)


def as_array(x: Any) -> Any:
    if type(x) is np.ndarray:
        return x
    if "numpy.ma" in sys.modules and isinstance(x, np.ma.MaskedArray):
        raise Error("a masked array would lose its mask; move its data and its mask separately")
    return np.asarray(x if _offers_array(x) else memoryview(x))


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, convert, copy, _ = options
    if out is not None and (type(out) is not np.ndarray or _copies.spans):
        return fill(op, each(borrow, x), arguments, options)
    return call_numpy(op, each(as_array, x), arguments, out, convert, copy)


def describe(x: Any) -> tuple[Any, Shape]:
    return x.dtype, x.shape


def borrow(x: Any) -> Buffer:
    return Buffer.from_numpy(as_array(x))


def borrow_out(op: Op, out: Any) -> Buffer:
    # What __array__ gives may be a copy, so only a buffer is sure to be written.
    memory = out if isinstance(out, np.ndarray) else _as_buffer(out)
    return _copies.warn_if_remembered(borrow(refuse_out(op, out) if memory is None else memory))
