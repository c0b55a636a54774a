"""Ops on the sparse tensors of any library. The core says what happens to their indices."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ._core import Chain, Error, Regrouping, Selection, call, plan_sparse_move
from ._numpy import as_array
from ._types import NO_OPTIONS, WITH_OPERANDS, Arguments, Op, Options, Shape, each, items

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
    select: Callable[[Selection, Any, Any], tuple[Any, Any]]  # The indices and values that stay.
    concatenate: Callable[[list[Any], int], Any]


def refuse_dense(*_: Any) -> NoReturn:
    """All that a sparse library's adapter does besides `apply`."""
    raise TypeError("a dense array is needed, not a sparse one")


def move(routines: Routines, op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    """`x` is Entries or a list of them. Returns a list of them if the op gives one."""
    out, convert, copy, _ = options
    if type(op) is not str or op.startswith("sparse_") or op in WITH_OPERANDS:
        raise Error(f"{op} does not take sparse tensors")
    if out is not None or convert is not None:
        raise Error(f"{op} of a sparse tensor takes neither out nor convert")
    if copy is False:
        raise Error(f"{op} of a sparse tensor rewrites its indices, but copy is False")
    chain, inputs = Chain.sparse(), items(x)

    def add_input(entries: Entries) -> int:
        # Only the indices go through the core, so the values may be Python objects too.
        dtype = entries.values.dtype
        is_object = isinstance(dtype, np.dtype) and dtype.hasobject
        return chain.add_input(np.dtype(np.intp) if is_object else dtype, entries.shape)

    def moved(result: int) -> Entries:
        chain.set_results(result)
        parts, shape, longest_axis, keeps_order = plan_sparse_move(op, chain)
        done = [_run(routines, stages, inputs[i], longest_axis > _INT32_MAX) for i, stages in parts]
        indices, values = map(list, zip(*done, strict=True))
        return Entries(
            routines.concatenate(indices, 1) if len(parts) > 1 else indices[0],
            # Never shared: a library sorts and prunes values in place, under the other's indices.
            routines.concatenate(values, 0),
            shape,
            keeps_order and all(entries.is_canonical for entries in inputs),
        )

    return each(moved, chain.add_op(op, each(add_input, x), arguments, options, inputs[0].values))


def _run(routines: Routines, stages: Sequence[Any], x: Entries, is_wide: bool) -> tuple[Any, Any]:
    indices, values = x.indices, x.values
    for stage in stages:
        if type(stage) is Regrouping:
            indices = routines.regroup(stage, indices, len(values), is_wide)
        elif type(stage) is Selection:
            indices, values = routines.select(stage, indices, values)
        else:
            axis, flips, offset, period, divisor = stage
            column = indices[axis]  # A Regrouping has made it ours.
            if flips:
                column *= -1
            column += offset
            if period:
                column %= period
            if divisor > 1:
                column //= divisor
    return indices, values


def in_numpy(keeps_int64: bool) -> Routines:
    """For indices in NumPy's arrays, which are read where they lie if they are int32 or int64."""

    def regroup(regrouping: Regrouping, indices: Any, count: int, is_wide: bool) -> Any:
        columns = _columns(indices)
        is_long = keeps_int64 and any(column.dtype == np.int64 for column in columns)
        return regrouping.of_columns(columns, count, is_wide or is_long)

    return Routines(regroup, _select, _concatenate)


def _columns(indices: Any) -> tuple[Any, ...]:
    dtype = np.int32 if all(column.dtype == np.int32 for column in indices) else np.int64
    return tuple(column.astype(dtype, casting="same_kind", copy=False) for column in indices)


def _select(selection: Selection, indices: Any, values: Any) -> tuple[Any, Any]:
    kept = selection.kept(_columns([indices[selection.axis]])[0])
    if len(kept) and kept[-1] - kept[0] == len(kept) - 1:  # As for a range of a sorted axis.
        kept = slice(kept[0], kept[-1] + 1)
    return [column[kept] for column in indices], values[kept]


def _concatenate(arrays: list[Any], axis: int) -> Any:
    arrays = [np.asarray(array) for array in arrays]
    if arrays[0].dtype.hasobject:
        return np.concatenate(arrays, axis)
    return call("concatenate", arrays, (axis,), NO_OPTIONS, True)


def move_coordinates(op: str, coords: Any, shape: Any, arguments: Arguments, out: Any) -> Any:
    """A sparse op on a tuple with the indices on each axis."""
    columns = [as_array(column) for column in coords]
    no_values = np.empty((columns[0].size if columns else 0, 0))
    entries = Entries(columns, no_values, np.ravel(shape).tolist(), False)
    moved = move(in_numpy(keeps_int64=True), op, entries, arguments, (out, None, None, True))
    return tuple(moved.indices), moved.shape
