"""Hands each call to the code that knows the input's library.

No library is imported here: one that the program has not imported cannot have made the input.
torch.compile traces this module, so it keeps no cache.
"""

import sys
import warnings
from typing import Any

import numpy as np
from numpy import ndarray

from ._convert import Convert
from ._copies import WARNING, holds, spans
from ._core import Error, call_numpy
from ._types import Arguments


def apply(
    op: str,
    x: Any,
    arguments: Arguments,
    out: Any = None,
    convert: Convert | None = None,
    copy: bool | None = None,
) -> Any:
    if type(x) is ndarray and (out is None or (type(out) is ndarray and not spans)):
        return call_numpy(op, x, arguments, out, convert, copy)
    if convert is not None and not isinstance(convert, Convert):
        raise TypeError(f"convert must be a restride.Convert, not {type(convert).__name__}")
    return _adapter(x)(op, x, arguments, out, convert, copy)


def warn(x: object, message: str) -> None:
    """Warn whoever called an op on `x`. To torch.compile, a plain warning breaks the graph."""
    if _is_a(x, "torch", "Tensor") and sys.modules["torch"].compiler.is_dynamo_compiling():
        import restride.torch._constants as constants

        constants.warn(message)
    else:
        warnings.warn(message, stacklevel=3)


def _is_a(x: object, module: str, *names: str) -> bool:
    return module in sys.modules and any(
        isinstance(x, getattr(sys.modules[module], name, ())) for name in names
    )


def _adapter(x: object) -> Any:
    if "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor):
        import restride.torch._adapter as adapter

        return adapter.apply
    if isinstance(x, (ndarray, np.generic)):
        return _apply_to_numpy
    if _is_a(x, "cupy", "ndarray"):
        from . import _cupy

        return _cupy.apply
    if _is_a(x, "dask.array", "Array"):
        from . import _dask

        return _dask.apply
    if _is_a(x, "scipy.sparse", "sparray", "spmatrix"):
        from . import _scipy

        return _scipy.apply
    if hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__"):
        from . import _dlpack

        return _dlpack.apply
    raise TypeError(
        "the input must be an array of NumPy, PyTorch, CuPy, Dask or SciPy, or offer its memory "
        f"through DLPack, but it is a {type(x).__name__}"
    )


def _apply_to_numpy(
    op: str, x: Any, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    if _is_a(x, "numpy.ma", "MaskedArray") or _is_a(out, "numpy.ma", "MaskedArray"):
        raise Error(f"{op} would lose a masked array's mask; move its data and its mask separately")
    if isinstance(out, ndarray) and spans and holds(out.ctypes.data):
        warnings.warn(WARNING, stacklevel=4)
    return call_numpy(op, np.asarray(x), arguments, out, convert, copy)
