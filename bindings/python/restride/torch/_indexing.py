"""Under a tracer a fused function gets tensors, which must take the indices that stand-ins do."""

from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from .._calls import TORCH, indexed_in_torch


class NegativeSteps(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", None)
        if name in ("split", "unflatten"):  # torch.compile fails on these under any mode.
            func = TORCH[name]
        if name in ("__getitem__", "getitem") and isinstance(args[0], Tensor):
            for part in args[1] if type(args[1]) is tuple else args[1:]:
                if type(part) is slice and part.step is not None and part.step < 0:
                    return indexed_in_torch(*args)
        return func(*args, **(kwargs or {}))
