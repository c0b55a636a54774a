"""The dtypes of NumPy and PyTorch as the core knows them, and back."""

import importlib
import re
import sys
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from ._convert import plain
from ._core import Error, dtype_name

_REAL = re.compile(r"bool|u?int(8|16|32|64)|b?float16|float32|float64")


def dtype_named(name: str, like: Any = None) -> Any:
    """A result's dtype, in the library of the dtype `like`. If it is that, it keeps its fields."""
    if like is not None and dtype_name(like) == name:
        return like
    if like is not None and not isinstance(like, np.dtype):
        return getattr(sys.modules["torch"], name)
    if name.startswith(("bfloat", "float8")):
        importlib.import_module("ml_dtypes")  # It teaches NumPy these names.
    return np.dtype(name)


def element(value: Any, dtype: Any) -> Any:
    """A padding value as a number, as bytes if the core cannot write that dtype, or as a list."""
    if isinstance(dtype, str):
        dtype = None if _REAL.fullmatch(dtype) else dtype_named(dtype)
    is_struct = isinstance(dtype, np.dtype) and dtype.names
    if not is_struct and isinstance(numbers := plain(value, "value"), (list, tuple)):
        return [_in_colour(plain(number, "value")) for number in numbers]
    if dtype is None or _REAL.fullmatch(dtype_name(dtype)):
        return numbers
    with suppress(OverflowError), np.errstate(over="ignore"):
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


def _in_colour(number: Any) -> float:
    if not isinstance(number, (int, float)):
        raise TypeError("value must be a real number, or a flat sequence of them")
    if isinstance(number, int) and float(number) != number:
        raise Error(f"the value {number} has more digits than a list of values can hold")
    return float(number)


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
        is_infinite = np.isinf(np.array(value, np.clongdouble))
        return np.all((np.isnan(held) == (value != value)) & (np.isinf(held) == is_infinite))
    return kind in "Mm" or np.all(held.astype(object) == np.array(plain(value, "value"), object))


def decoded(value: Any, dtype: Any) -> Any:
    """The inverse of `element`: a scalar that the dtype's library takes."""
    if type(value) is not bytes:
        return value
    if isinstance(dtype, np.dtype):
        return np.frombuffer(value, dtype)[0]
    torch = sys.modules["torch"]
    with _unwatched(torch):
        return torch.frombuffer(bytearray(value), dtype=dtype).item()


def _unwatched(torch: Any) -> Any:
    """A context in which tensors are real, even while a compiler traces."""
    return getattr(torch.utils._python_dispatch, "_disable_current_modes", nullcontext)()
