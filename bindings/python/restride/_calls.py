"""The calls of NumPy and PyTorch that a stand-in takes, each with its own library's meaning."""

import operator
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from . import _ops as rs
from ._convert import result_name
from ._core import dtype_name
from ._hosts import is_wide
from ._stand_ins import StandIn, refuse


def indexed(x: Any, index: Any) -> Any:
    """NumPy's `x[index]`, with at most one array among the indices."""
    parts = index if type(index) is tuple else (index,)
    spare = x.ndim - len([part for part in parts if part is not None and part is not ...])
    if spare < 0 or len([part for part in parts if part is ...]) > 1:
        raise IndexError(f"too many indices or ellipses for {x!r}: {index!r}")
    picks = [part for part in parts if not (part is None or part is ... or type(part) is slice)]
    axis = 0
    for part in parts:
        rank = x.ndim
        if part is None:
            x = rs.expand_dims(x, axis)
        elif type(part) is slice:
            x = rs.slice(x, axis, part.start, part.stop, 1 if part.step is None else part.step)
        elif isinstance(part, (StandIn, list)) or getattr(part, "ndim", 0) > 0:
            x = rs.take(x, part, axis) if len(picks) == 1 else refuse("an array beside an integer")
        elif part is not ...:
            x = _pick(x, axis, part)
        axis += spare if part is ... else 1 if part is None else x.ndim - rank + 1
    return x


def indexed_in_torch(x: Any, index: Any) -> Any:
    """The same, but PyTorch reads bytes as a mask, and a list of arrays as a tuple."""
    if isinstance(index, list) and not all(isinstance(at, (int, np.integer)) for at in index):
        refuse("a nested list as an index", "write a tuple, or a tensor")
    for part in index if type(index) is tuple else (index,):
        for item in part if isinstance(part, list) else (part,):
            is_plain = item is None or item is ... or isinstance(item, (slice, int))
            if not is_plain and str(getattr(item, "dtype", "")).endswith(("bool", "uint8")):
                refuse("a mask as an index", "pass indices of int32 or int64")
    return indexed(x, index)


def _pick(x: Any, axis: int, index: Any) -> Any:
    at = refuse("an index of type bool") if isinstance(index, bool) else operator.index(index)
    if not -x.shape[axis] <= at < x.shape[axis]:
        raise IndexError(f"index {at} is out of range for axis {axis} of {x!r}")
    return rs.squeeze(rs.slice(x, axis, at, at + 1 or None), axis)


def _listed(
    *given: Any, shape: Any = None, axes: Any = None, dims: Any = None, size: Any = None
) -> Any:
    """What `f(2, 3)`, `f((2, 3))` and `f(shape=(2, 3))` all give, or else None."""
    given += tuple([named for named in (shape, axes, dims, size) if named is not None])
    return given[0] if len(given) == 1 else given or None


def _transpose(x: Any, axes: Any = None) -> Any:
    return rs.permute(x, list(range(x.ndim))[::-1] if axes is None else axes)


def _swap(x: Any, first: int, second: int) -> Any:
    axes = list(range(x.ndim))
    axes[first], axes[second] = axes[second], axes[first]
    return rs.permute(x, axes)


def _replaced(x: Any, axis: int, sizes: Any) -> list[Any]:
    """The shape with these sizes in place of an axis."""
    axis = range(x.ndim)[axis]
    return [*x.shape[:axis], *sizes, *x.shape[axis + 1 :]]


def _tile(x: Any, counts: Any) -> Any:
    counts = list(counts) if isinstance(counts, (tuple, list)) else np.ravel(counts).tolist()
    rank = max(x.ndim, len(counts))
    pairs = list(zip(([1] * rank + counts)[-rank:], ([1] * rank + [*x.shape])[-rank:], strict=True))
    apart = rs.reshape(x, [n for _, size in pairs for n in (1, size)])
    tiles = rs.broadcast_to(apart, [n for pair in pairs for n in pair])
    return rs.reshape(tiles, [count * size for count, size in pairs])


def _repeat(x: Any, repeats: Any, axis: Any = None) -> Any:
    x, axis = (rs.flatten(x), 0) if axis is None else (x, axis)
    size = x.shape[axis]
    apart = rs.reshape(x, _replaced(x, axis, (size, 1)))
    copies = rs.broadcast_to(apart, _replaced(x, axis, (size, repeats)))
    return rs.reshape(copies, _replaced(x, axis, [size * repeats]))


