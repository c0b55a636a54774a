"""The core's names of dtypes as NumPy's dtypes."""

import importlib
from typing import Any

import numpy as np

from ._core import core_dtype


def numpy_dtype(name: str, input_dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of a result. One that did not change is the input's, with its fields."""
    if name == core_dtype(input_dtype)[0]:
        return input_dtype
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(name)
