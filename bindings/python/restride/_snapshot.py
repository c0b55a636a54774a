"""Arguments as they are now, for work that runs later: a gradient, or Dask's graph."""

import operator
from typing import Any

from ._convert import Convert


def snapshot(value: Any) -> Any:
    """An argument that the core has accepted, in a form that its owner cannot change."""
    if value is None or isinstance(value, (int, float, complex, str, bytes)):
        return value
    if isinstance(value, (tuple, list)):
        return tuple([snapshot(item) for item in value])
    if isinstance(value, dict):
        return {name: snapshot(item) for name, item in value.items()}
    if isinstance(value, Convert):
        return Convert(value.dtype, value.scale, value.bias, snapshot(value.axis))
    if hasattr(value, "__getitem__") and getattr(value, "ndim", 1) > 0:
        return snapshot(tuple(value))
    is_symbol = type(value).__name__ == "SymInt"  # Reading its number would tie a graph to it.
    return value if is_symbol or not hasattr(value, "__index__") else operator.index(value)
