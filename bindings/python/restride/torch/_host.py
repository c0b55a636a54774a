"""A call as PyTorch's own ops, which its tracers, compilers, transforms and subclasses know."""

import operator
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import is_fake

from .._core import Buffer, Call, Error, prepare, promise
from .._dtypes import decoded, torch_core_dtype
from .._hosts import along, chain_of, spread
from .._types import Arguments, Op, items
from ._read_only import marked_with_views
from ._watchers import carries_gradient, is_reachable, is_transformed

# What stands in for a size that depends on data. It divides by every number up to 16.
_UNKNOWN_SIZE = 720720


def run(op: Op, x: Any, arguments: Arguments, convert: Any, copy: Any) -> Tensor:
    kept = promise(op, type(x) is list, False, convert is not None, copy)
    if copy is False:
        rehearse(op, x, arguments, copy)
    chain = chain_of(op, x, arguments, convert, _hint)
    host = _Distributed() if hasattr(items(x)[0], "device_mesh") else _PyTorch()
    result = chain.interpret(host, items(x), kept == "copy")
    if kept == "contiguous":
        result = result.contiguous()
    return x[...] if result is x else result


def rehearse(op: Op, x: Tensor, arguments: Arguments, copy: Any = None) -> Call:
    """What the core makes of a call, with the numbers that its symbols have now."""
    dtype = torch_core_dtype(x.dtype)
    unread = Buffer(1, dtype, _current(x.shape), _current(x.stride()), x.itemsize, "cpu", 0)
    return prepare(op, unread, _current(arguments), None, None, copy)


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


def _current(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return tuple(_current(item) for item in value)
    if isinstance(value, dict):
        return {name: _current(item) for name, item in value.items()}
    return value if (now := _hint(value)) is None else now


class _PyTorch:
    permute = staticmethod(torch.permute)
    concatenate = staticmethod(torch.cat)

    def assume(self, condition: Any) -> None:
        if isinstance(condition, torch.SymBool):
            torch._check(condition)

    def reshape(self, x: Tensor, shape: list[Any]) -> Tensor:
        if _is_traced_for_onnx() and 0 in _current(x.shape):
            raise Error("the older ONNX exporter misreads a size of 0; export with dynamo=True")
        return x.reshape(shape)

    def slice(self, x: Tensor, axis: int, start: Any, stop: Any, stride: int) -> Tensor:
        if stride < 0:
            start, stop = (None if end is None else -end - 1 for end in (start, stop))
            x, stride = marked_with_views(self._flip(x, axis)), -stride
        if type(stop) is type(x.shape[axis]) is int and stop == x.shape[axis]:
            stop = None  # ONNX's optimiser takes two such slices of an odd axis for other halves.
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
        if torch.SymInt in (type(size), type(shift)) or _current(size) == 0:
            return self._take_rolled(x, axis, shift)
        cut = -shift % size
        return torch.cat(x.split([cut, size - cut], axis)[::-1], axis)

    def convert(self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int) -> Any:
        result = getattr(torch, dtype)
        if not result.is_floating_point and carries_gradient(x):
            raise Error(f"a Convert cannot carry a gradient into {dtype}; detach the input first")
        if is_compiled(x):
            return torch.ops.restride.copy(x, result, scale, bias, axis if x.dim() else None)
        y = x.to(torch.float32)
        for combine, numbers in ((torch.mul, scale), (torch.add, bias)):
            if len(numbers) > 1:
                vector = torch.tensor(numbers, dtype=torch.float32, device=x.device)
                y = combine(y, self._beside(x, vector.view(spread(numbers, axis, x.dim()))))
            elif numbers:
                y = combine(y, numbers[0])
        return y.to(result) if result.is_floating_point else _saturate(y.round(), result)

    def copy(self, x: Tensor, is_fresh: bool) -> Tensor:
        return x.contiguous() if is_fresh else x.clone(memory_format=torch.contiguous_format)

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
    """A DTensor works only with other DTensors, and lacks three ops, which become index lookups."""

    def reshape(self, x: Any, shape: list[Any]) -> Tensor:
        try:
            return x.reshape(shape)
        except RuntimeError:  # The new shape would scatter a shard, so the shards are gathered.
            whole = [torch.distributed.tensor.Replicate()] * x.device_mesh.ndim
            return x.redistribute(placements=whole).reshape(shape)

    def window(self, x: Tensor, axis: int, size: Any, stride: Any) -> Tensor:
        return self._take_windows(x, axis, size, stride)

    def roll(self, x: Tensor, axis: int, shift: Any) -> Tensor:
        return self._take_rolled(x, axis, shift)

    def _flip(self, x: Tensor, axis: int) -> Tensor:
        return self._take(x, axis, torch.arange(x.shape[axis]).flip(0))

    def _beside(self, x: Any, constant: Tensor) -> Any:
        return x.from_local(constant, x.device_mesh)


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


def _saturate(whole: Tensor, dtype: torch.dtype) -> Tensor:
    limits = torch.iinfo(dtype)
    if limits.bits < 32:
        return whole.nan_to_num(0).clamp(limits.min, limits.max).to(dtype)
    # float32 cannot hold the largest number of a wider type.
    within = whole.nan_to_num(0).clamp(float(limits.min), limits.max * (1 - 2**-24)).to(dtype)
    return within.masked_fill(whole >= float(limits.max), limits.max)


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
        and not (exports or is_transformed() or hasattr(x, "__tensor_flatten__"))
    )
