"""Stands in for the read-only tensors that PyTorch lacks.

A write to windows or a broadcast would change the input, so their class refuses every write.

A flip is a copy, as PyTorch's own is, and a mark keeps it from being an `out`. It stays a plain
tensor, since torch.compile takes no subclass reliably: 2.10 fails on `split`, and 2.13 on `@`.
"""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .._core import Error

_MARK = "_restride_is_no_out"
_OPERATORS = "add and floordiv lshift mod mul or pow rshift sub truediv xor"
_WRITERS = {"__setitem__", *(f"__i{name}__" for name in _OPERATORS.split())}
_ONLY_NAMED_AS_WRITERS = {"requires_grad_", "share_memory_", "squeeze_", "unsqueeze_"}
_NEED_A_PLAIN_TENSOR = {"__deepcopy__", "__format__", "__reduce_ex__"}


class ReadOnlyError(Error):
    """A write that would be lost, or would change the input."""


class ReadOnlyTensor(Tensor):
    """Refuses writes, and so do its views. Whatever else is made from it is a plain tensor."""

    def __copy__(self) -> Tensor:
        return self.detach().requires_grad_(self.requires_grad)

    # Never called. It keeps torch.compile from tracing this class.
    __torch_dispatch__: Any = classmethod(lambda *_, **__: NotImplemented)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.__name__.partition(".")[0]
        first = args[0] if args else next(iter(kwargs.values()))
        target = first if _writes(name) or kwargs.get("inplace") else kwargs.get("out")
        if cls in map(type, target if isinstance(target, (list, tuple)) else [target]):
            raise ReadOnlyError(f"{name}: windows and broadcasts are read-only; write to a clone")
        if name in _NEED_A_PLAIN_TENSOR or not {Tensor, cls}.issuperset(types):
            args, kwargs = tree_map_only(cls, writable, (args, kwargs))
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunctionSubclass():
            result = func(*args, **kwargs)
        if name in ("numpy", "__array__"):
            result.flags.writeable &= result.flags.owndata
        is_held = func in torch.overrides.get_default_nowrap_functions()  # As `_base` is.
        if is_held or any(result is given for given in args):
            return result
        for source in (first, *args[1:]):
            result = like_source(result, source)
        return result


def _writes(name: str) -> bool:
    is_in_place = name.endswith("_") and not name.endswith("__")
    return name in _WRITERS or (is_in_place and name not in _ONLY_NAMED_AS_WRITERS)


def read_only(fresh: Tensor) -> Tensor:
    """Change the class of a tensor that no one else holds, or else mark it."""
    if type(fresh) is Tensor and not torch.compiler.is_dynamo_compiling():
        fresh.__class__ = ReadOnlyTensor  # A tracer would lose track of what as_subclass gives.
        return fresh
    return marked(fresh)


def writable(x: Tensor) -> Tensor:
    if type(x) is not ReadOnlyTensor:
        return x
    with torch._C.DisableTorchFunctionSubclass():
        return x[...]


def like_source(result: Any, source: Any) -> Any:
    """The result, but read-only if it is a view of a source that is."""
    if type(result) in (tuple, list):
        return type(result)([like_source(item, source) for item in result])
    is_heir = type(result) is Tensor and type(source) is ReadOnlyTensor
    return read_only(result[...]) if is_heir and _is_alias(result, source) else result


def _is_alias(a: Tensor, b: Tensor) -> bool:
    wrappers = torch._C._functorch  # Those of torch.func hide their storage.
    if wrappers.is_functorch_wrapped_tensor(a) and wrappers.is_functorch_wrapped_tensor(b):
        return _is_alias(wrappers.get_unwrapped(a), wrappers.get_unwrapped(b))
    return torch._C._is_alias_of(a, b)  # type: ignore[attr-defined]


def marked(x: Any) -> Any:
    setattr(x, _MARK, True)
    return x


def marked_with_views(copy: Tensor) -> Tensor:
    marked(copy.untyped_storage() if torch._C._has_storage(copy) else copy)
    return copy


def is_marked(x: Any) -> bool:
    if type(x) is ReadOnlyTensor or getattr(x, _MARK, False):
        return True
    has_storage = not torch.compiler.is_dynamo_compiling() and torch._C._has_storage(x)
    return has_storage and any(getattr(a, _MARK, False) for a in (x.untyped_storage(), x._base))


def refuse_marked(op: object, out: Any) -> None:
    if is_marked(out):
        raise ReadOnlyError(f"{op}: as out, a flip, windows and a broadcast are read-only")
