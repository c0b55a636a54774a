"""NumPy's arrays, and whatever converts to them: PIL images, buffers, xarray, h5py, Zarr."""

import sys
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ._core import Error, call
from ._libraries import fill, refuse_out
from ._types import Arguments, Op, Options, Shape, each, items


@runtime_checkable
class _Converts(Protocol):
    def __array__(self) -> Any: ...


@runtime_checkable
class _Describes(Protocol):
    __array_interface__: Any


def can_convert(x: Any) -> bool:
    return isinstance(x, (_Converts, _Describes)) or _as_buffer(x) is not None


def _as_buffer(x: Any) -> Any:
    with suppress(TypeError):
        return memoryview(x)


def as_array(x: Any) -> Any:
    if type(x) is np.ndarray:
        return x
    refuse_tapes(x)
    array = np.asanyarray(x if isinstance(x, (_Converts, _Describes)) else memoryview(x))
    # netCDF's variables convert to masked arrays even where nothing is missing.
    if isinstance(x, np.ma.MaskedArray) or np.ma.is_masked(array):
        raise Error("a masked array would lose its mask; move its data and its mask separately")
    return np.asarray(array)


def refuse_tapes(x: Any) -> None:
    """A result is NumPy's, so TensorFlow would take it for a constant."""
    if (tf := sys.modules.get("tensorflow")) and tf.is_tensor(x):
        from tensorflow.python.ops.gradients_util import PossibleTapeGradientTypes

        if PossibleTapeGradientTypes([tf.convert_to_tensor(x)]):
            raise Error("restride cannot carry TensorFlow's gradients; pass x.numpy() to drop them")


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, _, copy, _ = options
    array = each(as_array, x)
    if out is not None:
        return fill(op, array, arguments, options)

    result = call(op, array, arguments, options, True)
    parts = () if type(x) is list or type(result) is tuple else items(result)
    views = [y for y in parts if np.may_share_memory(y, array)]
    if views and (copy is False or array.flags.writeable) and not _lends(x, array):
        refuse_copy(op, x, copy)
        for view in views:
            view.flags.writeable = False  # A write would never reach x.
    return result


def _lends(x: Any, array: Any) -> bool:
    """Whether `array` is x's own memory. Not all say when they copy, but no copy comes twice."""
    try:
        again = x.__array__(copy=False)
    except (AttributeError, TypeError):
        again = as_array(x)
    except (ValueError, RuntimeError):
        return False
    return np.may_share_memory(again, array)


def refuse_copy(op: Op, x: Any, copy: Any) -> None:
    if copy is False:
        raise Error(f"{op}: copy = false, but this {type(x).__name__} gives only copies")


def describe(x: Any) -> tuple[Any, Shape]:
    return x.dtype, x.shape


adopt = borrow = as_array


def borrow_out(op: Op, out: Any) -> Any:
    # What __array__ gives may be a copy, so only a buffer is sure to be written.
    memory = out if isinstance(out, np.ndarray) else _as_buffer(out)
    return borrow(refuse_out(op, out) if memory is None else memory)
