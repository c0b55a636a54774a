"""Lazy ops on Dask arrays.

Dask splits the axes and later merges them, which rechunks only those whose chunks would not stay
in one piece. In between, restride makes each chunk's one move.
"""

import math
import operator
from typing import Any

import dask.array as da
import numpy as np

from . import _dispatch
from ._axis_map import AxisMap, output_order
from ._convert import Convert
from ._core import Error, core_dtype, dry_run
from ._dtypes import numpy_dtype
from ._snapshot import snapshot
from ._types import Arguments, Shape

_OPS = ("depth_to_space", "space_to_depth", "rearrange", "expand_dims")


def apply(
    op: str, x: Any, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    if op not in _OPS:
        raise Error(f"{op} does not take a Dask array; {', '.join(_OPS)} do")
    if out is not None or copy is False:
        raise Error(f"{op} of a Dask array is lazy, so it takes neither out nor copy=False")
    known = [1 if op == "expand_dims" and math.isnan(size) else size for size in x.shape]
    if any(math.isnan(size) for size in known):
        raise Error(f"{op} needs the array's shape; call compute_chunk_sizes() first")
    shape, dtype, _ = dry_run(op, core_dtype(x.dtype), known, arguments, convert)
    if op == "expand_dims":
        return _expand_dims(x, arguments[0], len(shape))
    meta = da.utils.meta_from_array(x, ndim=len(shape), dtype=numpy_dtype(dtype, x.dtype))
    if x.size == 0:
        return da.from_array(np.empty_like(meta, shape=shape), chunks=-1, asarray=False)
    return _rearrange(x, AxisMap.of(op, x.shape, arguments), shape, meta.dtype, snapshot(convert))


def _expand_dims(x: Any, axis: Any, rank: int) -> Any:
    new = sorted(operator.index(a) % rank for a in np.ravel(axis))
    old = [a for a in range(rank) if a not in new]
    return da.blockwise(
        _expand_chunk,
        range(rank),
        x,
        old,
        new_axes=dict.fromkeys(new, 1),
        meta=da.utils.meta_from_array(x, ndim=rank),
        token="expand_dims",
        axes=new,
    )


def _expand_chunk(chunk: Any, axes: list[int]) -> Any:
    return _dispatch.apply("expand_dims", chunk, (axes,))


def _rearrange(x: Any, axis_map: AxisMap, shape: Shape, dtype: Any, convert: Convert | None) -> Any:
    # Dask's reshape stumbles over empty chunks, and cannot tell where a unit axis belongs.
    x = x.rechunk(tuple(tuple(size for size in sizes if size) for sizes in x.chunks))
    factors = [factor for factor in axis_map.factors if factor.size > 1]
    if convert is not None and convert.axis is not None:
        meta = da.utils.meta_from_array(x, dtype=dtype)
        x, convert = x.map_blocks(_convert_chunk, convert=convert, meta=meta), None
    split = x.reshape([factor.size for factor in factors])
    order = output_order(factors)
    moved = da.blockwise(
        _move_chunk,
        order,
        split,
        range(split.ndim),
        meta=da.utils.meta_from_array(split, dtype=dtype),
        token="rearrange",
        order=order,
        convert=convert,
    )
    return moved.reshape(shape)


def _move_chunk(chunk: Any, order: list[int], convert: Convert | None) -> Any:
    return _dispatch.apply("copy", _dispatch.apply("permute", chunk, (order,)), (), None, convert)


def _convert_chunk(chunk: Any, convert: Convert, block_info: Any) -> Any:
    """Convert with this chunk's share of a scale and bias that run along an axis."""
    begin, end = block_info[0]["array-location"][convert.axis]
    scale, bias = (v[begin:end] if len(v) > 1 else v for v in (convert.scale, convert.bias))
    share = Convert(convert.dtype, scale, bias, convert.axis)
    return _dispatch.apply("copy", chunk, (), None, share)
