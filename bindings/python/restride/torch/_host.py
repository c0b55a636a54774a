"""A call as PyTorch's own ops, which its tracers, compilers, transforms and subclasses know."""

import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._subclasses.fake_tensor import is_fake
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from .._core import Error, call, promise
from .._dtypes import decoded
from .._hosts import along, checked, is_wide, run_steps, spread
from .._libraries import is_a
from .._types import Arguments, Op, Options, each, items
from ._memory import is_reachable
from ._read_only import marked_with_views
from ._watchers import carries_gradient, is_transformed, nobody_watches

# What stands in for a size that depends on data. It divides by every number up to 16.
_UNKNOWN_SIZE = 720720


def run(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    kept = promise(op, x, options)
    if options[2] is False:  # The core refuses it if the present strides allow no view.
        unread = np.lib.stride_tricks.as_strided(np.empty(1, "u1"), *current((x.shape, x.stride())))
        call(op, unread, current(arguments), options, True)
    is_distributed = is_a(items(x)[0], "torch.distributed.tensor", "DTensor")
    host = _Distributed() if is_distributed else _PyTorch()
    result = run_steps(host, op, x, arguments, options, _hint)
    if kept == "contiguous":
        result = result.contiguous()
    return each(lambda y: x[...] if y is x else y, result)


def _hint(size: Any) -> int | None:
    """The present number of a symbolic size. Reading it so ties no graph to it."""
    if isinstance(size, Tensor):  # Under torch.jit.trace a size is a tensor.
        return operator.index(size) if torch.jit.is_tracing() else None
    if not isinstance(size, torch.SymInt):
        return None
    if size.node.hint is not None:
        return size.node.hint
    expression, hint = size.node.expr, size.node.shape_env.size_hint
    numbers = {s: hint(s, allow_none=True) or _UNKNOWN_SIZE for s in expression.free_symbols}
    return int(expression.subs(numbers))


def current(value: Any) -> Any:
    """Arguments with the numbers that their symbols have now."""
    if isinstance(value, (list, tuple)):
        return tuple(current(item) for item in value)
    if isinstance(value, dict):
        return {name: current(item) for name, item in value.items()}
    return value if (now := _hint(value)) is None else now


class _PyTorch:
    permute = staticmethod(torch.permute)
    concatenate = staticmethod(torch.cat)

    def assume(self, condition: Any) -> None:
        if isinstance(condition, torch.SymBool):
            torch._check(condition)

    def reshape(self, x: Tensor, shape: list[Any]) -> Tensor:
        if _is_traced_for_onnx() and 0 in current(x.shape):
            raise Error("the older ONNX exporter misreads a size of 0; export with dynamo=True")
        return x.reshape(shape)

    def slice(self, x: Tensor, axis: int, start: Any, stop: Any, stride: int) -> Tensor:
        if stride < 0:
            start, stop = (None if end is None else -end - 1 for end in (start, stop))
            x, stride = marked_with_views(self._flip(x, axis)), -stride
        if type(stop) is type(x.shape[axis]) is int and stop == x.shape[axis]:
            stop = None  # ONNX's optimiser takes two such slices of an odd axis for other halves.
        if start is not None and torch.onnx.is_in_onnx_export():
            # The exporter fails on a start that it cannot prove to be inside. It keeps no check.
            now, size = current(start), x.shape[axis]
            if abs(now) <= current(size):
                self.assume(start <= size if now >= 0 else start >= -size)
        is_whole = start is None and stop is None and stride == 1
        return x if is_whole else x[along(axis, start, stop, stride)]

    def broadcast(self, x: Tensor, shape: list[Any]) -> Tensor:
        return x.expand(shape)

    def window(self, x: Tensor, axis: int, size: Any, stride: Any) -> Tensor:
        # The older ONNX exporter writes a slice for each window, and so needs their number.
        if _is_traced_for_onnx():
            return self._take_windows(x, axis, size, stride)
        return x.unfold(axis, size, stride)

    def pad(self, x: Tensor, margins: list[tuple[Any, Any]], mode: str, value: Any) -> Tensor:
        if mode == "constant":
            flat = [margin for pair in margins[::-1] for margin in pair]
            return torch.constant_pad_nd(x, flat, decoded(value, x.dtype))
        # PyTorch's own modes take only the last axes, and only short margins.
        for axis, pair in enumerate(margins):
            if any(type(margin) is not int or margin > 0 for margin in pair):
                size = x.shape[axis]
                places = torch.arange(size + pair[0] + pair[1], device=x.device) - pair[0]
                x = self._take(x, axis, _fold(places, size, mode))
        return x

    def roll(self, x: Tensor, axis: int, shift: Any) -> Tensor:
        if is_compiled(x) or not (torch.jit.is_tracing() or torch.compiler.is_compiling()):
            return x.roll(shift, axis)
        # The ONNX exporters get PyTorch's roll wrong: by more than its axis, or half an odd one.
        size = x.shape[axis]
        if torch.SymInt in (type(size), type(shift)) or current(size) == 0:
            return self._take_rolled(x, axis, shift)
        cut = -shift % size
        return torch.cat(x.split([cut, size - cut], axis)[::-1], axis)

    def take(self, x: Tensor, indices: Tensor, axis: int, fills: bool) -> Tensor:
        size = x.shape[axis]
        if not fills and nobody_watches() and type(indices) is Tensor and indices.is_cpu:
            checked(indices.numpy(), size)  # PyTorch's own error would not name the index.
        places = _narrow(indices, torch.int64).to(x.device)
        if not fills:
            places = torch.where(places < 0, places + size, places)
        other = places.new_zeros(()) + (size - 1 if fills else size)  # PyTorch refuses the latter.
        return self._take(x, axis, torch.where((places < 0) | (places >= size), other, places))

    def requantize(self, x: Tensor, op: str, dtype: str, scale: Any, zero_point: Any) -> Tensor:
        result = _result_dtype(dtype, x, scale, zero_point)
        y = x.to(torch.float64 if is_wide(x.dtype, result) else torch.float32)
        scale, zero_point = self._operand(y, scale), self._operand(y, zero_point)
        if op == "dequantize":
            return _cast((y - zero_point) * scale, result)
        y = y / scale
        return _cast((y if result.is_floating_point else y.round()) + zero_point, result)

    def convert(self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int) -> Any:
        result = _result_dtype(dtype, x)
        if is_compiled(x) and not dtype.startswith("float8"):  # That has no gradient if saturated.
            return torch.ops.restride.copy(x, result, scale, bias, axis if x.dim() else None)
        y = (
            x.to(torch.float64 if is_wide(x.dtype, result) else torch.float32)
            if scale + bias
            else x
        )
        for combine, numbers in ((torch.mul, scale), (torch.add, bias)):
            if numbers:
                y = combine(y, self._operand(y, numbers).view(spread(numbers, axis, x.dim())))
        return _cast(y, result)

    def copy(self, x: Tensor, is_fresh: bool) -> Tensor:
        return x.contiguous() if is_fresh else x.clone(memory_format=torch.contiguous_format)

    def _operand(self, y: Tensor, given: Any) -> Tensor:
        if not isinstance(given, Tensor):
            given = torch.tensor(given, dtype=y.dtype, device=y.device)
        return self._beside(y, given.to(y.dtype))

    def _flip(self, x: Tensor, axis: int) -> Tensor:
        return x.flip(axis)

    def _take_rolled(self, x: Tensor, axis: int, shift: Any) -> Tensor:
        size = x.shape[axis]
        return self._take(x, axis, _fold(torch.arange(size, device=x.device) - shift, size, "wrap"))

    def _take_windows(self, x: Tensor, axis: int, size: Any, stride: Any) -> Tensor:
        starts = torch.arange(0, x.shape[axis] - size + 1, stride, device=x.device)
        places = starts[:, None] + torch.arange(size, device=x.device)
        taken = self._take(x, axis, places.flatten())
        split = self.reshape(taken, [*x.shape[:axis], *places.shape, *x.shape[axis + 1 :]])
        return split.permute(*range(axis + 1), *range(axis + 2, x.dim() + 1), axis + 1)

    def _take(self, x: Tensor, axis: int, places: Tensor) -> Tensor:
        return x.index_select(axis, self._beside(x, places))

    def _beside(self, x: Any, constant: Tensor) -> Any:
        return constant


class _Distributed(_PyTorch):
    """A DTensor works only with other DTensors, and three ops that it lacks become lookups."""

    def reshape(self, x: Any, shape: list[Any]) -> Tensor:
        try:
            return x.reshape(shape)
        except RuntimeError:  # The new shape would scatter a shard, so the shards are gathered.
            whole = [torch.distributed.tensor.Replicate()] * x.device_mesh.ndim
            return x.redistribute(placements=whole).reshape(shape)

    def pad(self, x: Any, margins: list[tuple[Any, Any]], mode: str, value: Any) -> Tensor:
        if mode != "constant":
            return super().pad(x, margins, mode, value)
        # PyTorch's own gathers too, but gives the shape of an earlier call with other margins.
        return self._beside(x, super().pad(x.full_tensor(), margins, mode, value))

    def window(self, x: Tensor, axis: int, size: Any, stride: Any) -> Tensor:
        return self._take_windows(x, axis, size, stride)

    def roll(self, x: Tensor, axis: int, shift: Any) -> Tensor:
        return self._take_rolled(x, axis, shift)

    def _flip(self, x: Tensor, axis: int) -> Tensor:
        return self._take(x, axis, torch.arange(x.shape[axis]).flip(0))

    def _beside(self, x: Any, constant: Tensor) -> Any:
        return constant if type(constant) is type(x) else x.from_local(constant, x.device_mesh)


def _fold(places: Tensor, size: Any, mode: str) -> Tensor:
    """For each place on a padded axis, the index of its element."""
    last = places.new_zeros(()) + (size - 1)
    if mode == "edge":
        return places.clamp(min=0).minimum(last)
    if mode == "wrap":
        return places % size
    if mode == "reflect":
        return last - (places % (2 * last).clamp(min=1) - last).abs()
    places = places % (2 * size)
    return places.minimum(2 * last + 1 - places)


def _result_dtype(name: str, *inputs: Any) -> torch.dtype:
    dtype = getattr(torch, name)
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    if not dtype.is_floating_point and any(map(carries_gradient, tensors)):
        raise Error(f"a conversion cannot carry a gradient into {name}; detach the input first")
    return dtype


def _cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Rounds once and saturates, where PyTorch's own may round twice, truncate or wrap."""
    if not (dtype.is_floating_point or x.is_floating_point()):
        return _narrow(x, dtype)
    if is_wide(x.dtype) and dtype.is_floating_point and dtype.itemsize < 4:
        x = _round_to_odd(x).float()
    elif not is_wide(x.dtype):
        x = x.float()
    if dtype.is_floating_point and dtype.itemsize == 1:
        x = x.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max)
    if is_compiled(x):
        return torch.ops.restride.copy(x, dtype, [], [], None)
    return x.to(dtype) if dtype.is_floating_point else _saturate(x.round().nan_to_num(0), dtype)


