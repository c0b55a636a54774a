"""Ops that return a view when no data has to move, and their forms for sparse indices."""

from collections.abc import Mapping
from typing import SupportsIndex

from ._convert import Convert
from ._core import Error
from ._dispatch import apply
from ._types import Array, Ints, Shape


def rearrange(
    x: Array,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, SupportsIndex] | None = None,
    out: Array | None = None,
    convert: Convert | None = None,
    copy: bool | None = None,
    **axis_sizes: SupportsIndex,
) -> Array:
    """Split, permute and merge axes, as einops' `rearrange` does.

    The result is always C-contiguous, so it is a view only if `x` already lies in that order.

    Args:
        x: The input, dense or sparse.
        pattern: Such as `"b c (h p) (w q) -> b (h w) (p q c)"`.
        sizes: Sizes of axes whose names cannot be keywords here, such as `out`.
        out: Where the result goes. It may be strided, but may overlap neither itself nor `x`.
        convert: A change of dtype, scale and bias to make on the way.
        copy: True always copies; False raises rather than copy.
        **axis_sizes: Sizes of axes. One in each group may be left out.

    >>> rs.rearrange(np.arange(6), "(a b) -> (b a)", a=2)
    array([0, 3, 1, 4, 2, 5])
    """
    if sizes is not None:
        axis_sizes = _joined(sizes, axis_sizes)
    return apply("rearrange", x, (pattern, axis_sizes), out, convert, copy)


def _joined(
    sizes: Mapping[str, SupportsIndex], keywords: dict[str, SupportsIndex]
) -> dict[str, SupportsIndex]:
    for name in keywords:
        if name in sizes:
            raise Error(f"the size of {name!r} is given twice")
    return {**sizes, **keywords}


def reshape(
    x: Array,
    shape: Ints,
    *,
    out: Array | None = None,
    convert: Convert | None = None,
    copy: bool | None = None,
) -> Array:
    """Give the elements of a dense or sparse `x` a new shape, in which one size may be -1.

    The result is a view whenever NumPy could make one. The options are `rearrange`'s.

    >>> rs.reshape(np.zeros((2, 3, 6)), (9, -1)).shape
    (9, 4)
    """
    return apply("reshape", x, (shape,), out, convert, copy)


def flatten(
    x: Array,
    start: SupportsIndex = 0,
    end: SupportsIndex = -1,
    *,
    out: Array | None = None,
    convert: Convert | None = None,
    copy: bool | None = None,
) -> Array:
    """Merge the axes from `start` to `end`, both included, as PyTorch does.

    The result is a view when it can be. The options are `rearrange`'s.

    >>> rs.flatten(np.zeros((2, 3, 4, 5)), 1, 2).shape
    (2, 12, 5)
    """
    return apply("flatten", x, (start, end), out, convert, copy)


def sparse_reshape(
    indices: Array,
    shape: Ints,
    new_shape: Ints,
    *,
    out: Array | None = None,
    check_indices: bool = True,
) -> tuple[Array, Shape]:
    """Reshape the tensor that N x rank `indices` describe. Return its new indices and shape.

    Entries keep their order, so the values need not move. The indices are int32 or int64; int32
    comes back as int64 when a new axis needs it or `out` is int64. The dense size may exceed 2**63.

    Each index is checked against its axis. On a GPU that waits for the device, unless
    `check_indices` is False.

    >>> indices, shape = rs.sparse_reshape(np.array([[0, 1, 0], [1, 2, 3]]), (2, 3, 6), (9, -1))
    >>> indices.tolist(), shape
    ([[1, 2], [8, 1]], (9, 4))
    """
    return apply("sparse_reshape", indices, (shape, new_shape, bool(check_indices)), out)


def sparse_rearrange(
    indices: Array,
    shape: Ints,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, SupportsIndex] | None = None,
    out: Array | None = None,
    check_indices: bool = True,
    **axis_sizes: SupportsIndex,
) -> tuple[Array, Shape]:
    """Do what `sparse_reshape` does for any pattern of `rearrange`.

    >>> indices, shape = rs.sparse_rearrange(np.array([[1, 4]]), (2, 6), "a (b c) -> c (a b)", c=3)
    >>> indices.tolist(), shape
    ([[1, 3]], (3, 4))
    """
    if sizes is not None:
        axis_sizes = _joined(sizes, axis_sizes)
    arguments = (shape, pattern, axis_sizes, bool(check_indices))
    return apply("sparse_rearrange", indices, arguments, out)
