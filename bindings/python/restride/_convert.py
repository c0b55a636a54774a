"""A change of dtype, scale and bias, made in the same pass as a move."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._core import Error, convert_results


@dataclass(init=False, unsafe_hash=True)
class Convert:
    """Turns each element into `x * scale + bias` as `dtype`.

    Pass it as any copying op's `convert`, where a dtype alone stands for one too. A cast is rounded
    once, half to even; to an integer or a float8 it saturates, and NaN gives the integer 0. The
    multiplication and the addition round separately, as NumPy's do. They are float32, or float64 if
    either type is that or an integer of 32 or 64 bits.

    Args:
        dtype: An integer or a float of any size, by name or as NumPy's or PyTorch's dtype. The
            input may also be bool, or big-endian.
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
        self.dtype = result_name(dtype)
        self.scale = _numbers(scale, "scale")
        self.bias = _numbers(bias, "bias")
        self.axis = axis

    @classmethod
    def normalize(cls, dtype: Any, mean: Any, std: Any, axis: int | None = None) -> "Convert":
        """`(x - mean) / std`, as the scale `1 / std` and the bias `-mean / std`."""
        means, stds = _numbers(mean, "mean"), _numbers(std, "std")
        count = max(len(means), len(stds), 1)
        if len(means) not in (1, count) or len(stds) not in (1, count):
            raise Error(f"normalize: there are {len(means)} means for {len(stds)} deviations")
        if 0 in stds:
            raise Error("normalize: a deviation is 0")
        bias = [-means[i % len(means)] / stds[i % len(stds)] for i in range(count)]
        return cls(dtype, [1 / deviation for deviation in stds], bias, axis)


ConvertLike: TypeAlias = Convert | Any  # Or a dtype, or None.


def result_name(dtype: Any) -> str:
    name = str(dtype)
    if name not in convert_results:
        name = name.removeprefix("torch.") if name.startswith("torch.") else str(np.dtype(dtype))
    if name not in convert_results:
        raise Error(f"a conversion cannot give {name}; it gives {', '.join(convert_results)}")
    return name


def _numbers(values: Any, name: str) -> tuple[float, ...]:
    if values is None:
        return ()
    if type(values) is float:
        return (values,)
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
    return getattr(value, "tolist", lambda: value)()
