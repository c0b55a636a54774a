"""Ops on the sparse tensors of any library. The core says what happens to their indices."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ._core import Error, Regrouping, call_numpy, plan_sparse_move, regroup_arrays
from ._dtypes import core_dtype
from ._types import Arguments, Op, Options, Shape

_INT32_MAX = 2**31 - 1


class Entries(NamedTuple):
    indices: Any  # Its items are the indices on each axis.
    values: Any
    shape: Shape
    is_canonical: bool  # Sorted in row-major order, and without duplicates.


class Routines(NamedTuple):
    """How to work on one library's indices and values."""

    # Gives a fresh matrix. The last argument says whether int32 is too narrow.
    regroup: Callable[[Regrouping, Any, int, bool], Any]
    concatenate: Callable[[list[Any], int], Any]


def refuse_dense(*given: Any) -> NoReturn:
    """All that a sparse library's adapter does besides `apply`."""
    raise TypeError(f"a dense array is needed, not a {type(given[-1]).__name__}")


def move(
    routines: Routines,
    op: Op,
    inputs: Sequence[Entries],
    is_list: bool,
    arguments: Arguments,
    options: Options,
) -> Entries:
    out, convert, copy, _ = options
    if type(op) is not str or op.startswith("sparse_"):
        raise Error(f"{op} does not take sparse tensors")
    if out is not None or convert is not None:
        raise Error(f"{op} of a sparse tensor takes neither out nor convert")
    if copy is False:
        raise Error(f"{op} of a sparse tensor rewrites its indices, but copy is False")
    described = [(_dtype_of(x.values), x.shape) for x in inputs]
    parts, shape, longest_axis, keeps_order = plan_sparse_move(op, described, is_list, arguments)
    indices = [_run(routines, stages, inputs[i], longest_axis > _INT32_MAX) for i, stages in parts]
    return Entries(
        routines.concatenate(indices, 1) if len(parts) > 1 else indices[0],
        # Never shared: a library sorts and prunes values in place, under the other's indices.
        routines.concatenate([inputs[i].values for i, _ in parts], 0),
        shape,
        keeps_order and all(x.is_canonical for x in inputs),
    )


def _dtype_of(values: Any) -> Any:
    """A plan moves only the indices, so the values may be Python objects too."""
    is_object = getattr(values.dtype, "hasobject", False)
    return ("object", values.dtype.itemsize, None) if is_object else core_dtype(values.dtype)


def _run(routines: Routines, stages: Sequence[Any], x: Entries, is_wide: bool) -> Any:
    indices = x.indices
    for stage in stages:
        if type(stage) is Regrouping:
            indices = routines.regroup(stage, indices, len(x.values), is_wide)
            continue
        axis, flips, offset, period = stage
        column = indices[axis]  # The first stage has made it ours.
        if flips:
            column *= -1
        column += offset
        if period:
            column %= period
    return indices


def in_numpy(keeps_int64: bool) -> Routines:
    """For indices in NumPy's arrays, which are read where they lie if they are int32 or int64."""

    def regroup(regrouping: Regrouping, indices: Any, count: int, is_wide: bool) -> Any:
        dtype = np.int32 if all(column.dtype == np.int32 for column in indices) else np.int64
        columns = tuple(column.astype(dtype, casting="same_kind", copy=False) for column in indices)
        is_wide = is_wide or (keeps_int64 and dtype is np.int64)
        return regroup_arrays(regrouping, columns, count, is_wide)

    return Routines(regroup, _concatenate)


def _concatenate(arrays: list[Any], axis: int) -> Any:
    if arrays[0].dtype.hasobject:
        return np.concatenate(arrays, axis)
    return call_numpy("concatenate", arrays, (axis,), None, None, None)
