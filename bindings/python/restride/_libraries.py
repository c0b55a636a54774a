"""What restride needs of an array library, and which module provides it.

No library is imported here: one that the program has not imported cannot have made the array.
torch.compile traces this module, so it keeps no cache.
"""

import sys
from typing import Any, NoReturn, Protocol

import numpy as np

from ._core import Buffer, prepare
from ._types import Arguments, Op, Options, Shape


class Library(Protocol):
    """An adapter: the module that serves one library's arrays. What it cannot do, it refuses."""

    def apply(self, op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
        """Run a call on one array or a list of them."""

    def describe(self, x: Any, /) -> tuple[Any, Shape]:
        """The dtype and the shape of a dense array."""

    def borrow(self, x: Any, /) -> Buffer:
        """An array's memory, to read."""

    def borrow_out(self, op: Op, out: Any, /) -> Buffer:
        """An array's own memory, and never a copy of it, to write."""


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
    if hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__"):
        import restride._dlpack as _dlpack

        return _dlpack
    return _numpy if _numpy.can_convert(x) else None


def is_a(x: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(x, getattr(sys.modules[module], name, ()))


def fill(op: Op, sources: Any, arguments: Arguments, options: Options) -> Any:
    """Run a call from Buffers into an array of any library."""
    out, convert, copy, _ = options
    target = (library_of(out) or refuse_out(op, out)).borrow_out(op, out)
    call = prepare(op, sources, arguments, target, convert, copy)
    call.run(sources, target)
    return out if call.dense_shape is None else (out, call.dense_shape)


def refuse_out(op: Op, out: Any) -> NoReturn:
    raise TypeError(f"{op}: out must be a dense array or a buffer, not {type(out).__name__}")
