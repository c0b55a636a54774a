"""Ops that return the same memory in constant time.

A view that the input's library cannot hold, such as a flipped PyTorch tensor, is copied.
"""

from typing import SupportsIndex

from ._dispatch import apply
from ._types import Array, Ints


def expand_dims(x: Array, axis: Ints) -> Array:
    """Insert one unit axis or several. The numbers are their places in the result.

    >>> rs.expand_dims(np.zeros((2, 3)), (0, -1)).shape
    (1, 2, 3, 1)
    """
    return apply("expand_dims", x, (axis,))


def squeeze(x: Array, axes: Ints | None = None) -> Array:
    """Remove the unit axes that are named, or all of them. A longer axis is refused.

    >>> rs.squeeze(np.zeros((1, 3, 1)), -1).shape
    (1, 3)
    """
    return apply("squeeze", x, (axes,))


def permute(x: Array, axes: Ints) -> Array:
    """Reorder axes: axis i of the result is axis `axes[i]` of `x`.

    >>> rs.permute(np.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    return apply("permute", x, (axes,))


def flip(x: Array, axes: Ints | None = None) -> Array:
    """Reverse the axes that are named, or all of them.

    >>> rs.flip(np.arange(3))
    array([2, 1, 0])
    """
    return apply("flip", x, (axes,))


def slice(
    x: Array,
    axis: SupportsIndex,
    start: SupportsIndex | None = None,
    stop: SupportsIndex | None = None,
    step: SupportsIndex = 1,
) -> Array:
    """Take Python's `start:stop:step` on one axis.

    >>> rs.slice(np.arange(6), 0, 1, None, 2)
    array([1, 3, 5])
    """
    return apply("slice", x, (axis, start, stop, step))
