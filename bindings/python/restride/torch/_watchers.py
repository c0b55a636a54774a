"""Who needs to see a call. When nobody does, restride's kernels run on the tensor's memory."""

import functools

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._core import has_device

_BARE_TYPES = (Tensor, torch.nn.Parameter)

# These are private. If PyTorch lacks one, its answer is the one that takes the slow and safe way.
_dispatch_modes = getattr(torch._C, "_len_torch_dispatch_stack", lambda: 1)
_has_transforms = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)
_is_tracing = getattr(torch._C, "_is_tracing", torch.jit.is_tracing)
has_storage = getattr(torch._C, "_has_storage", lambda x: False)
_is_zero = getattr(Tensor, "_is_zerotensor", lambda x: True)
_KNOWS_LEVEL = hasattr(forward_ad, "_current_level")

_has_back_end = functools.cache(lambda device: has_device(str(device)))


def is_transformed() -> bool:
    """Whether forward-mode autograd or a transform of torch.func may be at work."""
    return not _KNOWS_LEVEL or forward_ad._current_level >= 0 or _has_transforms()


def nobody_watches() -> bool:
    """Whether no compiler, tracer, dispatch mode or transform is at work."""
    return not (
        torch.compiler.is_compiling() or _dispatch_modes() or _is_tracing() or is_transformed()
    )


def is_bare(x: Tensor) -> bool:
    """Whether the tensor's values are just what its memory holds, where restride can reach it."""
    return (
        type(x) in _BARE_TYPES
        and has_storage(x)
        and is_reachable(x)
        and not (x.is_conj() or x.is_neg() or x.is_nested or x.is_quantized or _is_zero(x))
    )


def is_reachable(x: Tensor) -> bool:
    return x.is_cpu or (x.is_cuda and _has_back_end(x.device))


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def carries_gradient(x: Tensor) -> bool:
    return needs_gradient(x) or forward_ad.unpack_dual(x).tangent is not None
