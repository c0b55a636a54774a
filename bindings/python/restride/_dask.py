"""Lazy ops on Dask's arrays.

Dask splits, merges, cuts and joins axes, and rechunks only those whose chunks would not stay in one
piece. restride makes the moves within each chunk.
"""

import math
from typing import Any, NoReturn

import dask.array as da
import numpy as np

from . import _dispatch, _ops
from ._convert import Convert
from ._core import Error, promise
from ._dtypes import decoded, dtype_named
from ._hosts import along, checked, run_steps
from ._libraries import refuse_out
from ._numpy import describe as describe
from ._types import Arguments, Op, Options, items

borrow_out = refuse_out


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, _, copy, _ = options
    if out is not None or copy is False:
        raise Error(f"{op} of a Dask array is lazy, so it takes neither out nor copy=False")
    if not any(math.isnan(a.size) for a in items(x)):
        result = run_steps(_Dask(), op, x, arguments, options)
        return _Dask().copy(result, False) if promise(op, x, options) == "contiguous" else result
    try:
        # Any number can stand in, since the only step that is taken does not depend on it.
        return run_steps(
            _UnknownSizes(), op, x, arguments, options, lambda n: 2 if n != n else None
        )
    except (Error, AttributeError) as error:
        raise Error(f"{op} needs the array's shape; call compute_chunk_sizes() first") from error


def adopt(x: Any) -> Any:
    return da.from_array(x, -1)


def borrow(x: Any) -> NoReturn:
    raise Error("a Dask array is lazy, and not in memory")


def _on_chunk(chunk: Any, op: str, *arguments: Any, convert: Any = None) -> Any:
    return _dispatch.apply(op, chunk, arguments, None, convert)


def _permute_chunk(chunk: Any, axes: list[int]) -> Any:
    return _pack_chunk(_on_chunk(chunk, "permute", axes))


def _pack_chunk(chunk: Any) -> Any:
    return _on_chunk(chunk, "rearrange", "... -> ...", {})


def _expand_chunk(chunk: Any, axes: list[int]) -> Any:
    return _on_chunk(chunk, "expand_dims", axes)


def _convert_chunk(chunk: Any, fields: tuple[Any, ...], block_info: Any) -> Any:
    """Convert with this chunk's share of a scale and a bias that run along an axis."""
    dtype, scale, bias, axis = fields
    if max(len(scale), len(bias)) <= 1:
        return _on_chunk(chunk, "copy", convert=Convert(dtype, scale, bias))
    begin, end = block_info[0]["array-location"][axis]
    scale, bias = (v[begin:end] if len(v) > 1 else v for v in (scale, bias))
    return _on_chunk(chunk, "copy", convert=Convert(dtype, scale, bias, axis))


def _requantize_chunk(chunk: Any, scale: Any, zero_point: Any, op: str, result: str) -> Any:
    return getattr(_ops, op)(chunk, scale, result, zero_point=zero_point)


def _like(x: Any, rank: int | None = None, dtype: Any = None) -> Any:
    return da.utils.meta_from_array(x, rank, dtype)


def _empty(x: Any, shape: Any) -> Any:
    return da.from_array(np.empty_like(_like(x, len(shape)), shape=shape), -1, asarray=False)


def _without_empty_chunks(x: Any) -> Any:
    """Dask's reshape and its overlaps stumble over them."""
    return x.rechunk(tuple(tuple(n for n in sizes if n) or (0,) for sizes in x.chunks))


def _unmasked(x: Any) -> Any:
    """For the steps in which Dask would drop a mask. Any op of ours on a chunk refuses one."""
    return _without_empty_chunks(x).map_blocks(_expand_chunk, [], meta=_expand_chunk(_like(x), []))


def _add_unit_axes(x: Any, new: list[int]) -> Any:
    if not new:
        return x
    axes = range(x.ndim + len(new))
    old = [axis for axis in axes if axis not in new]
    options = {"new_axes": dict.fromkeys(new, 1), "meta": _like(x, len(axes))}
    return da.blockwise(_expand_chunk, axes, x, old, token="expand_dims", axes=new, **options)


