"""A change of dtype, scale and bias, made in the same pass as a move."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._core import Error, convert_results


@dataclass(init=False, unsafe_hash=True)
class Convert:
    """Turns each element into `float32(x) * scale + bias` as `dtype`.

    Pass it as any copying op's `convert`, where a dtype alone stands for one too. The
    multiplication and the addition round separately, so the result equals NumPy's bit for bit.
    Narrowing rounds half to even; to an integer it also saturates, and NaN gives 0.

    Args:
        dtype: uint8, int8, uint16, int16, int32, int64, float16, bfloat16, float32 or float64, by
            name or as NumPy's or PyTorch's dtype. The input has one of these too, or is bool,
            float8_e4m3fn or float8_e5m2. The two may not both be among int32, int64 and float64.
        scale: One number, or one per index of the input's `axis`.
        bias: The same.
        axis: The axis of the input that `scale` and `bias` run along.

    >>> pixels = np.array([[[0, 255], [51, 102]]], np.uint8)
    >>> normalise = rs.Convert("float32", scale=[1, 0.5], bias=-1, axis=-1)
    >>> rs.rearrange(pixels, "h w c -> c (h w)", convert=normalise).tolist()
    [[-1.0, 50.0], [126.5, 50.0]]
    """

    dtype: str
    scale: tuple[float, ...]
    bias: tuple[float, ...]
    axis: int | None

    def __init__(
        self, dtype: Any, scale: Any = None, bias: Any = None, axis: int | None = None
    ) -> None:
        self.dtype = _dtype_name(dtype)
        self.scale = _numbers(scale, "scale")
        self.bias = _numbers(bias, "bias")
        self.axis = axis


ConvertLike: TypeAlias = Convert | Any  # Or a dtype, or None.


def _dtype_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in convert_results and not str(dtype).startswith("torch."):
        name = str(np.dtype(dtype))
    if name not in convert_results:
        raise Error(f"Convert cannot give {name}; it gives {', '.join(convert_results)}")
    return name


def _numbers(values: Any, name: str) -> tuple[float, ...]:
    if values is None:
        return ()
    values = plain(values, name)
    values = [plain(v, name) for v in values] if isinstance(values, (list, tuple)) else [values]
    if not all(isinstance(value, (int, float)) for value in values):
        raise TypeError(f"{name} must be a number or a flat sequence of numbers")
    return tuple(float(value) for value in values)


def plain(value: Any, name: str) -> Any:
    """An array of any library as Python's lists and numbers."""
    if isinstance(value, (int, float, list, tuple)):
        return value
    if getattr(value, "requires_grad", False):
        raise Error(f"restride cannot carry a gradient to {name}; detach it")
    return value.tolist() if hasattr(value, "tolist") else value