def _narrow(x: Tensor, dtype: torch.dtype) -> Tensor:
    """From one integer to another. PyTorch can do little with uint16 and the wider ones."""
    limits, long = torch.iinfo(dtype), x.long()
    if x.dtype == torch.uint64:
        long = long.masked_fill(long < 0, 2**63 - 1)
    return (
        long
        if dtype == torch.int64
        else long.clamp(limits.min, min(limits.max, 2**63 - 1)).to(dtype)
    )


def _saturate(whole: Tensor, dtype: torch.dtype) -> Tensor:
    limits = torch.iinfo(dtype)
    if limits.bits < 32:
        return whole.clamp(limits.min, limits.max).to(dtype)
    # A float may not hold the largest number of a wider type.
    end = whole.new_tensor(limits.max + 1.0)
    within = whole.clamp(min=float(limits.min)).masked_fill(whole >= end, 0).to(dtype)
    largest = -1 if dtype == torch.uint64 else limits.max
    return within.long().masked_fill(whole >= end, largest).to(dtype)


def _round_to_odd(x: Tensor) -> Tensor:
    """To about 17 bits and a last one that says if any were lost. Rounding that again is exact."""
    y = x.double()
    if not x.is_floating_point() and x.itemsize == 8:  # A double may not hold it.
        low = x.long() % 4096
        y = torch.where(
            (y.abs() < 2**53) | (low == 0), y, (x.long() - low).to(x.dtype).double() + 2048
        )
    value = y.detach()
    unit = 2 ** (value.abs().log2().floor().clamp(-126, 128) - 16)
    odd = ((value / unit).floor() + (value / unit).ceil()) / 2 * unit
    return y - (value - odd).nan_to_num(0)


def _is_traced_for_onnx() -> bool:
    return torch.jit.is_tracing() and torch.onnx.is_in_onnx_export()


def is_compiled(x: Tensor) -> bool:
    """Whether torch.compile is tracing, and restride's operator can serve it.

    The compiler would skip roundings, so that is the one step that it does not get. An exported
    model runs without restride, and torch.func and subclasses cannot pass through the operator.
    """
    compiles = torch._guards.CompileContext.try_get() is not None and is_fake(x)
    exports = getattr(torch.compiler, "_is_exporting_flag", False)
    return (
        compiles
        and is_reachable(x)
        and not (exports or is_transformed() or is_traceable_wrapper_subclass(x))
    )