def _rot90(x: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    for _ in range(k % 4):
        x = _swap(rs.flip(x, axes[1]), *axes)
    return x


def _cut(x: Any, places: Any, axis: int) -> list[Any]:
    return [rs.slice(x, axis, start, stop) for start, stop in pairwise([0, *places, None])]


def _split_by(x: Any, size: Any, dim: int) -> tuple[Any, ...]:
    if isinstance(size, (tuple, list)):
        return tuple(rs.split(x, size, dim))
    return tuple(_cut(x, range(size, x.shape[dim], max(size, 1)), dim))


def _chunk(x: Any, chunks: int, dim: int = 0) -> tuple[Any, ...]:
    return _split_by(x, -(-x.shape[dim] // chunks) or [0] * chunks, dim)


def _expand(x: Any, sizes: Any) -> Any:
    sizes = sizes if isinstance(sizes, (tuple, list)) else [sizes]
    return rs.broadcast_to(
        x, [x.shape[i - len(sizes)] if n == -1 else n for i, n in enumerate(sizes)]
    )


def _squeeze(x: Any, dim: Any = None) -> Any:
    dims = range(x.ndim) if dim is None else dim if isinstance(dim, (tuple, list)) else [dim]
    return rs.squeeze(x, [axis for axis in dims if x.ndim and x.shape[axis] == 1])


def _pad_numpy(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    if np.ndim(constant_values):  # That is no colour to NumPy.
        refuse("several constant_values", "pad once for each")
    return rs.pad(x, pad_width, mode, _as_padding(x, constant_values))


def _pad_torch(x: Any, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    margins = {}
    for axis, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True), 1):
        margins[-axis] = (max(before, 0), max(after, 0))
        if min(before, after) < 0:
            if mode != "constant":
                refuse("a negative margin in this mode", "slice first")
            x = rs.slice(x, -axis, max(-before, 0), after if after < 0 else None)
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return rs.pad(x, margins, mode, 0 if value is None else _as_padding(x, value))


def _rounds_twice(x: Any, dtype: str) -> bool:
    """Whether x's library narrows a wide number to that dtype by way of float32."""
    return dtype.startswith(("bfloat", "float8")) or (type(x), dtype) == (TorchStandIn, "float16")


def _as_padding(x: Any, value: Any) -> Any:
    if value and _rounds_twice(x, dtype_name(x.dtype)) and abs(value) < 2**127:
        return float(np.float32(value))
    return value


def _cast(x: Any, dtype: Any) -> Any:
    """Only a cast to a float means the same everywhere: the libraries truncate and wrap."""
    if dtype == x.dtype:
        return x
    name = result_name(dtype)
    if name not in ("float16", "bfloat16", "float32", "float64"):
        refuse(f"a cast to {name}", f'convert=rs.Convert("{name}") rounds and saturates')
    if is_wide(x.dtype) and _rounds_twice(x, name):
        x = rs.copy(x, convert="float32")
    return rs.copy(x, convert=name)


def _to(x: Any, dtype: Any, non_blocking: bool = False, copy: bool = False) -> Any:
    is_dtype = isinstance(dtype, sys.modules["torch"].dtype)
    return _cast(x, dtype) if is_dtype else refuse("a move to a device", "move the result")


EITHER: dict[str, Any] = {
    "T": property(_transpose),
    "__iter__": lambda x: iter(rs.unstack(x)),
}

NUMPY: dict[str, Callable[..., Any]] = {
    "reshape": lambda x, *shape, **named: rs.reshape(x, _listed(*shape, **named)),
    "transpose": lambda x, *axes, **named: _transpose(x, _listed(*axes, **named)),
    "swapaxes": lambda x, axis1, axis2: _swap(x, axis1, axis2),
    "moveaxis": lambda x, source, destination: rs.permute(
        x, np.moveaxis(np.empty(range(x.ndim)), source, destination).shape
    ),
    "squeeze": lambda x, axis=None: rs.squeeze(x, axis),
    "expand_dims": rs.expand_dims,
    "ravel": lambda x: rs.flatten(x),
    "flatten": lambda x: rs.flatten(x),
    "flip": lambda x, axis=None: rs.flip(x, axis),
    "rot90": _rot90,
    "roll": lambda x, shift, axis=None: rs.roll(x, shift, axis),
    "pad": _pad_numpy,
    "tile": lambda x, reps: _tile(x, reps),
    "repeat": _repeat,
    "stack": lambda arrays, axis=0: rs.stack(list(arrays), axis),
    "concatenate": lambda xs, axis=0: rs.concatenate(
        [rs.flatten(x) if axis is None else x for x in xs], axis or 0
    ),
    "split": lambda x, indices_or_sections, axis=0: (
        _cut(x, indices_or_sections, axis)
        if np.ndim(indices_or_sections)
        else rs.split(x, axis=axis, parts=indices_or_sections)
    ),
    "take": lambda x, indices, axis=None: rs.take(
        rs.flatten(x) if axis is None else x, indices, axis or 0
    ),
    "broadcast_to": rs.broadcast_to,
    "copy": lambda x, order=None: x,
    "astype": lambda x, dtype, copy=True: _cast(x, dtype),
}

TORCH: dict[str, Callable[..., Any]] = {
    "size": lambda x, dim=None: x.shape if dim is None else x.shape[dim],
    "dim": lambda x: x.ndim,
    "view": NUMPY["reshape"],
    "reshape": NUMPY["reshape"],
    "permute": NUMPY["transpose"],
    "transpose": lambda x, dim0, dim1: _swap(x, dim0, dim1),
    "flatten": lambda x, start_dim=0, end_dim=-1: rs.flatten(x, start_dim, end_dim),
    "unflatten": lambda x, dim, sizes: rs.reshape(x, _replaced(x, dim, sizes)),
    "squeeze": _squeeze,
    "unsqueeze": lambda x, dim: rs.expand_dims(x, dim),
    "flip": lambda x, *dims, **named: rs.flip(x, _listed(*dims, **named)),
    "roll": lambda x, shifts, dims=(): rs.roll(x, shifts, None if dims in ((), []) else dims),
    "expand": lambda x, *sizes, **named: _expand(x, _listed(*sizes, **named)),
    "repeat": lambda x, *repeats: _tile(x, _listed(*repeats)),
    "unfold": lambda x, dimension, size, step: rs.windows(x, size, step, dimension),
    "cat": lambda tensors, dim=0: rs.concatenate(tensors, dim),
    "stack": lambda tensors, dim=0: rs.stack(tensors, dim),
    "split": lambda x, split_size, dim=0: _split_by(x, split_size, dim),
    "chunk": _chunk,
    "unbind": lambda x, dim=0: tuple(rs.unstack(x, dim)),
    "index_select": lambda x, dim, index: rs.take(x, rs.flatten(index), dim),
    "pad": _pad_torch,
    "pixel_shuffle": lambda x, upscale_factor: rs.pixel_shuffle(x, upscale_factor),
    "pixel_unshuffle": lambda x, downscale_factor: rs.pixel_unshuffle(x, downscale_factor),
    "contiguous": lambda x: x,
    "to": _to,
    "float": lambda x: _cast(x, sys.modules["torch"].float32),
    "half": lambda x: _cast(x, sys.modules["torch"].float16),
}


_ROW_MAJOR = {"order": "C", "memory_format": "torch.contiguous_format"}


def _respelt(function: Callable[..., Any], axis: str) -> Callable[..., Any]:
    """It also takes the array by name, PyTorch's `axis` for `dim`, and row-major order by name."""

    def call(*args: Any, **kwargs: Any) -> Any:
        for name in tuple(kwargs):
            if name in ("a", "array", "input", "m"):
                args = (kwargs.pop(name), *args)
            elif name == "axis":
                kwargs[axis] = kwargs.pop(name)
            elif name in _ROW_MAJOR and str(kwargs[name]) == _ROW_MAJOR[name]:
                del kwargs[name]
        return function(*args, **kwargs)

    return call


class NumpyStandIn(StandIn):
    """For the arrays of every library but PyTorch, since they have NumPy's methods."""

    __slots__ = ()
    __getitem__ = indexed

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        method = getattr(NumpyStandIn, name) if name in NUMPY else refuse(f"np.{name}")
        return method(*args, **kwargs)


class TorchStandIn(StandIn):
    __slots__ = ()
    __getitem__ = indexed_in_torch
    mT = property(lambda x: _swap(x, -2, -1))

    def __array_function__(self, function: Any, *_: Any) -> Any:
        refuse(f"np.{function.__name__} of a tensor", "write PyTorch's call")

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.__name__
        method = getattr(cls, name) if name in TORCH else refuse(f"torch.{name}")
        return method(*args, **(kwargs or {}))


for _kind, _table, _axis in ((NumpyStandIn, NUMPY, "axis"), (TorchStandIn, TORCH, "dim")):
    for _name, _method in (EITHER | {n: _respelt(f, _axis) for n, f in _table.items()}).items():
        setattr(_kind, _name, _method)
