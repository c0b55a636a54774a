"""What the core needs in order to run its kernels on tensors. It reads these by name."""

import functools
import sys
from typing import Any

import torch
from torch import Tensor

from .. import _dispatch
from .._core import has_device, use_torch
from . import _openmp, _watchers
from ._read_only import read_only

Parameter, is_grad_enabled = torch.nn.Parameter, torch.is_grad_enabled
nobody_watches = _watchers.nobody_watches
dtype_named = functools.partial(getattr, torch)
# What torch.compile's own code allocates with. It takes a third of the time of torch.empty.
empty_on_cpu = torch._C._dynamo.guards._empty_strided_cpu  # type: ignore[attr-defined]
_has_back_end = functools.cache(lambda device: has_device(str(device)))


def is_reachable(x: Tensor) -> bool:
    return x.is_cpu or (x.is_cuda and _has_back_end(x.device))


def device_at_hand(x: Tensor) -> str | None:
    """The device, if the core reaches the tensor's memory, and that holds just its values."""
    if not torch._C._has_storage(x) or x.is_nested or x.is_quantized or not is_reachable(x):
        return None
    is_lazy = x.is_conj() or x._is_zerotensor() or torch._is_functional_tensor(x)
    return None if is_lazy else str(x.device)


def team() -> tuple[int, int]:
    return torch.get_num_threads(), _openmp.start_team


def empty_beside(x: Tensor, shape: Any, dtype: torch.dtype) -> Tensor:
    return x.new_empty(shape, dtype=dtype)


def place_on_gpu(x: Tensor) -> tuple[int, Any]:
    # As torch.compile's own code asks for the stream. torch.cuda.current_stream outlasts a launch.
    stream = torch._C._cuda_getCurrentRawStream(x.get_device())
    return stream, functools.partial(allocate, x)


def allocate(like: Tensor, size: int) -> tuple[object, int]:
    memory = like.new_empty(size, dtype=torch.uint8)
    return memory, memory.data_ptr()


def view(x: Tensor, shape: Any, strides: Any, offset: int, is_read_only: bool) -> Tensor:
    result = x.as_strided(shape, strides, x.storage_offset() + offset)
    return read_only(result) if is_read_only else result


class _Move(torch.autograd.Function):
    """A plan that has run, and whose gradients are moves too."""

    @staticmethod
    def forward(ctx: Any, made: tuple[Any, tuple[Tensor, ...]], *inputs: Tensor) -> Any:
        ctx.plan, results = made
        ctx.set_materialize_grads(len(results) > 1)  # An optimiser tells no gradient from zeros.
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if gradients[0] is None:
            return (None,) * len(ctx.needs_input_grad)
        chains = ctx.plan.gradients(ctx.needs_input_grad[1:])
        return None, *[c and _dispatch.apply(c, list(gradients), ())[0] for c in chains]


# Function.apply would first look for transforms, which costs as much as a tiny op.
record = super(torch.autograd.Function, _Move).apply
use_torch(sys.modules[__name__])
