"""The dtypes of NumPy and PyTorch as the core knows them, and back."""

import functools
import importlib
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ._convert import plain
from ._core import Error, numpy_name
from ._types import DType

_REAL = re.compile(r"bool|u?int(8|16|32|64)|b?float16|float32|float64")


def core_dtype(dtype: Any) -> DType:
    if isinstance(dtype, np.dtype):
        return numpy_name(dtype), dtype.itemsize, dtype
    return torch_core_dtype(dtype)


@functools.cache
def torch_core_dtype(dtype: Any) -> DType:
    name = str(dtype).removeprefix("torch.")
    if re.search(r"x\d$", name):
        raise Error(f"{dtype} is packed, and its elements cannot be moved one by one")
    return name, dtype.itemsize, dtype


def result_dtype(name: str, input_dtypes: Sequence[Any]) -> Any:
    """A result's dtype in the inputs' library. One that did not change keeps its fields."""
    if input_dtypes and not isinstance(input_dtypes[0], np.dtype):
        return getattr(sys.modules["torch"], name)
    for dtype in input_dtypes:
        if numpy_name(dtype) == name:
            return dtype
    if name.startswith(("bfloat", "float8")):
        importlib.import_module("ml_dtypes")  # It teaches NumPy these names.
    return np.dtype(name)


def element(value: Any, dtype: Any) -> Any:
    """A padding value as a Python number, or as bytes if the core cannot write that dtype."""
    if dtype is None or _REAL.fullmatch(core_dtype(dtype)[0]):
        return plain(value, "value")
    if isinstance(dtype, np.dtype):
        return np.array(value, dtype).tobytes()
    torch = sys.modules["torch"]
    with _unwatched(torch):
        one = torch.tensor([plain(value, "value")], dtype=dtype, device="cpu")
        return bytes(one.view(torch.uint8).tolist())


def decoded(value: Any, dtype: Any) -> Any:
    """The inverse of `element`: a scalar that the dtype's library takes."""
    if isinstance(dtype, np.dtype):
        return np.frombuffer(value, dtype)[0] if type(value) is bytes else value
    if type(value) is not bytes:
        return value
    torch = sys.modules["torch"]
    with _unwatched(torch):
        return torch.frombuffer(bytearray(value), dtype=dtype).item()


def _unwatched(torch: Any) -> Any:
    """A context in which tensors are real, even while a compiler traces."""
    return getattr(torch.utils._python_dispatch, "_disable_current_modes", nullcontext)()
