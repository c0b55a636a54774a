"""The dtypes of NumPy and PyTorch as the core knows them, and back."""

import functools
import importlib
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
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
    with suppress(OverflowError):
        if isinstance(dtype, np.dtype):
            held = np.array(value, dtype)
            data = held.tobytes()
        else:
            torch = sys.modules["torch"]
            with _unwatched(torch):
                one = torch.tensor([plain(value, "value")], dtype=dtype, device="cpu")
                held, data = np.array(one.item()), bytes(one.view(torch.uint8).tolist())
        if _is_kept(value, held):
            return data
    raise Error(f"the value {value!r} does not fit {dtype}")


def _is_kept(value: Any, held: Any) -> Any:
    """Whether a cast did no more than round a float. NumPy also wraps numbers and cuts text."""
    kind, names = held.dtype.kind, held.dtype.names
    if names:
        parts: Any = value if isinstance(value, (tuple, np.void)) else [value] * len(names)
        return all(map(_is_kept, parts, [held[name] for name in names]))
    if kind in "SU" or (kind in "Mm" and np.asarray(value).dtype.kind not in "iu"):
        exact = np.array(value, kind)  # It takes the length or the unit that the value needs.
        return np.all((held == exact) | (exact != exact))
    if re.match("b?float|complex", held.dtype.name):
        return np.all(np.isnan(held) == (value != value))
    return kind in "Mm" or np.all(held.astype(object) == np.array(plain(value, "value"), object))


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
