"""The methods that take the place of einops' for PyTorch. Each falls back on the original.

einops tiles a tensor by expanding it, so that copy too is made by `reshape`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import has_torch_function

from .._core import Error, call
from .._types import NO_OPTIONS, items
from ..torch._watchers import needs_gradient, nobody_watches
from ._layouts import is_row_major, run_bytes

min_bytes = 0

# PyTorch copies long runs as fast as restride does, until its allocator starts to map fresh pages.
_LONG_RUN_FACTOR = 128

# From the result's gradient to those of the inputs.
Split = Callable[[Tensor], Sequence[Tensor]]


class _Copy(torch.autograd.Function):
    """Its gradients are the views that PyTorch's own op would give."""

    @staticmethod
    def forward(ctx: Any, made: tuple[Tensor, Split], *inputs: Tensor) -> Tensor:
        result, ctx.split = made
        ctx.set_materialize_grads(False)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if gradients[0] is None:
            return (None,) * len(ctx.needs_input_grad)
        return None, *ctx.split(gradients[0])


def _run(op: str, x: Any, argument: Any, split: Split) -> Tensor | None:
    """None if the result is a view, if a mode has to see the op, or if restride refuses."""
    inputs = items(x)
    if has_torch_function(inputs) or not all(t.is_cpu and t.numel() > 0 for t in inputs):
        return None
    try:
        result = call(op, x, (argument,), NO_OPTIONS, True)
    except (Error, TypeError):
        return None
    if result is NotImplemented or result.data_ptr() == inputs[0].data_ptr():
        return None
    return _Copy.apply((result, split), *inputs) if any(map(needs_gradient, inputs)) else result


def _is_watched() -> bool:
    return torch.compiler.is_compiling() or not nobody_watches()


def _is_dense(x: Any) -> bool:
    return type(x) in (Tensor, torch.nn.Parameter) and x.layout is torch.strided and not x.is_nested


def _least_bytes(x: Tensor) -> int:
    run = run_bytes(x.shape, x.stride(), 1, x.itemsize)
    return min_bytes * (1 if run < 64 else 4 if run < 256 else _LONG_RUN_FACTOR)


def _reshape(x: Any, shape: Any) -> Tensor | None:
    # Most calls end here, and should lose as little time as they can.
    if _is_watched() or not _is_dense(x) or x.nbytes < min_bytes or x.is_contiguous():
        return None
    if x.nbytes < _least_bytes(x):
        return None
    old_shape = x.shape
    return _run("reshape", x, shape, lambda gradient: [gradient.reshape(old_shape)])


def _can_join(xs: Any) -> bool:
    if _is_watched() or not all(map(_is_dense, xs)):
        return False
    return (
        # Each input costs a few microseconds to describe.
        sum([x.nbytes for x in xs]) > min_bytes * max(_LONG_RUN_FACTOR, len(xs) // 2)
        and all(x.dtype is xs[0].dtype and is_row_major(x.stride()) for x in xs)
        and not torch.is_autocast_enabled("cpu")  # It has rules of its own for joining.
    )


def methods(backend: Any) -> dict[str, Any]:
    reshape_itself, concat_itself = backend.reshape, backend.concat
    stack_itself = backend.stack_on_zeroth_dimension

    def reshape(self: Any, x: Any, shape: Any) -> Any:
        result = _reshape(x, shape)
        return reshape_itself(self, x, shape) if result is None else result

    def concat(self: Any, tensors: Any, axis: int) -> Any:
        result = None
        if _can_join(tensors) and all(x.ndim > axis >= 0 for x in tensors):
            sizes = [x.shape[axis] for x in tensors]
            result = _run("concatenate", list(tensors), axis, lambda g: g.split(sizes, axis))
        return concat_itself(self, tensors, axis) if result is None else result

    def stack(self: Any, tensors: Any) -> Any:
        result = _run("stack", list(tensors), 0, torch.unbind) if _can_join(tensors) else None
        return stack_itself(self, tensors) if result is None else result

    return {"reshape": reshape, "concat": concat, "stack_on_zeroth_dimension": stack}


def reshape_in_layer(x: Tensor, shape: list[int]) -> Tensor:
    if not torch.jit.is_scripting():  # TorchScript compiles only the last line.
        result = _reshape(x, shape)
        if result is not None:
            return result
    return x.reshape(shape)
