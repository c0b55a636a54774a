"""Who needs to see a call. PyTorch's dispatcher costs more than a small move, so it is left out
when nobody does."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

_BARE_TYPES = (Tensor, torch.nn.Parameter)


def is_in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def is_transformed() -> bool:
    """Whether forward-mode autograd or a transform of torch.func is at work."""
    return is_in_forward_mode() or torch._C._are_functorch_transforms_active()


def nobody_watches() -> bool:
    """Whether no compiler, tracer, dispatch mode or transform is at work."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or is_transformed()
    )


def is_bare(x: Tensor) -> bool:
    """Whether the tensor's values are just what its memory holds."""
    return (
        type(x) in _BARE_TYPES
        and torch._C._has_storage(x)
        and not (x.is_meta or x.is_conj() or x.is_neg() or x._is_zerotensor())
    )


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()
