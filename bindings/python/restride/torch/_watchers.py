"""Who needs to see a call. PyTorch's dispatcher costs more than a small move, so it is left out
when nobody does."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

_BARE_TYPES = (Tensor, torch.nn.Parameter)

# These are private. If PyTorch lacks one, its answer is the one that takes the slow and safe way.
_dispatch_modes = getattr(torch._C, "_len_torch_dispatch_stack", lambda: 1)
_has_transforms = getattr(torch._C, "_are_functorch_transforms_active", None)
_is_tracing = getattr(torch._C, "_is_tracing", torch.jit.is_tracing)
_has_storage = getattr(torch._C, "_has_storage", lambda x: False)
_is_zero = getattr(Tensor, "_is_zerotensor", lambda x: True)
_KNOWS_LEVEL = hasattr(forward_ad, "_current_level")


def is_in_forward_mode(x: Tensor) -> bool:
    if _KNOWS_LEVEL:
        return forward_ad._current_level >= 0
    return forward_ad.unpack_dual(x).tangent is not None


def is_transformed() -> bool:
    """Whether forward-mode autograd or a transform of torch.func may be at work."""
    if _has_transforms is None or not _KNOWS_LEVEL:
        return not torch.jit.is_tracing()  # A trace must hold the operator itself.
    return forward_ad._current_level >= 0 or _has_transforms()


def nobody_watches() -> bool:
    """Whether no compiler, tracer, dispatch mode or transform is at work."""
    return not (
        torch.compiler.is_compiling() or _dispatch_modes() or _is_tracing() or is_transformed()
    )


def is_bare(x: Tensor) -> bool:
    """Whether the tensor's values are just what its memory holds."""
    return (
        type(x) in _BARE_TYPES
        and _has_storage(x)
        and not (x.is_meta or x.is_conj() or x.is_neg() or _is_zero(x))
    )


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()
