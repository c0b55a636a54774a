"""Who needs to see a call. When nobody does, restride's kernels run on the tensor's memory."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

# These are private. If PyTorch lacks one, its answer is the one that takes the slow and safe way.
_dispatch_modes = getattr(torch._C, "_len_torch_dispatch_stack", lambda: 1)
_has_transforms = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)
_is_tracing = getattr(torch._C, "_is_tracing", torch.jit.is_tracing)
_forward_state = vars(forward_ad) if "_current_level" in vars(forward_ad) else {"_current_level": 0}


def is_transformed() -> bool:
    """Whether forward-mode autograd or a transform of torch.func may be at work."""
    return _forward_state["_current_level"] >= 0 or _has_transforms()


def nobody_watches() -> bool:
    """Whether no tracer, transform or dispatch mode is at work. Compilers run ops under one."""
    is_dual = _forward_state["_current_level"] >= 0
    return not (is_dual or _dispatch_modes() or _is_tracing() or _has_transforms())


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def carries_gradient(x: Tensor) -> bool:
    return needs_gradient(x) or forward_ad.unpack_dual(x).tangent is not None
