"""What restride needs of an array library, and which module provides it.

No library is imported here: one that the program has not imported cannot have made the array.
torch.compile traces this module, so it keeps no cache.
"""

import sys
from collections.abc import Sequence
from typing import Any, NoReturn, Protocol, runtime_checkable

import numpy as np

from ._core import Error, call
from ._types import Arguments, Op, Options, Shape, each


class Library(Protocol):
    """An adapter: the module that serves one library's arrays. What it cannot do, it refuses."""

    def apply(self, op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
        """Run a call on one array or a list of them."""

    def describe(self, x: Any, /) -> tuple[Any, Shape]:
        """The dtype and the shape of a dense array."""

    def adopt(self, x: Any, /) -> Any:
        """NumPy's indices or scales, as this library takes them."""

    def borrow(self, x: Any, /) -> Any:
        """An array's memory, to read, as `_core.call` takes it."""

    def borrow_out(self, op: Op, out: Any, /) -> Any:
        """An array's own memory, and never a copy of it, to write."""


@runtime_checkable
class Producer(Protocol):
    def __dlpack__(self) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


def library_of(x: Any) -> Library | None:
    """None for what is no array."""
    if "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor):
        import restride.torch._adapter as _torch

        return _torch
    import restride._numpy as _numpy

    if isinstance(x, (np.ndarray, np.generic)):
        return _numpy
    if is_a(x, "jax", "Array"):
        import restride._jax as _jax

        return _jax
    if is_a(x, "cupy", "ndarray"):
        from . import _cupy

        return _cupy
    if is_a(x, "dask.array", "Array"):
        from . import _dask

        return _dask
    if is_a(x, "scipy.sparse", "sparray") or is_a(x, "scipy.sparse", "spmatrix"):
        from . import _scipy

        return _scipy
    if is_a(x, "sparse", "SparseArray"):
        from . import _pydata

        return _pydata
    if is_a(x, "torch.fx", "Proxy"):  # It has every attribute.
        return None
    if isinstance(x, Producer):
        import restride._dlpack as _dlpack

        return _dlpack
    return _numpy if _numpy.can_convert(x) else None


def is_a(x: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(x, getattr(sys.modules[module], name, ()))


def is_compiling() -> bool:
    """Whether torch.compile is reading this code, rather than running it."""
    try:
        return "torch" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()
    except AttributeError:  # PyTorch is old, barred, or half imported by a thread.
        return False


def check_alike(op: Op, libraries: Sequence[Any], arrays: Sequence[Any]) -> None:
    """An op on a bare DLPack producer gives a NumPy array, so those two may meet."""
    for i, library in enumerate(libraries):
        if library is libraries[0]:
            continue
        if {library.__name__, libraries[0].__name__} != {"restride._numpy", "restride._dlpack"}:
            raise Error(
                f"{op}: input {i} is a {type(arrays[i])}, but input 0 is a {type(arrays[0])}"
            )


def adopted(library: Library, x: Any) -> Any:
    """A list, or an array on the host, as one of that library."""
    if isinstance(x, (list, tuple, range, int)):
        array = np.asarray(x)
        return library.adopt(array.astype(np.int64) if 0 in array.shape else array)
    import restride._numpy as _numpy

    if library_of(x) is library:
        return _numpy.as_array(x) if library is _numpy else x
    if is_a(x, "torch", "Tensor"):
        if x.requires_grad:
            raise Error("restride cannot carry a gradient into another library's array; detach it")
        if str(x.dtype).startswith(("torch.bfloat", "torch.float8")):  # NumPy cannot take these.
            x = x.float()
    converts, is_producer = _numpy.can_convert(x), isinstance(x, Producer)
    if not (converts or is_producer):
        raise TypeError(f"a dense array, a list or a number is needed, not {type(x).__name__}")
    return library.adopt(_numpy.as_array(x) if converts else np.from_dlpack(x))


def fill(op: Op, sources: Any, arguments: Arguments, options: Options) -> Any:
    """Run a call from borrowed memory into arrays of any library."""
    out, convert, copy, check_indices = options
    targets = each(lambda array: borrow_out(op, array), out)
    result = call(op, sources, arguments, (targets, convert, copy, check_indices), True)
    if result is NotImplemented:
        raise Error(f"{op}: a tensor's memory is not at hand: it is lazy or on another device")
    return (out, result[1]) if type(result) is tuple else out


def borrow_out(op: Op, out: Any) -> Any:
    return (library_of(out) or refuse_out(op, out)).borrow_out(op, out)


def refuse_out(op: Op, out: Any) -> NoReturn:
    raise TypeError(f"{op}: out must be a dense array or a buffer, not {type(out).__name__}")
