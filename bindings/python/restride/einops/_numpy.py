"""The methods that take the place of einops' for NumPy. Each falls back on the original."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from .._core import Error, call
from .._libraries import is_compiling
from .._types import NO_OPTIONS
from ._layouts import is_row_major, run_bytes

# NumPy copies long runs with memcpy, so only threads and reused memory are left to gain.
_LONG_RUN_BYTES, _LONG_RUN_FACTOR = 256, 8


def _is_plain(x: Any) -> bool:
    """JAX's back end inherits these methods, and a subclass of ndarray has rules of its own."""
    if type(x) is not ndarray or x.size == 0:
        return False
    dtype = x.dtype
    return (dtype.kind in "biufc" and dtype.isnative and not dtype.metadata) or dtype.isbuiltin == 2


def _only_grows_units(x: Any, repeats: Any) -> bool:
    """einops repeats only axes of length 1."""
    if len(repeats) != x.ndim or min(repeats, default=0) < 1 or max(repeats) == 1:
        return False
    return all(1 in pair for pair in zip(x.shape, repeats, strict=True))


def _run(op: str, x: Any, *arguments: Any) -> Any:
    """None if restride refuses. NumPy then raises the error that it always has."""
    try:
        return call(op, x, arguments, NO_OPTIONS, True)
    except (Error, TypeError):
        return None


def methods(backend: Any, min_bytes: int) -> dict[str, Any]:
    reshape_itself, tile_itself = backend.reshape, backend.tile
    concat_itself, stack_itself = backend.concat, backend.stack_on_zeroth_dimension

    def is_worth_copying(x: Any) -> bool:
        has_long_runs = run_bytes(x.shape, x.strides, x.itemsize, x.itemsize) >= _LONG_RUN_BYTES
        return _is_plain(x) and x.nbytes >= min_bytes * (_LONG_RUN_FACTOR if has_long_runs else 1)

    def is_large(x: Any, copies: int = 1) -> bool:
        return type(x) is ndarray and not is_compiling() and x.nbytes * copies >= min_bytes

    def reshape(self: Any, x: Any, shape: Any) -> Any:
        if is_large(x) and not x.flags.c_contiguous and is_worth_copying(x):
            result = _run("reshape", x, shape)
            if result is not None and not np.may_share_memory(result, x):
                return result
        return reshape_itself(self, x, shape)

    def tile(self: Any, x: Any, repeats: Any) -> Any:
        result = None
        if type(x) is ndarray and is_large(x, math.prod(repeats)) and _only_grows_units(x, repeats):
            tiled = np.broadcast_to(x, [a * b for a, b in zip(x.shape, repeats, strict=True)])
            result = _run("copy", tiled) if is_worth_copying(tiled) else None
        return tile_itself(self, x, repeats) if result is None else result

    def join(op: str, xs: Any, axis: int) -> Any:
        if is_compiling() or not all(type(x) is ndarray for x in xs):
            return None
        # Each input costs a few microseconds to describe.
        if sum([x.nbytes for x in xs]) <= min_bytes * max(_LONG_RUN_FACTOR, len(xs) // 4):
            return None
        alike = all(_is_plain(x) and x.dtype == xs[0].dtype and is_row_major(x.strides) for x in xs)
        return _run(op, list(xs), axis) if alike else None

    def concat(self: Any, tensors: Any, axis: int) -> Any:
        result = join("concatenate", tensors, axis)
        return concat_itself(self, tensors, axis) if result is None else result

    def stack(self: Any, tensors: Any) -> Any:
        result = join("stack", tensors, 0)
        return stack_itself(self, tensors) if result is None else result

    return {"reshape": reshape, "tile": tile, "concat": concat, "stack_on_zeroth_dimension": stack}