class _Dask:
    concatenate = staticmethod(da.concatenate)

    def reshape(self, x: Any, shape: list[int]) -> Any:
        if x.size == 0:
            return _empty(x, shape)
        # Dask cannot tell where a unit axis belongs, so it gets none.
        x, sizes = _without_empty_chunks(x), [size for size in shape if size != 1]
        x = x.squeeze() if 1 in x.shape else x
        try:
            x = x.reshape(sizes)
        except NotImplementedError:  # It only splits and merges.
            x = x.reshape(-1).reshape(sizes)
        return _add_unit_axes(x, [axis for axis, size in enumerate(shape) if size == 1])

    def permute(self, x: Any, axes: list[int]) -> Any:
        old = range(x.ndim)
        return da.blockwise(_permute_chunk, axes, x, old, meta=_like(x), token="permute", axes=axes)

    def slice(self, x: Any, axis: int, start: Any, stop: Any, stride: int) -> Any:
        taken = range(x.shape[axis])[start:stop:stride] or range(0)
        stop = None if taken.stop < 0 else taken.stop
        return _without_empty_chunks(x)[along(axis, taken.start, stop, taken.step)]

    def broadcast(self, x: Any, shape: list[int]) -> Any:
        return da.broadcast_to(_unmasked(x), shape)

    def window(self, x: Any, axis: int, size: int, stride: int) -> Any:
        if x.size == 0 or size == 0:
            count = (x.shape[axis] - size) // stride + 1
            return _empty(x, (*x.shape[:axis], count, *x.shape[axis + 1 :], size))
        windows = da.overlap.sliding_window_view(_unmasked(x), size, axis, automatic_rechunk=False)
        return windows[along(axis, None, None, stride)]

    def pad(self, x: Any, margins: list[tuple[int, int]], mode: str, value: Any) -> Any:
        for axis, (before, after) in enumerate(margins):
            if before or after:
                x = _without_empty_chunks(x)
                first = self._margin(x, axis, (before, 0), mode, value)
                x = da.concatenate([first, x, self._margin(x, axis, (0, after), mode, value)], axis)
        return x

    def _margin(self, x: Any, axis: int, sides: tuple[int, int], mode: str, value: Any) -> Any:
        size, count = x.shape[axis], sum(sides)
        shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        if 0 in shape:
            return _empty(x, shape)
        if mode == "constant":
            one = _on_chunk(_like(x, 1), "pad", (1, 0), mode, decoded(value, x.dtype))
            chunks = (*x.chunks[:axis], -1, *x.chunks[axis + 1 :])
            return da.broadcast_to(da.from_array(one, asarray=False), shape, chunks)
        places = _ops.pad(np.arange(size), sides, mode)
        return da.take(x, places[:count] if sides[0] else places[size:], axis)

    def roll(self, x: Any, axis: int, shift: int) -> Any:
        return da.roll(_without_empty_chunks(x), shift, axis) if x.size else x

    def take(self, x: Any, indices: Any, axis: int, fills: bool) -> Any:
        size, places = x.shape[axis], _ops.copy(indices.compute(), convert="int64")
        if fills:
            places[(places < 0) | (places >= size)] = size - 1
        if checked(places, size).size == 0 or x.size == 0:
            return _empty(x, (*x.shape[:axis], len(places), *x.shape[axis + 1 :]))
        return da.take(_without_empty_chunks(x), places, axis)

    def requantize(self, x: Any, op: str, dtype: str, scale: Any, zero_point: Any) -> Any:
        axes, meta = range(x.ndim), _like(x, dtype=dtype_named(dtype))
        given = [(a, None if type(a) is float else axes) for a in (x, scale, zero_point)]
        return da.blockwise(
            _requantize_chunk, axes, *sum(given, ()), op=op, result=dtype, meta=meta
        )

    def convert(self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int) -> Any:
        meta = _like(x, dtype=dtype_named(dtype))
        return x.map_blocks(_convert_chunk, fields=(dtype, scale, bias, axis), meta=meta)

    def copy(self, x: Any, is_fresh: bool) -> Any:
        return x.map_blocks(_pack_chunk, meta=_like(x))


class _UnknownSizes:
    """The host for an array with sizes that are NaN. All that it can do is to add unit axes."""

    def reshape(self, x: Any, shape: list[Any]) -> Any:
        new, old = [], list(x.shape)
        for axis, size in enumerate(shape):
            if old and (size is old[0] or size == old[0]):
                old.pop(0)
            else:
                new.append(axis)
        if old or any(shape[axis] != 1 for axis in new):
            raise Error(f"cannot reshape {x.shape} to {tuple(shape)}")
        return _add_unit_axes(x, new)
