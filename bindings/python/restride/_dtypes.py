"""The core's names of dtypes as NumPy's dtypes."""

import importlib
from typing import Any

import numpy as np


def numpy_dtype(name: str, input_dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of a result. One that the core knows only by its size is the input's."""
    if name.startswith("bytes"):
        return input_dtype
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(name)
